// Runs the real App against a stand-in GitHub on loopback, with the repositories in this folder.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { painter } from "../src/cli/context.ts";
import { connectApp } from "../test/stand-in/connect.ts";
import { type Pull, type Repository, startGitHub } from "../test/stand-in/github.ts";
import { example, exampleBytes, visible } from "./read.ts";

// It ends the process itself.
if (process.argv.includes("--gitea")) await import("./demo-gitea.ts");

const paint = painter(process.stdout, process.env);

function heading(text: string): void {
  console.log(`\n${paint("bold", `━━ ${text}`)}\n`);
}

function firstPull({ fullName, pulls: [pull] }: Repository): Pull {
  if (!pull) throw new Error(`No pull request was opened in ${fullName}`);
  return pull;
}

function showPull(repository: Repository, { number, title, body } = firstPull(repository)): void {
  console.log(
    `${paint("cyan", `${repository.fullName}#${number}: ${title}`)}\n\n${visible(body)}\n`,
  );
}

async function showDiff(repository: Repository): Promise<void> {
  const diff = await repository.git("diff", "--unified=1", `main...${firstPull(repository).head}`);
  for (const line of diff.split("\n").filter((text) => !/^(diff|index|---) /.test(text))) {
    const colour = line.startsWith("+++") ? "bold" : line.startsWith("+") ? "green" : "red";
    console.log(/^[-+]/.test(line) ? paint(colour, line) : line);
  }
}

const github = await startGitHub();
const data = await mkdtemp(join(tmpdir(), "chartwright-demo-"));
const provider = await github.createRepository("example/heron-provider");
await provider.release("v0.4.0", { assets: example("mirror/heron/v0.4.0/assets") });
const charts = await github.createRepository("example/charts", { files: example("charts") });
const site = await github.createRepository("example/site", { files: example("site") });
const KITE = "example/cluster-api-provider-kite";
const kite = await github.createRepository(KITE);
const releaseKite = (tag: string) =>
  kite.release(tag, { assets: exampleBytes(`mirror/@github/${KITE}/${tag}/assets`) });
await releaseKite("v1.0.0");
const edge = await github.createRepository("example/edge", { files: exampleBytes("edge") });
await github.install("example");
const app = await connectApp(github, data);
try {
  await app.rest();

  heading("example/heron-provider releases v0.5.0, and GitHub sends a signed webhook");
  await provider.release("v0.5.0", {
    assets: example("mirror/heron/v0.5.0/assets"),
    notes: "## Features\n\n- Nodes can read their join token from a Secret (#12).",
  });
  await app.rest();
  showPull(charts);
  await showDiff(charts);

  heading("The same release reaches a second repository, and the two pull requests are linked");
  showPull(site);

  heading("A maintainer comments: /chartwright level minor");
  await charts.comment(firstPull(charts).number, "/chartwright level minor");
  await app.rest();
  console.log(`${visible(firstPull(charts).comments.at(-1)?.body ?? "")}\n`);
  console.log(await charts.read(firstPull(charts).head, "heron/Chart.yaml"));

  heading("The dashboard of example/charts");
  console.log(visible(charts.issues[0]?.body ?? ""));

  heading("The pull request is merged, and its charts are published");
  await charts.merge(firstPull(charts).number);
  await app.rest();
  for (const { tag, notes } of charts.releases
    .filter(({ tag }) => tag.includes("airgap"))
    .slice(-1))
    console.log(`${paint("cyan", `Release ${tag}`)}\n\n${visible(notes)}\n`);
  console.log(paint("cyan", "index.yaml on gh-pages lists"));
  const index = await charts.read("gh-pages", "index.yaml");
  console.log(
    `${decodeURIComponent(index)
      .match(/[^/]+\.tgz/g)
      ?.join("\n")}\n`,
  );
  console.log(visible(firstPull(charts).comments.at(-1)?.body ?? ""));

  heading("In example/clusters production comes after staging, whose pull request is merged");
  const clusters = await github.createRepository("example/clusters", {
    files: example("clusters"),
  });
  await app.rest();
  const staging = firstPull(clusters);
  await clusters.merge(staging.number);
  await app.rest();
  console.log(/### Environments.*?ends a wait\./s.exec(clusters.issues[0]?.body ?? "")?.[0]);

  heading("A maintainer does not wait two days, and comments: /chartwright promote");
  await clusters.comment(staging.number, "/chartwright promote");
  await app.rest();
  const promotion = clusters.pulls.find(({ state }) => state === "open");
  if (!promotion) throw new Error("No promotion was opened in example/clusters");
  showPull(clusters, promotion);

  heading("A packager's repository, whose whole config is `discover: true`, follows a release");
  await releaseKite("v1.1.0");
  await app.rest();
  showPull(edge);
  console.log(await edge.git("diff", "--stat=100", `main...${firstPull(edge).head}`));
} finally {
  await app.close();
  await github.close();
  await rm(data, { recursive: true });
}
