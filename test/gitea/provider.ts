import { example } from "../../examples/read.ts";
import { GiteaRepo } from "./repository.ts";
import type { Account, Gitea } from "./server.ts";

/** The example's provider at v0.4.0, and the charts that follow it, in a new organisation. */
export async function providerExample(gitea: Gitea, bot: Account, owner: string, more = "") {
  await gitea.organisation(owner);
  const provider = await GiteaRepo.create(gitea, `${owner}/heron-provider`, {
    "README.md": "# heron-provider\n",
  });
  const release = (tag: string, notes = "") =>
    provider.release(tag, { assets: example(`mirror/heron/${tag}/assets`), notes });
  await release("v0.4.0");
  const { ".github/chartwright.yml": config = "", ...files } = example("charts");
  const index = `${gitea.url}/${owner}/charts/raw/branch/gh-pages`;
  const charts = await GiteaRepo.create(gitea, `${owner}/charts`, {
    ...files,
    ".gitea/chartwright.yml":
      config
        .replace("github: example/", `gitea: ${owner}/`)
        .replace("https://charts.example.com", JSON.stringify(index)) + more,
  });
  await charts.allow(bot, "admin");
  return { provider, charts, release, index };
}
