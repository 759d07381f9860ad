import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseVersion, shapeOf } from "../../src/model/version.ts";
import { versioningOf } from "../../src/model/versioning.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const OWL = "ghcr.io/acme/owl";
const digest = (digit: string) => `sha256:${digit.repeat(64)}`;
const images = (tags: string[]) => tags.map((tag) => `- image: ${OWL}:${tag}\n`).join("");

function holding(held: string, tags: string, upstream: object = { oci: OWL }) {
  const files = {
    ...config({ owl: { updates: [{ image: OWL }], ...upstream } }),
    "pods.yaml": images(held.split(" ")),
  };
  return new Workspace(files, { owl: tags.split(" ") });
}

const tagsOf = ({ files }) =>
  Array.from(files["pods.yaml"].matchAll(/owl:(\S+)/g), ([, tag]) => tag).join(" ");
const rulesOf = ({ json }) => json.findings.map(({ rule }) => rule);

describe("an image's tag", () => {
  const POSTGRES =
    "16 16.4 16.4-alpine 16.4-alpine3.20 16-alpine 17 17.2 17-alpine 17.2-alpine 17.2-alpine3.20 17.2-alpine3.21 17.2-bookworm 18beta1 18rc1-alpine alpine3.21 latest";
  const UBUNTU = "22.04 24.04 jammy jammy-20240808 jammy-20250126 noble-20250127 devel";
  const PYTHON =
    "3 3.12 3.12.4-slim 3.13 3.13.1 3.13.1-slim 3.13.1-slim-bookworm 3.14-rc 3.14-rc-slim 3.14.0a3-slim 3.14.0rc1-slim";

  it.each([
    ["16", POSTGRES, "17"],
    ["16-alpine", POSTGRES, "17-alpine"],
    ["16.4-alpine3.20", POSTGRES, "17.2-alpine3.20"],
    ["16.4-alpine3.19", POSTGRES, "17.2-alpine3.21"],
    ["16 16.4-alpine", POSTGRES, "17 17.2-alpine"],
    ["16.4-alpine3.20 16.4-alpine3.21", POSTGRES, "17.2-alpine3.20 17.2-alpine3.21"],
    ["jammy-20240808", UBUNTU, "jammy-20250126"],
    ["22.04", UBUNTU, "24.04"],
    ["3.12", PYTHON, "3.13"],
    ["3.12.4-slim", PYTHON, "3.13.1-slim"],
    [
      "1.26.2-alpine3.20-slim",
      "1.27.3-alpine3.20 1.27.3-alpine3.20-slim 1.27.3-alpine3.20-perl",
      "1.27.3-alpine3.20-slim",
    ],
    ["16.4-12", "16.4 16.4-9 16.4-27", "16.4-27"],
    [
      "7.2.4-debian-11-r20",
      "7.2.5-debian-12-r9 7.2.5-debian-12-r10 7.2.5 7-debian-12",
      "7.2.5-debian-12-r10",
    ],
    [
      "1.40.2.8395-c67dce28e-ls215",
      "1.41.3.9314-a0bfb8370-ls250 amd64-1.41.3.9314-a0bfb8370-ls251 1.41.3",
      "1.41.3.9314-a0bfb8370-ls250",
    ],
    ["17.1.0-ce.0", "17.2.1-ce.0 17.2.1-ee.0 17.3.0-rc42.ce.0 nightly", "17.2.1-ce.0"],
    [
      "v1.30.2-k3s1",
      "v1.30.2-k3s2 v1.31.0-k3s1 v1.31.0-k3s1-arm64 v1.31.1-rc1-k3s1",
      "v1.31.0-k3s1",
    ],
    ["21.0.4_7-jre", "21.0.5_11-jre 21.0.5_11-jdk 21.0.5_9-jre 21-jre", "21.0.5_11-jre"],
    [
      "RELEASE.2025-03-12T18-04-18Z",
      "RELEASE.2025-03-12T19-00-00Z RELEASE.2025-03-12T19-00-00Z-cpuv1",
      "RELEASE.2025-03-12T19-00-00Z",
    ],
    ["2025-07-10-alpine", "2025-08-01-alpine 2025-08-01", "2025-08-01-alpine"],
    ["20240101", "20250101 98765432 202502021200", "20250101"],
    ["1.4.0-2.5.1", "1.4.1-2.5.1 1.4.1-2.6.0", "1.4.1-2.5.1"],
    ["1.4.0-acme.106", "1.4.1-acme.106 1.4.1-acme.107 1.4.1", "1.4.1-acme.106"],
    ["1.4.0_pg15", "1.5.0_pg15 1.5.0_pg16", "1.5.0_pg15"],
    ["1.4.0-x86_64", "1.5.0-x86_64", "1.5.0-x86_64"],
    ["1.4.0-9e34174b1", "1.4.0-fe34174b1 1.4.0-9e34174b1", "1.4.0-9e34174b1"],
    ["1.4.0-g9e34174", "1.5.0-g1234567", "1.5.0-g1234567"],
    ["17.0.8.1", "17.0.9", "17.0.9"],
    ["17.0.8.1", "17.0.9 17.0.9.1", "17.0.9.1"],
    ["v1.4.0 1.4.0", "v1.5.0 1.5.0", "v1.5.0 1.5.0"],
    ["v1.4.0", "1.5.0", "1.5.0"],
    ["2.0.0-rc9", "2.0.0-rc10 2.0.0-snapshot 2.1.0-rc1", "2.0.0-rc10"],
    ["2.0.1-dev", "2.1.0 2.1.0-dev", "2.1.0-dev"],
  ])("moves from %s, among %s, to %s, and then rests", async (held, tags, next) => {
    const workspace = holding(held, tags);
    const run = await workspace.json("bump");
    expect([run.exit, tagsOf(run), rulesOf(run)]).toEqual([0, next, []]);
    expect((await workspace.json("outdated")).json.upstreams).toMatchObject([{ update: null }]);
  });

  it.each([
    ["4.9.0-bullseye", "4.9.0-bullseye 5.2.0-bookworm 5.2.0", "5.2.0"],
    ["5.8.1", "5.8.1 2025.02.1", "2025.02.1"],
  ])("stays at %s, among %s, and names %s", async (held, tags, higher) => {
    const workspace = holding(held, tags);
    const { exit, changed, json } = await workspace.json("bump");
    expect([exit, changed]).toEqual([0, {}]);
    expect(json.findings).toMatchObject([
      { rule: "no-tag-fits", message: expect.stringContaining(`has ${higher},`) },
    ]);
  });

  it("takes another shape from a person, but no tag that is not listed", async () => {
    const workspace = holding("4.9.0-bullseye", "5.2.0-bookworm 5.2.0");
    expectRefusal(await workspace.run("bump", "owl@5.2.0"), "has no tag like 4.9.0-bullseye");
    expect(tagsOf(await workspace.run("bump", "owl@5.2.0-bookworm"))).toBe("5.2.0-bookworm");
  });

  it("keeps its own sign before the build of a GitHub release", async () => {
    const run = await holding("v1.30.2-k3s1", "v1.30.2+k3s1 v1.30.2+k3s2", {}).run("bump");
    expect(tagsOf(run)).toBe("v1.30.2-k3s2");
  });

  it("has its counter from its own registry where it follows GitHub", async () => {
    const workspace = holding("1.0.0-debian-12-r5", "v1.0.0 v1.1.0", {});
    workspace.publish({ [`@oci/${OWL}`]: ["1.1.0-debian-12-r0", "1.1.0-debian-12-r1"] });
    expect(tagsOf(await workspace.run("bump"))).toBe("1.1.0-debian-12-r1");
  });

  it("leaves an appVersion with the version alone, and not behind", async () => {
    const updates = [{ image: OWL }, { appVersion: "owl" }];
    const workspace = holding("7.2.4-r5", "7.2.5-r0 7.2.5-r1", { oci: OWL, updates });
    workspace.write({ "owl/Chart.yaml": "name: owl\nversion: 0.1.0\nappVersion: v7.2.4\n" });
    expect((await workspace.run("bump")).files["owl/Chart.yaml"]).toContain("appVersion: v7.2.5\n");
    expect((await workspace.json("outdated")).json.upstreams).toMatchObject([{ update: null }]);
  });
});

describe("a digest", () => {
  it("moves when its tag is pushed again", async () => {
    const workspace = holding(`1.4.0@${digest("1")}`, "1.4.0");
    workspace.publish({ owl: { "1.4.0": { images: { [OWL]: digest("2") } } } });
    expect((await workspace.json("outdated")).json.upstreams).toMatchObject([{ update: "patch" }]);
    expect(tagsOf(await workspace.run("bump"))).toBe(`1.4.0@${digest("2")}`);
    expect((await workspace.run("bump")).changed).toEqual({});
  });

  it("is not called up to date where a mirror does not give it", async () => {
    const { stdout } = await holding(`1.4.0@${digest("1")}`, "1.4.0").run("outdated");
    expect(stdout).toContain("its digest cannot be confirmed");
  });
});

describe("a release that is not taken", () => {
  const reasonOf = async (workspace: Workspace) =>
    (await workspace.json("outdated")).json.references?.[0].reason;

  it.each([
    ["1.0.0", "1.0.0 2.0.0", { versions: "1.x" }, "2.0.0 is not taken: outside `versions`"],
    ["1.0-slim", "1.0-slim 1.1", {}, "1.1 is not taken: no tag of the held shape"],
    [
      "1.0.0-acme.1",
      "1.0.0-acme.1 1.0.0-acme.2",
      {},
      "1.0.0-acme.2 is not taken: no tag of the held shape",
    ],
    ["8.7", "8.7 8.7.2 9.0.0-rc.1 20250101", {}, undefined],
  ])("is named for %s among %s", async (held, tags, settings, reason) => {
    expect(await reasonOf(holding(held, tags, { oci: OWL, ...settings }))).toBe(reason);
  });

  it("may be turned off by its size", async () => {
    const workspace = holding("1.0.0", "1.0.0 1.1.0 2.0.0");
    const rules = [{ match: { update: "major" }, enabled: false }];
    workspace.write(config({ owl: { oci: OWL, updates: [{ image: OWL }] } }, { rules }));
    expect(tagsOf(await workspace.run("bump"))).toBe("1.1.0");
    expect(await reasonOf(workspace)).toBe("2.0.0 is not taken: turned off by a rule");
  });

  it("may be one that an image behind the same anchor lacks", async () => {
    const values = (tag: string) =>
      `a:\n  image:\n    repository: ${OWL}\n    tag: &tag ${tag}\nb:\n  image:\n    repository: ${OWL}-agent\n    tag: *tag\n`;
    const follow = (oci: string) => ({ oci, updates: [{ image: oci }] });
    const workspace = new Workspace(
      {
        ...config({ owl: follow(OWL), agent: follow(`${OWL}-agent`) }),
        "values.yaml": values("1.4.0"),
      },
      { owl: ["1.5.0", "1.6.0"], agent: ["1.5.0"] },
    );
    expect((await workspace.run("bump")).changed).toEqual({ "values.yaml": values("1.5.0") });
    expect(await reasonOf(workspace)).toBe(`1.6.0 is not taken: ${OWL}-agent lacks it`);
    workspace.write(config({ owl: follow(OWL) }));
    const { json } = await workspace.json("bump");
    expect(json.findings).toMatchObject([
      { rule: "version-shared", message: expect.stringContaining("owl-agent") },
    ]);
  });
});

it("quotes the longer name in which a match would start", async () => {
  const updates = [{ text: "urls.txt", match: "owl/releases/{{tag}}/" }];
  const files = {
    ...config({ owl: { updates } }),
    "urls.txt": "acme/addon-owl/releases/v1.0.0/a\n",
  };
  expectRefusal(
    await new Workspace(files, { owl: ["v1.1.0"] }).run("bump"),
    '"addon-owl/releases/v1.0.0/"',
  );
});

describe("any list of tags", () => {
  const small = fc.integer({ min: 0, max: 2 });
  const tag = fc
    .tuple(
      fc.constantFrom("", "", "v"),
      fc.array(small, { minLength: 1, maxLength: 4 }).map((numbers) => numbers.join(".")),
      fc.constantFrom("", "", "", "-rc.1", "-rc.2"),
      fc.constantFrom(
        "",
        "",
        "-1",
        "-2",
        "-r1",
        "-r10",
        "-alpine",
        "-alpine3.20",
        "-alpine3.21",
        "-abc1234",
        "-fed4321",
        "-pg15",
        "_7",
      ),
    )
    .map((parts) => parts.join(""));

  it("gives only a listed tag of the held shape", async () => {
    const workspace = holding("1", "latest");
    const property = fc.asyncProperty(
      fc.array(tag, { minLength: 1, maxLength: 2 }),
      fc.array(tag, { minLength: 40, maxLength: 60 }),
      fc.uuid(),
      async (held, tags, name) => {
        workspace.write({
          ...config({ [name]: { oci: OWL, updates: [{ image: OWL }] } }),
          "pods.yaml": images(held),
        });
        workspace.publish({ [name]: tags });
        const run = await workspace.run("bump");
        expect(run.exit, run.stderr).toBe(0);
        for (const [at, next] of tagsOf(run).split(" ").entries()) {
          expect([held[at], ...tags]).toContain(next);
          const [from, to] = [held[at], next].map((text) => shapeOf(parseVersion(text)));
          expect([from, from.replace("#.#.#.#", "#.#.#")]).toContain(to);
        }
      },
    );
    await fc.assert(property, { seed: 12, numRuns: 40, endOnFailure: true });
  });

  it("has a total order", () => {
    const { parse, compare } = versioningOf({ kind: "oci", repository: OWL });
    const odd = fc.constantFrom(
      "abc1234",
      "1.0.0+up1.0.0",
      "1.0.0_up1.0.0-rc.1",
      "1.0.0+acme",
      "2025-01-15",
      "RELEASE.2025-01-15T10-00-00Z",
      "1.0.0-RC1",
    );
    const property = fc.property(fc.uniqueArray(fc.oneof(tag, odd), { maxLength: 30 }), (tags) => {
      const sorted = tags.map((text) => parse(text)).sort(compare);
      const isOrdered = sorted.every((a, at) =>
        sorted.slice(at + 1).every((b) => compare(a, b) < 0 && compare(b, a) > 0),
      );
      expect(isOrdered).toBe(true);
    });
    fc.assert(property, { seed: 12, numRuns: 200 });
  });
});
