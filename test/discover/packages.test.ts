import { describe, expect, it } from "vitest";
import { referencesOf } from "../support/discovery.ts";
import { startHelmRepository } from "../support/helm-repository.ts";
import {
  assetUrl,
  chartRelease,
  chartYaml,
  dependsOn,
  HARDENED,
  imageValues,
  localPackage,
  OWL,
  OWL_FILE,
  OWL_PATCHES,
  OWL_SOURCE,
  patchOf,
  scripts,
  type Texts,
  under,
} from "../support/packages.ts";
import { expectRefusal, Workspace } from "../support/workspace.ts";

const THEIRS = imageValues("ghcr.io/acme/owl", "v1.0.0");
const [HELD, REBUILT] = ["v1.0.0-build20260101", "v1.0.0-build20260202"];
const ours = (tag = HELD) => imageValues("rancher/hardened-owl", tag);
const PATCH = `${OWL_PATCHES}/values.yaml.patch`;

function patched(files: Texts = {}, next: Texts = {}, old: Texts = {}) {
  return new Workspace(
    {
      [OWL_FILE]: `${assetUrl("1.0.0")}packageVersion: 11\n`,
      [PATCH]: patchOf("values.yaml", THEIRS, ours()),
      ...files,
    },
    {
      [OWL_SOURCE]: {
        "v1.0.0": chartRelease("1.0.0", { "values.yaml": THEIRS, ...old }),
        "v1.1.0": chartRelease("1.1.0", { "values.yaml": THEIRS, ...next }),
      },
      [HARDENED]: [HELD, REBUILT],
    },
  );
}

describe("a package's url", () => {
  const id = "a1".repeat(20);
  it.each([
    [assetUrl("1.0.0"), OWL_SOURCE, "v"],
    [
      "url: https://github.com/acme/owl/releases/download/owl-chart-1.0.0/owl-1.0.0.tgz\n",
      OWL_SOURCE,
      "owl-chart-",
    ],
    [
      "url: https://github.com/acme/owl/archive/refs/tags/v1.0.0.tar.gz\nsubdirectory: chart\n",
      OWL_SOURCE,
      "v",
    ],
    [
      "url: https://github.com/acme/owl.git\nsubdirectory: chart\ncommit: v1.0.0\n",
      OWL_SOURCE,
      "v",
    ],
    [
      `url: https://github.com/acme/owl.git\nsubdirectory: chart\ncommit: ${id} # owl-1.0.0\n`,
      OWL_SOURCE,
      "owl-",
    ],
    ["url: oci://ghcr.io/acme/owl:1.0.0\n", "@oci/ghcr.io/acme/owl", ""],
    ["url: https://charts.example/stable/owl-1.0.0.tgz\n", "@helm/charts.example/stable/owl", ""],
    [
      "url: https://charts.example/stable/owl/owl-1.0.0.tgz\n",
      "@helm/charts.example/stable/owl",
      "",
    ],
    [
      "url: https://charts.example/stable/files/owl-1.0.0.tgz\n",
      "@helm/charts.example/stable/owl",
      "",
    ],
    [`\uFEFF# Ours\r\n${assetUrl("1.0.0").replace("\n", "\r\n")}`, OWL_SOURCE, "v"],
  ])("%j is followed with no config", async (text, source, prefix) => {
    const workspace = new Workspace(
      { [OWL_FILE]: text },
      {
        [source]: {
          [`${prefix}1.0.0`]: { ...chartRelease("1.0.0"), commit: id },
          [`${prefix}1.1.0`]: { ...chartRelease("1.1.0"), commit: "b2".repeat(20) },
          "other-9.0.0": {},
        },
      },
    );
    const run = await workspace.run("bump");
    const moved = text.replaceAll("1.0.0", "1.1.0").replace(id, "b2".repeat(20));
    expect([run.exit, run.changed]).toEqual([0, { [OWL_FILE]: moved }]);
  });

  it.each([
    ["url: https://files.example/fox.zip\n", "of no form that can be followed"],
    ["url: https://github.com/acme/fox.git\n", "follows a branch"],
    ["uri: local\n", "has no `url`"],
    ["url: [\n", "not valid YAML"],
  ])("%j is named, and other packages go on", async (text, cause) => {
    const workspace = patched({ ...scripts("v0.5.5"), "packages/fox/package.yaml": text });
    const { json } = await workspace.json("outdated");
    expect(json.findings).toContainEqual(
      expect.objectContaining({
        file: "packages/fox/package.yaml",
        message: expect.stringContaining(cause),
      }),
    );
    expect(Object.keys((await workspace.run("bump")).changed).sort()).toEqual([PATCH, OWL_FILE]);
  });

  it("with a commit that is no tag's is unfollowed, and stops no other package of that upstream", async () => {
    const at = (commit: string) =>
      `url: https://github.com/acme/owl.git\nsubdirectory: chart\ncommit: ${commit}\n`;
    const [next, loose] = ["b2".repeat(20), "packages/loose/package.yaml"];
    const workspace = new Workspace(
      { [loose]: at("c3".repeat(20)) },
      {
        [OWL_SOURCE]: {
          "v1.0.0": { ...chartRelease("1.0.0"), commit: id },
          "v1.1.0": { ...chartRelease("1.1.0"), commit: next },
        },
      },
    );
    expect((await referencesOf(workspace)).all).toMatchObject([
      { state: "unfollowed", reason: expect.stringContaining("no tag points at it") },
    ]);
    const alone = await workspace.json("bump");
    expect(alone.changed).toEqual({});
    expect(alone.json.findings).toMatchObject([{ file: loose, line: 3 }]);
    expectRefusal(await workspace.run("bump", "owl@v1.1.0"), "no tag points at it");
    workspace.write({ [OWL_FILE]: at(id) });
    expect((await workspace.run("bump")).changed).toEqual({ [OWL_FILE]: at(next) });
  });

  it("is looked for in the index above a folder that has none", async () => {
    const { url, files } = await startHelmRepository({ owl: ["1.0.0", "1.1.0"] });
    const workspace = new Workspace({ [OWL_FILE]: `url: ${url}/files/owl-1.0.0.tgz\n` });
    expect(files.has("files/index.yaml")).toBe(false);
    expect((await workspace.runWithoutMirror("bump")).changed).toEqual({
      [OWL_FILE]: `url: ${url}/files/owl-1.1.0.tgz\n`,
    });
  });

  it("is not followed in a package that is named for an older line, nor are its images", async () => {
    const workspace = new Workspace({
      "packages/owl-1.21/package.yaml": assetUrl("1.0.0"),
      "packages/owl-1.21/generated-changes/patch/values.yaml.patch": patchOf(
        "values.yaml",
        THEIRS,
        ours(),
      ),
    });
    const { all } = await referencesOf(workspace, "--offline");
    expect(all.map(({ state }) => state)).toEqual(["unfollowed", "unfollowed"]);
  });

  it("is nothing in another tool's package.yaml", async () => {
    const workspace = new Workspace({ [OWL_FILE]: "name: owl\nversion: 1.0.0\n" });
    expect((await referencesOf(workspace, "--offline")).json).toMatchObject({
      references: [],
      findings: expect.not.arrayContaining([expect.objectContaining({ file: OWL_FILE })]),
    });
  });
});

describe("an image that a patch sets", () => {
  it("is listed offline at the patch's own line, and a prepared copy is left alone", async () => {
    const workspace = patched(under(`${OWL}/charts`, { "values.yaml": ours() }));
    expect((await referencesOf(workspace, "--offline")).states.sort()).toEqual([
      `${OWL}/charts/values.yaml:3 ignored`,
      `${PATCH}:8 unknown`,
      `${OWL_FILE}:1 unknown`,
    ]);
  });

  it.each([
    [
      "+image:\n+  registry: quay.io\n+  repository: acme/owl\n+  tag: 1.0.0\n",
      ["oci:quay.io/acme/owl"],
    ],
    [
      " image:\n   registry: quay.io\n+  repository: rancher/owl\n+  tag: '1.0'\n",
      ["oci:docker.io/rancher/owl"],
    ],
    [" image:\n   repository: ghcr.io/acme/owl\n+  tag: 1.0.0 # ours\n", ["oci:ghcr.io/acme/owl"]],
    [
      "+  - repository: acme/owl\n+    tag: 1.0.0\n+  - tag: 2.0.0\n+    repository: acme/fox\n",
      ["oci:docker.io/acme/owl", "oci:docker.io/acme/fox"],
    ],
    [
      "-  image: ghcr.io/acme/fox:1.0.0\n+  image: ghcr.io/acme/owl:1.0.0\n",
      ["oci:ghcr.io/acme/owl"],
    ],
    [" image:\n+  repository: rancher/owl\n   tag: 1.0.0\n", []],
    [" a:\n   repository: acme/fox\n b:\n+  tag: 1.0.0\n", [null]],
    ["+  repository: acme/owl\n+  proxyTag: 1.0.0\n", [null]],
  ])("in %j is %j", async (hunk, sources) => {
    const workspace = patched({
      [PATCH]: `--- a/values.yaml\n+++ b/values.yaml\n@@ -1 +1 @@\n${hunk}`,
    });
    const { all } = await referencesOf(workspace, "--offline");
    expect(all.filter(({ file }) => file === PATCH).map(({ source }) => source)).toEqual(sources);
  });

  it.each([
    ["LF", "\n"],
    ["CRLF", "\r\n"],
  ])(
    "moves in place in a patch with %s, with an appVersion that was its tag",
    async (_name, end) => {
      const holding = (tag: string) => ({
        [PATCH]: patchOf("values.yaml", THEIRS, ours(tag)).replaceAll("\n", end),
        [`${OWL_PATCHES}/Chart.yaml.patch`]: patchOf(
          "Chart.yaml",
          chartYaml("owl", "1.0.0"),
          chartYaml("owl", "1.0.0", tag),
        ),
      });
      expect((await patched(holding(HELD)).run("bump", "hardened-owl")).changed).toEqual({
        ...holding(REBUILT),
        [OWL_FILE]: `${assetUrl("1.0.0")}packageVersion: 12\n`,
      });
    },
  );

  it("keeps each line of rebuilds apart", async () => {
    const holding = (prime: string) => ({
      [PATCH]: patchOf(
        "values.yaml",
        THEIRS,
        ours(`v1.0.0-hardened2\n  primeTag: v1.0.1-${prime}`),
      ),
    });
    const workspace = patched(holding("prime9"));
    workspace.publish({ [HARDENED]: ["v1.0.0-hardened2", "v1.0.1-prime9", "v1.0.1-prime10"] });
    expect((await workspace.run("bump", "hardened-owl")).changed).toMatchObject(holding("prime10"));
  });

  it("is not warned of a version that only the other line of rebuilds has", async () => {
    const tags = ours("v1.0.0-hardened2\n  primeTag: v1.0.1-prime9");
    const workspace = patched({ [PATCH]: patchOf("values.yaml", THEIRS, tags) });
    workspace.publish({ [HARDENED]: ["v1.0.0-hardened2", "v1.0.1-prime9"] });
    const { all, json } = await referencesOf(workspace);
    expect(json.findings.map(({ rule }) => rule)).toEqual(["no-config"]);
    expect(all.filter(({ file }) => file === PATCH).map(({ state }) => state)).toEqual([
      "current",
      "current",
    ]);
  });

  it.each(["", "charts/fox/"])(
    "takes along its row in the patched %sREADME.md and an appVersion, and no other row",
    async (home) => {
      const rows = (tag: string) =>
        `| image.tag | string | \`"${tag}"\` |  |\n| other.tag | string | \`"${HELD}"\` |  |\n`;
      const name = home ? "fox" : "owl";
      const theirs = {
        "values.yaml": THEIRS,
        "README.md": rows("v1"),
        "Chart.yaml": chartYaml(name, "1.0.0", "v0"),
      };
      const patches = (tag: string) => {
        const own = {
          "values.yaml": ours(tag),
          "README.md": rows(tag),
          "Chart.yaml": chartYaml(name, "1.0.0", tag),
        };
        return Object.fromEntries(
          Object.entries(own).map(([path, text]) => [
            `${OWL_PATCHES}/${home}${path}.patch`,
            patchOf(home + path, theirs[path], text),
          ]),
        );
      };
      const chart = Object.fromEntries(
        Object.entries(theirs).map(([path, text]) => [home + path, text]),
      );
      const run = await patched(patches(HELD), {}, chart).run("bump", "hardened-owl");
      expect(run.changed).toMatchObject(patches(REBUILT));
    },
  );

  it("gives a package with no version of its own a packageVersion", async () => {
    const run = await patched({ [OWL_FILE]: assetUrl("1.0.0").trimEnd() }).run(
      "bump",
      "hardened-owl",
    );
    expect(run.changed[OWL_FILE]).toBe(`${assetUrl("1.0.0")}packageVersion: 01`);
  });

  it("stays, with all of its package, if the patch no longer applies", async () => {
    const workspace = patched(
      localPackage("fox", "packageVersion: 01\n", {
        "Chart.yaml": chartYaml("fox", "3.0.0"),
        "values.yaml": imageValues("ghcr.io/acme/fox", "1.0.0"),
      }),
      {},
      { "values.yaml": "other: true\n" },
    );
    workspace.publish({ "@oci/ghcr.io/acme/fox": ["1.0.0", "1.0.1"] });
    const run = await workspace.run("bump");
    expect(run.stdout + run.stderr).toMatch(`${PATCH}: does not apply`);
    expect([run.exit, Object.keys(run.changed).sort()]).toEqual([
      3,
      ["packages/fox/charts/values.yaml", "packages/fox/package.yaml"],
    ]);
  });
});

describe("a new upstream chart", () => {
  it.each([
    ["v0.1.0", "00"],
    ["v0.5.5", "01"],
  ])(
    "under %s starts packageVersion at %s, and leaves the packager's image",
    async (version, count) => {
      const next = imageValues("ghcr.io/acme/owl", "v1.1.0");
      const run = await patched(scripts(version), { "values.yaml": next }).run("bump", "owl");
      expect([run.exit, run.changed]).toEqual([
        0,
        {
          [OWL_FILE]: `${assetUrl("1.1.0")}packageVersion: ${count}\n`,
          [PATCH]: patchOf("values.yaml", next, ours()),
        },
      ]);
    },
  );

  it.each([
    [
      "drops a raised version that it has passed",
      "pin: v1.0.0\n",
      "pin: v1.0.1\n",
      "pin: v1.2.0\n",
      undefined,
    ],
    [
      "keeps appended lines last",
      "a: 1\n",
      "a: 1\n\nours: {}\n",
      "a: 1\nb: 2\n",
      "a: 1\nb: 2\n\nours: {}\n",
    ],
    [
      "keeps an image that became a map",
      "owl: ghcr.io/acme/owl:v1.0.0\n",
      "owl:\n  name: ours\n",
      "owl: ghcr.io/acme/owl:v1.1.0\n",
      "owl:\n  name: ours\n",
    ],
  ])("%s", async (_what, base, own, next, merged) => {
    const workspace = patched(
      { [PATCH]: patchOf("values.yaml", base, own) },
      { "values.yaml": next },
      { "values.yaml": base },
    );
    const run = await workspace.run("bump", "owl");
    expect([run.exit, run.files[PATCH]]).toEqual([
      0,
      merged && patchOf("values.yaml", next, merged),
    ]);
  });

  it("under v0.1 is patched as the upstream wrote it, and takes its annotation and CRD template along", async () => {
    const chart = (version: string) =>
      `# Theirs\nversion: ${version}\nname: owl\nappVersion: v${version}\napiVersion: v2\n`;
    const holding = (version: string) => ({
      [OWL_FILE]: `${assetUrl(version)}additionalCharts:\n- workingDir: charts-crd\n  crdOptions: { templateDirectory: crd, crdDirectory: templates }\n`,
      [`${OWL_PATCHES}/Chart.yaml.patch`]: patchOf(
        "Chart.yaml",
        chart(version),
        `${chart(version)}annotations:\n  catalog.cattle.io/upstream-version: ${version}\n`,
      ),
      [`${OWL}/templates/crd/Chart.yaml`]: chartYaml("owl-crd", version, `v${version}`),
    });
    const workspace = patched(
      { ...scripts("v0.1.0"), ...holding("1.0.0") },
      { "Chart.yaml": chart("1.1.0") },
      { "Chart.yaml": chart("1.0.0") },
    );
    expect((await workspace.run("bump", "owl")).changed).toEqual(holding("1.1.0"));
  });

  it("takes along a subchart and an additional chart of the same release, with their patches", async () => {
    const extra = (version: string) => ({
      "extra/Chart.yaml": chartYaml("extra", version),
      "extra/values.yaml": `a: 1\nfrom: x${version}\n`,
    });
    const diff = (path: string, version: string) =>
      patchOf(path, `a: 1\nfrom: x${version}\n`, `a: 2\nfrom: x${version}\n`);
    const holding = (version: string) => ({
      [OWL_FILE]: `${assetUrl(version)}additionalCharts:\n- workingDir: more\n  upstreamOptions:\n    ${assetUrl(version)}    subdirectory: extra\n`,
      ...dependsOn("owl", "extra", `${assetUrl(version)}subdirectory: extra\n`),
      [`${OWL_PATCHES}/charts/extra/values.yaml.patch`]: diff("charts/extra/values.yaml", version),
      [`${OWL}/generated-changes/additional-charts/more/generated-changes/patch/values.yaml.patch`]:
        diff("values.yaml", version).replaceAll("charts", "more"),
    });
    const run = await patched(holding("1.0.0"), extra("1.1.0"), extra("1.0.0")).run("bump", "owl");
    expect([run.exit, run.changed]).toEqual([0, holding("1.1.0")]);
  });

  it("has its parent's patches carried onto it", async () => {
    const diff = (rest: string) =>
      patchOf(
        "charts/owl/values.yaml",
        `${THEIRS}${rest}`,
        `${THEIRS.replace("replicas: 1", "replicas: 2")}${rest}`,
      );
    const file = "packages/fox/generated-changes/patch/charts/owl/values.yaml.patch";
    const workspace = new Workspace(
      {
        [OWL_FILE]: assetUrl("1.0.0"),
        "packages/fox/package.yaml": `${assetUrl("3.0.0", "fox")}version: 0.4.0\n`,
        ...dependsOn("fox", "owl"),
        [file]: diff(""),
      },
      {
        [OWL_SOURCE]: {
          "v1.0.0": chartRelease("1.0.0", { "values.yaml": THEIRS }),
          "v1.1.0": chartRelease("1.1.0", { "values.yaml": `${THEIRS}more: 1\n` }),
        },
        "@github/acme/fox": { "v3.0.0": chartRelease("3.0.0", {}, "fox") },
      },
    );
    expect((await workspace.run("bump")).changed).toEqual({
      [OWL_FILE]: assetUrl("1.1.0"),
      "packages/fox/package.yaml": `${assetUrl("3.0.0", "fox")}version: 0.4.1\n`,
      [file]: diff("more: 1\n"),
    });
  });

  it("is followed as the subchart of a local chart, whose pin and version move", async () => {
    const holding = (version: string, own: string) => ({
      "packages/fox/charts/Chart.yaml": `${chartYaml("fox", own)}dependencies:\n- { name: owl, repository: "file://./charts/owl", version: ${version} }\n`,
      ...dependsOn("fox", "owl", assetUrl(version)),
    });
    const workspace = new Workspace(
      { "packages/fox/package.yaml": "url: local\n", ...holding("1.0.0", "3.0.0") },
      { [OWL_SOURCE]: { "v1.0.0": chartRelease("1.0.0"), "v1.1.0": chartRelease("1.1.0") } },
    );
    expect((await workspace.run("bump")).changed).toEqual(holding("1.1.0", "3.0.1"));
  });
});

describe("a local chart's versions", () => {
  const NEXT = "v1.1.0-build20260202";
  it.each([
    [
      "packageVersion: 08\n",
      ["1.0.0", "v1.0.0"],
      NEXT,
      "packageVersion: 00\n",
      ["1.1.0", "v1.1.0"],
    ],
    [
      "packageVersion: 08\n",
      ["1.0.0", "1.0.0"],
      REBUILT,
      "packageVersion: 09\n",
      ["1.0.0", "1.0.0"],
    ],
    [
      "packageVersion: 08\n",
      [HELD, "v1.0.0"],
      REBUILT,
      "packageVersion: 00\n",
      [REBUILT, "v1.0.0"],
    ],
    ["version: 0.4.0\n", ["1.0.0", "1.0.0"], NEXT, "version: 0.4.1\n", ["1.0.0", "1.1.0"]],
    ["", ["1.0.0", "7.0.0"], NEXT, "", ["1.1.0", "7.0.0"]],
    ["", ["0.4.0", "0.4.0"], NEXT, "", ["0.4.1", "0.4.1"]],
  ])(
    "with %j and %j, at %s, become %j and %j",
    async (rest, [version, app], tag, after, [next, nextApp]) => {
      const holding = (own: string, chart: string, image: string) =>
        localPackage("owl", own, { "Chart.yaml": chart, "values.yaml": ours(image) });
      const workspace = new Workspace(
        { ...scripts("v0.1.0"), ...holding(rest, chartYaml("owl", version, app), HELD) },
        { [HARDENED]: [HELD, tag] },
      );
      const run = await workspace.run("bump");
      expect(run).toMatchObject({
        exit: 0,
        files: holding(after, chartYaml("owl", next, nextApp), tag),
      });
    },
  );
});
