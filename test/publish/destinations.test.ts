import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { startQuay } from "../stand-in/quay.ts";
import { chart, publishing } from "../support/publishing.ts";
import { Workspace } from "../support/workspace.ts";

/** A checkout whose one commit publishes a chart to a Quay. */
async function toQuay(more = "") {
  const quay = await startQuay("secret");
  onTestFinished(quay.close);
  const here = new Workspace({
    ...publishing({ oci: `${quay.host}/acme` }),
    ...chart("zoo", "1.0.0", more),
  });
  const env = { PATH: process.env.PATH, GIT_COMMITTER_DATE: "2024-05-06T07:08:09Z" };
  for (const args of [
    "init -q -b main",
    "add .",
    "-c user.name=owl -c user.email=owl@acme.test commit -qm Add",
  ])
    execFileSync("git", args.split(" "), { cwd: here.root, env });
  const publish = async (password: string, ...args: string[]) => {
    here.env = {
      CHARTWRIGHT_CREDENTIALS: JSON.stringify([{ url: quay.host, username: "owl", password }]),
    };
    const { stdout, stderr } = await here.runWithoutMirror("publish", ...args);
    return stdout + stderr;
  };
  return { quay, publish };
}

test("a new chart goes to Quay, where a dry run creates no repository", async () => {
  const { quay, publish } = await toQuay();
  expect(await publish("wrong", "--dry-run")).toContain("answered 401");
  expect(await publish("secret", "--dry-run")).toContain("Would publish zoo 1.0.0");
  expect([...quay.repositories]).toEqual([]);
  expect(await publish("secret")).toContain("Published zoo 1.0.0");
  expect(await publish("secret", "--dry-run")).toContain("Every version is published");
});

test("a manifest has Helm's annotations, and is dated by its commit", async () => {
  const { quay, publish } = await toQuay(`description: A zoo
home: https://acme.test
sources: [https://acme.test/zoo, https://acme.test/other]
maintainers: [{ name: Owl, email: owl@acme.test }, { name: Fox }]
annotations: { kind: animals, org.opencontainers.image.title: other }
`);
  await publish("secret");
  expect(JSON.parse(String(quay.stored.get("/v2/acme/zoo/manifests/1.0.0"))).annotations).toEqual({
    kind: "animals",
    "org.opencontainers.image.title": "zoo",
    "org.opencontainers.image.version": "1.0.0",
    "org.opencontainers.image.description": "A zoo",
    "org.opencontainers.image.url": "https://acme.test",
    "org.opencontainers.image.source": "https://acme.test/zoo",
    "org.opencontainers.image.authors": "Owl (owl@acme.test), Fox",
    "org.opencontainers.image.created": "2024-05-06T07:08:09Z",
  });
});
