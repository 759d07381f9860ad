import { describe, expect, test } from "vitest";
import {
  discovering,
  FOX_IMAGE as FOX,
  OWL_IMAGE as OWL,
  referencesOf,
  runs,
} from "../support/discovery.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const RELEASES = { [`@oci/${OWL}`]: ["1.0.0", "1.1.0"], [`@oci/${FOX}`]: ["2.0.0", "2.0.1"] };
const BOTH = { "a.yaml": runs(`${OWL}:1.0.0`, `${FOX}:2.0.0`) };

describe("bump", () => {
  test.each([
    ["no config", {}],
    ["`discover: true`", discovering()],
  ])("with %s moves what it finds", async (_, own) => {
    const { changed, exit } = await new Workspace({ ...BOTH, ...own }, RELEASES).run("bump");
    expect([exit, changed]).toEqual([0, { "a.yaml": runs(`${OWL}:1.1.0`, `${FOX}:2.0.1`) }]);
  });

  test("with a config that lacks the key moves only what that lists, and `outdated` lists the rest", async () => {
    const workspace = new Workspace(
      { ...BOTH, ...config({ owl: { oci: OWL, updates: [{ image: OWL }] } }) },
      RELEASES,
    );
    const { states, all } = await referencesOf(workspace);
    expect(states).toEqual(["a.yaml:2 behind", "a.yaml:3 unfollowed"]);
    expect(all[1]?.reason).toContain("discover: true");
    expect((await workspace.run("bump")).changed).toEqual({
      "a.yaml": runs(`${OWL}:1.1.0`, `${FOX}:2.0.0`),
    });
  });

  test("lets a written upstream win, for its origin and for the bytes that it edits", async () => {
    const upstreams = {
      mine: { oci: OWL, updates: [{ image: OWL, in: "a.yaml" }] },
      vixen: { github: "acme/vixen", updates: [{ image: FOX }] },
    };
    const files = { ...BOTH, "b.yaml": runs(`${OWL}:1.0.0`), ...discovering({ upstreams }) };
    const workspace = new Workspace(files, { ...RELEASES, vixen: ["2.0.0"] });
    expect((await workspace.run("bump")).changed).toEqual({
      "a.yaml": runs(`${OWL}:1.1.0`, `${FOX}:2.0.0`),
    });
    expect((await referencesOf(workspace)).all[2]).toMatchObject({
      state: "unfollowed",
      reason: expect.stringContaining("upstream mine"),
    });
  });

  test("moves each major version and shape of one image by itself, also in one file", async () => {
    const files = {
      "a.yaml": runs(`${OWL}:3`, `${OWL}:3.20`, `${OWL}:2.9`),
      ...discovering({ rules: [{ match: { update: "major" }, enabled: false }] }),
    };
    const workspace = new Workspace(files, {
      owl: ["2.9", "2.10", "3", "3.20", "3.21", "4", "4.0"],
    });
    expect((await workspace.run("bump", "owl")).changed).toEqual({
      "a.yaml": runs(`${OWL}:3`, `${OWL}:3.21`, `${OWL}:2.10`),
    });
  });

  test("follows tags that begin with a word", async () => {
    const workspace = new Workspace(
      { "a.yaml": runs(`${OWL}:release-1.7.4`) },
      { owl: ["release-1.7.4", "release-1.8.0", "2.0.0"] },
    );
    expect((await workspace.run("bump")).changed).toEqual({
      "a.yaml": runs(`${OWL}:release-1.8.0`),
    });
  });

  test("answers a name that two origins want with the choices", async () => {
    const workspace = new Workspace(
      { "a.yaml": runs(`${OWL}:1.0.0`, "quay.io/other/owl:1.0.0") },
      RELEASES,
    );
    expectRefusal(
      await workspace.run("bump", "owl"),
      /could be acme-owl \(oci:ghcr.*or other-owl/,
      2,
    );
    expect((await workspace.run("bump", "acme-owl")).changed["a.yaml"]).toBe(
      runs(`${OWL}:1.1.0`, "quay.io/other/owl:1.0.0"),
    );
  });

  test("notes an origin that the mirror lacks, and leaves it", async () => {
    const { exit, json, changed } = await new Workspace(BOTH, { owl: ["1.1.0"] }).json("bump");
    expect([exit, changed]).toEqual([0, { "a.yaml": runs(`${OWL}:1.1.0`, `${FOX}:2.0.0`) }]);
    expect(json.findings).toMatchObject([{ rule: "not-mirrored", severity: "note" }]);
  });
});

describe("an upstream that fails", () => {
  const pinned = `${FOX}:2.0.0@sha256:${"a".repeat(64)}`;
  const files = { "a.yaml": runs(`${OWL}:1.0.0`), "b.yaml": runs(`${FOX}:2.0.0`, pinned) };

  test.each([
    ["to be planned", () => {}, "image-missing"],
    [
      "to be looked up",
      (workspace: Workspace) =>
        workspace.publish({ [`@oci/${FOX}`]: { "2.0.2": { commit: "?" } } }),
      "mirror-invalid",
    ],
  ])("%s stops no other, and has nothing written", async (_, spoil, rule) => {
    const workspace = new Workspace(files, RELEASES);
    spoil(workspace);
    const { exit, changed, json } = await workspace.json("bump");
    expect([exit, changed]).toEqual([3, { "a.yaml": runs(`${OWL}:1.1.0`) }]);
    expect(json).toMatchObject({ skipped: ["fox"], findings: [{ rule, severity: "warning" }] });
  });

  test("is an error where there is no other", async () => {
    expectRefusal(await new Workspace(files, RELEASES).run("bump", "fox"), "no digest");
  });

  test("stops all if it is a written one", async () => {
    const upstreams = { fox: { oci: FOX, updates: [{ image: FOX }] } };
    expectRefusal(
      await new Workspace({ ...files, ...discovering({ upstreams }) }, RELEASES).run("bump"),
      "no digest",
    );
  });
});

test("every reference has a state, and only the repository's own are edited", async () => {
  const workspace = new Workspace(
    {
      "a.yaml": runs(`${OWL}:1.0.0`, `${FOX}:2.0.1`, `${OWL}:latest`, `${OWL}:sha-0f00dfeed`),
      "broken.yaml": "a: [\nimage: x/y:1.0\n",
      "charts/owl/0.1.0/Chart.yaml": "name: owl\nversion: 0.1.0\nappVersion: 1.0.0\n",
      "charts/owl/0.1.0/values.yaml": runs(`${OWL}:1.0.0`),
      "examples/a.yaml": runs(`${OWL}:1.0.0`),
      ".github/workflows/test.yml": runs(`${OWL}:1.0.0`),
      "made.yaml": `# Code generated by make. DO NOT EDIT.\n${runs(`${OWL}:1.0.0`)}`,
    },
    RELEASES,
  );
  const { states, all, json } = await referencesOf(workspace);
  expect(states).toEqual([
    ".github/workflows/test.yml:2 ignored",
    "a.yaml:2 behind",
    "a.yaml:3 current",
    "a.yaml:4 ignored",
    "a.yaml:5 unfollowed",
    "charts/owl/0.1.0/values.yaml:2 ignored",
    "examples/a.yaml:2 ignored",
    "made.yaml:3 ignored",
  ]);
  expect(all.slice(3).every(({ reason }) => reason)).toBe(true);
  expect(json.findings[0]).toMatchObject({ file: "broken.yaml", severity: "warning" });
  expect(Object.keys((await workspace.run("bump")).changed)).toEqual(["a.yaml"]);
});

test("`--offline` lists the references and asks nobody", async () => {
  const { stdout, exit } = await new Workspace(BOTH).runWithoutMirror(
    "outdated",
    "--offline",
    "--json",
  );
  expect([exit, JSON.parse(stdout).references[0]]).toMatchObject([
    0,
    { file: "a.yaml", line: 2, source: `oci:${OWL}`, held: "1.0.0", state: "unknown" },
  ]);
});

describe("an image that a chart lists for catalogues", () => {
  const [old, next] = ["a", "b"].map((letter) => `sha256:${letter.repeat(64)}`);
  const chart = (version: string, tag: string, listed = old, held = listed) => ({
    "owl/Chart.yaml": `name: owl\nversion: ${version}\nannotations:\n  artifacthub.io/images: |\n    - image: ${OWL}:${tag}@${listed}\n`,
    "owl/values.yaml": `image:\n  repository: ${OWL}\n  # -- owl ${tag} (built with v0.7.0)\n  version: ${held}\n`,
  });
  const releases = { owl: { "v1.1.0": { images: { [OWL]: next ?? "" } } } };

  test("tells the tag of a bare digest in its values, and both move", async () => {
    const { changed } = await new Workspace(chart("0.1.0", "v1.0.0"), releases).run("bump");
    expect(changed).toEqual(chart("0.1.1", "v1.1.0", next));
  });

  test("does not move while the values stay", async () => {
    const files = chart("0.1.0", "v1.0.0", old, `sha256:${"c".repeat(64)}`);
    expect((await new Workspace(files, releases).run("bump")).changed).toEqual({});
  });
});
