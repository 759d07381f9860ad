import { expect, test } from "vitest";
import { referencesOf } from "../support/discovery.ts";
import { config, Workspace } from "../support/workspace.ts";

const digest = (letter: string) => `sha256:${letter.repeat(64)}`;
const RELEASES = {
  "@github/acme/owl": ["v1.9.0", "v1.10.0", "cli-v1.9.0", "cli-v1.10.0"],
  "@oci/ghcr.io/acme/owl": {
    "1.9": {},
    "1.10": {},
    "1.9.0": {},
    "1.10.0": { images: { "ghcr.io/acme/owl": digest("b") } },
  },
  "@helm/charts.example.org/owl": ["1.9.0", "1.10.0"],
};

test.each([
  ["a.yaml", "version: 1.9.0 # renovate: docker=ghcr.io/acme/owl\n"],
  ["a.yaml", "\uFEFF# renovate: github=acme/owl\r\n# Why\r\n\r\nversion: 'v1.9.0'\r\n"],
  ["a.yml", "etcd3:\n  # renovate: datasource=github-releases depName=acme/owl\n  - v1.9.0\n"],
  [
    "a.yaml",
    "# renovate: datasource=helm depName=owl registryUrl=https://charts.example.org\nv: 1.9.0\n",
  ],
  [
    "a.yaml",
    "# renovate: github-releases=acme/owl extractVersion=^cli-v(?<version>.*)$\nv: 1.9.0\n",
  ],
  ["get.sh", "# renovate: github=acme/owl\ncurl https://example.org/v1.9.0/owl_1.9.0.tgz\n"],
  ["Makefile", "# renovate: github=acme/owl\nOWL ?= v1.9.0\n"],
])("a comment names the source of a version in %s: %j", async (file, text) => {
  const { changed } = await new Workspace({ [file]: text }, RELEASES).run("bump");
  expect(changed).toEqual({ [file]: text.replaceAll("1.9.0", "1.10.0") });
});

test("a number stays a string, and a digest moves with its tag", async () => {
  const text = (a: string, b: string) =>
    `a: ${a} # renovate: docker=ghcr.io/acme/owl\nb: ${b} # renovate: docker=ghcr.io/acme/owl\n`;
  const { changed } = await new Workspace(
    { "a.yaml": text("1.9", `1.9.0@${digest("a")}`) },
    RELEASES,
  ).run("bump");
  expect(changed["a.yaml"]).toBe(text('"1.10"', `1.10.0@${digest("b")}`));
});

test("a place with a source of its own keeps that, and a comment that cannot be used is listed", async () => {
  const text =
    "image: ghcr.io/acme/owl:1.9.0 # renovate: github=acme/fox\nv: 1.0.0 # renovate: datasource=pypi depName=owl\n";
  const { all } = await referencesOf(new Workspace({ "a.yaml": text }, RELEASES));
  expect(all).toMatchObject([
    { source: "oci:ghcr.io/acme/owl" },
    { state: "unfollowed", reason: expect.stringContaining("pypi") },
  ]);
});

test("it can be written as a target", async () => {
  const files = {
    "a.yaml": "v: 1.9.0 # renovate: github=acme/owl\n",
    ...config({ owl: { updates: [{ renovate: "*.yaml" }] } }),
  };
  expect((await new Workspace(files, RELEASES).run("bump")).changed["a.yaml"]).toContain(
    "v: 1.10.0 #",
  );
});
