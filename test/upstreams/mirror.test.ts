import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { mirror } from "../../src/upstreams/mirror.ts";
import { Follower } from "../support/owl.ts";
import { expectRefusal } from "../support/workspace.ts";

it("finds tags that hold slashes, and bare folders, among stray files", async () => {
  const follower = new Follower("1.0.0", { tag: "k8s/owl-{{version}}" });
  follower.publish({ owl: ["k8s/owl-1.1.0"] });
  mkdirSync(join(follower.mirror, "owl/k8s/owl-1.2.0"));
  writeFileSync(join(follower.mirror, "owl/k8s/owl-1.3.0"), "");
  expect(await follower.bumped("--mirror", follower.mirror)).toBe("1.2.0");
});

it("takes no folder for a file, and reads nothing outside a release", async () => {
  const follower = new Follower("1.0.0");
  follower.publish({ owl: { v1: { source: { "pins/a": "a" } } } });
  const source = mirror(follower.mirror).source("owl", { kind: "github", repository: "acme/owl" });
  const read = async (path: string) => (await source.file("v1", path))?.toString();
  expect(await read("pins/a")).toBe("a");
  for (const path of ["pins", "pins/a/b", "../release.json"])
    expect(await read(path)).toBeUndefined();
});

it("says what a mirror lacks, and what is broken in it", async () => {
  const follower = new Follower("1.0.0");
  expectRefusal(await follower.run("bump"), "The mirror has no folder");
  follower.publish({ owl: { v2: { images: { owl: "latest" } } } });
  expectRefusal(await follower.run("bump"), "v2/release.json must be JSON of the form");
});

it("leaves a mirror that lies inside the repository alone", async () => {
  const files = { "mirror/owl/1.1.0/assets/upgrade.yaml": "from: acme/owl:0.9.0\n" };
  const follower = new Follower("acme/owl:1.0.0", { updates: [{ image: "acme/owl" }] }, files);
  const { changed } = await follower.bump("--mirror", "./mirror/");
  expect(changed).toEqual({ "values.yaml": "owl: acme/owl:1.1.0\n" });
});
