import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { readArchive } from "../../src/charts/archive.ts";
import { DiskTree } from "../../src/cli/disk-tree.ts";
import { Draft } from "../../src/model/draft.ts";
import { assemble } from "../../src/plan/assemble.ts";
import { choose } from "../../src/plan/choose.ts";
import { PlanContext } from "../../src/plan/context.ts";
import { planOnBranch } from "../../src/plan/on-branch.ts";
import { discoveringConfig, resolveRepository } from "../../src/plan/open.ts";
import { reviewUnits } from "../../src/review/repository/review.ts";
import { mirror } from "../../src/upstreams/mirror.ts";
import { referencesOf } from "../support/discovery.ts";
import {
  assetUrl,
  chartRelease,
  chartYaml,
  dependsOn,
  imageValues,
  localPackage,
  OWL,
  OWL_FILE,
  OWL_SOURCE,
  scripts,
  type Texts,
  under,
} from "../support/packages.ts";
import { needProgram } from "../support/programs.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const IMAGE = "ghcr.io/acme/owl";
const entry = (name: string, version: string) =>
  `  - apiVersion: v2\n    name: ${name}\n    urls:\n    - assets/${name}/${name}-${version}.tgz\n    version: ${version}\n`;
const INDEX = `apiVersion: v1\nentries:\n  owl:\n${entry("owl", "2.0.0")}${entry("owl", "0.4.0")}generated: "2020-01-01T00:00:00Z"\n`;
const CHART = {
  "Chart.yaml": chartYaml("owl", "0.4.0", "1.0.0"),
  "values.yaml": imageValues(IMAGE, "1.0.0"),
};
const RELEASED = {
  ...scripts("v0.5.5"),
  "index.yaml": INDEX,
  "assets/owl/owl-0.4.0.tgz": "released",
  ...under("charts/owl/0.4.0", CHART),
};
const crd = (kind: string) =>
  `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  group: acme.example\n  names: { kind: ${kind} }\n  versions: [{ name: v2 }, { name: v1 }]\n`;

const local = (files: Texts = {}) =>
  new Workspace(
    { ...RELEASED, ...localPackage("owl", "", CHART), ...files },
    { [`@oci/${IMAGE}`]: ["1.0.0", "1.0.1"] },
  );

function fetched(rest: string, chart: Texts, files: Texts = {}) {
  const releases = {
    "v1.0.0": chartRelease("1.0.0", chart),
    "v1.1.0": chartRelease("1.1.0", chart),
  };
  return new Workspace(
    { ...RELEASED, [OWL_FILE]: assetUrl("1.0.0") + rest, ...files },
    { [OWL_SOURCE]: releases },
  );
}

const builtIn = (changed: object) =>
  Object.keys(changed)
    .filter((path) => !path.startsWith("packages/"))
    .sort();

describe("what make charts writes", () => {
  it("is the archive, its folder and an index entry in version order, with a note for index.html", async () => {
    const workspace = local({ "index.html": "<html>" });
    const run = await workspace.json("bump");
    expect(builtIn(run.changed)).toEqual([
      "assets/owl/owl-0.4.1.tgz",
      "charts/owl/0.4.1/Chart.yaml",
      "charts/owl/0.4.1/values.yaml",
      "index.yaml",
    ]);
    const digest = createHash("sha256")
      .update(readFileSync(join(workspace.root, "assets/owl/owl-0.4.1.tgz")))
      .digest("hex");
    expect(parse(run.files["index.yaml"]).entries.owl[1]).toMatchObject({
      version: "0.4.1",
      appVersion: "1.0.1",
      digest,
    });
    expect(
      run.files["index.yaml"].replace(
        / {2}- apiVersion: v2\n {4}appVersion.*?version: 0.4.1\n/s,
        "",
      ),
    ).toBe(INDEX);
    expect([run.exit, run.json.findings]).toMatchObject([
      0,
      [{ rule: "script-needed", file: "index.html" }],
    ]);
  });

  it.each([
    ["apiVersion: v1\nentries: {}\n", ["owl"]],
    [
      `apiVersion: v1\nentries:\n  elk:\n${entry("elk", "1.0.0")}  yak:\n${entry("yak", "1.0.0")}`.replaceAll(
        "\n",
        "\r\n",
      ),
      ["elk", "owl", "yak"],
    ],
    [`entries:\n  elk:\n${entry("elk", "1.0.0").trimEnd()}`, ["elk", "owl"]],
  ])("finds a new chart's place in %j", async (index, names) => {
    const written = (await local({ "index.yaml": index }).run("bump")).files["index.yaml"];
    expect(Object.keys(parse(written).entries)).toEqual(names);
    expect(/(?<!\r)\n/.test(written)).toBe(!index.includes("\r"));
  });

  it.each([
    [
      "v0.5.5",
      "packageVersion: 04\n",
      "",
      "assets/owl/owl-1.1.1+up1.1.0.tgz",
      "charts/owl/1.1.1+up1.1.0",
    ],
    ["v0.5.5", "", "", "assets/owl/owl-1.1.0.tgz", "charts/owl/1.1.0"],
    [
      "v1.9.0",
      "version: 0.4.0\n",
      "omitBuildMetadataOnExport: true\n",
      "assets/owl/owl-0.4.1.tgz",
      "charts/owl/0.4.1",
    ],
    ["v0.1.0", "packageVersion: 04\n", "", "assets/owl/owl-1.1.000.tgz", "charts/owl/owl/1.1.000"],
  ])("under %s with %j and %j is %s", async (version, rest, configuration, archive, folder) => {
    const run = await fetched(
      rest,
      {},
      { ...scripts(version), "configuration.yaml": configuration },
    ).run("bump");
    expect(builtIn(run.changed)).toEqual([archive, `${folder}/Chart.yaml`, "index.yaml"]);
  });

  it.for(["helm3", "helm4"] as const)(
    "has the files that %s packs, with a subchart inside",
    async (program, context) => {
      const own = {
        ".helmignore": "*.md\n",
        "NOTES.md": "Left out\n",
        "templates/map.yaml": "\uFEFFapiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: fox\n",
        "Chart.yaml": `# Ours\nname: fox\nversion: 3.0.0\napiVersion: v2\ndescription: |\n  Two\n  lines\ndependencies:\n- { name: owl, repository: "file://./charts/owl", version: 0.4.0 }\n`,
      };
      const workspace = local({
        ...localPackage("owl", "doNotRelease: true\n", CHART),
        ...localPackage("fox", "", own),
        ...dependsOn("fox", "owl"),
      });
      const { files, changed } = await workspace.run("bump");
      expect(builtIn(changed).filter((path) => path.startsWith("assets"))).toEqual([
        "assets/fox/fox-3.0.1.tgz",
      ]);
      const prepared = (name: string, paths: Texts) =>
        Object.fromEntries(
          Object.keys(paths).map((path) => [path, files[`packages/${name}/charts/${path}`]]),
        );
      const { root } = new Workspace({
        ...under("fox", prepared("fox", own)),
        ...under("fox/charts/owl", prepared("owl", CHART)),
      });
      const helm = await needProgram(context, program);
      execFileSync(helm, ["package", "fox"], { cwd: root });
      const texts = async (path: string) =>
        Object.fromEntries(
          [...(await readArchive(readFileSync(path), path))].map(([name, { bytes }]) => [
            name,
            `${bytes}`,
          ]),
        );
      const ours = join(workspace.root, "assets/fox/fox-3.0.1.tgz");
      expect(await texts(ours)).toEqual(await texts(join(root, "fox-3.0.1.tgz")));
      expect(`${execFileSync(helm, ["template", ours])}`).toContain("name: fox");
    },
  );

  it("moves the CRDs to their own chart, and checks for them in the released words", async () => {
    const check = (...kinds: string[]) =>
      `# Start\n${kinds.map((kind) => `# {{- set $found "acme.example/v2/${kind}" false -}}\n`).join("")}# End`;
    const rest =
      "additionalCharts:\n- workingDir: charts-crd\n  crdOptions:\n    templateDirectory: crd\n    crdDirectory: templates\n    addCRDValidationToMainChart: true\n";
    const chart = { "crds/b.yaml": crd("Barn"), "crds/a.yaml": `${crd("Nest")}---\n${crd("Egg")}` };
    const template = { [`${OWL}/templates/crd/Chart.yaml`]: chartYaml("owl-crd", "1.0.0") };
    expectRefusal(
      await fetched(rest, chart, template).run("bump"),
      "run `make charts` for this package once",
    );
    const run = await fetched(rest, chart, {
      ...template,
      "charts/owl/0.4.0/templates/validate-install-crd.yaml": check("Old"),
    }).run("bump");
    expect(
      Object.fromEntries(
        Object.entries(run.changed).filter(([path]) => path.startsWith("charts/")),
      ),
    ).toEqual({
      "charts/owl/1.1.0/Chart.yaml": chartYaml("owl", "1.1.0"),
      "charts/owl/1.1.0/templates/validate-install-crd.yaml": check("Nest", "Egg", "Barn"),
      "charts/owl-crd/1.1.0/Chart.yaml": chartYaml("owl-crd", "1.1.0"),
      "charts/owl-crd/1.1.0/templates/a.yaml": chart["crds/a.yaml"],
      "charts/owl-crd/1.1.0/templates/b.yaml": chart["crds/b.yaml"],
    });
  });

  it.each([
    [{ "assets/owl/owl-0.4.1.tgz": "released" }, "owl 0.4.1 is released already"],
    [dependsOn("owl", "owl"), "contains this package in turn"],
    [dependsOn("owl", "elk"), "packages/elk is no package"],
    [{ [`${OWL}/charts/Chart.yaml`]: chartYaml("../owl", "0.4.0") }, "plain name"],
    [{ "index.yaml": "apiVersion: v1\n" }, "is not an index"],
  ])("is refused with %j", async (files, cause) => {
    expectRefusal(await local(files).run("bump"), cause);
  });

  it.each([
    ["v0.5.5", "08", "09", "owl-0.4.9"],
    ["v0.5.5", "09", "10", "owl-0.4.10"],
    ["v0.1.0", "08", "09", "owl-0.4.009"],
  ])(
    "under %s counts from %s to %s in files saved with CRLF, and only once",
    async (version, from, to, name) => {
      const crlf = (text: string) => text.replaceAll("\n", "\r\n");
      const own = (count: string) => crlf(`\uFEFFurl: local\npackageVersion: ${count} # count\n`);
      const workspace = local({
        "scripts/version": crlf(`CHARTS_BUILD_SCRIPT_VERSION=${version}\n`),
        [OWL_FILE]: own(from),
        [`${OWL}/charts/values.yaml`]: crlf(CHART["values.yaml"]),
        "index.yaml": crlf(INDEX),
      });
      const { changed } = await workspace.run("bump");
      expect(changed[OWL_FILE]).toBe(own(to));
      expect(changed["index.yaml"]).toContain(`assets/owl/${name}.tgz\r\n`);
      expect(changed["index.yaml"]).not.toMatch(/[^\r]\n/);
      const again = await workspace.run("bump");
      expect([again.exit, again.changed]).toEqual([0, {}]);
    },
  );

  it("has the new chart's version in a +up that package.yaml spells out", async () => {
    const omitting = { "configuration.yaml": "omitBuildMetadataOnExport: true\n" };
    const { changed } = await fetched("version: 304.0.0+up1.0.0\n", {}, omitting).run("bump");
    expect(changed[OWL_FILE]).toBe(`${assetUrl("1.1.0")}version: 304.0.1+up1.1.0\n`);
    expect(Object.keys(changed)).toContain("assets/owl/owl-304.0.1+up1.1.0.tgz");
  });

  it("leaves out a released CRD chart that would be the same, and refuses one that would not", async () => {
    const workspace = local({
      [OWL_FILE]:
        "url: local\nadditionalCharts:\n- workingDir: charts-crd\n  crdOptions: { templateDirectory: crd, crdDirectory: templates }\n",
      [`${OWL}/templates/crd/Chart.yaml`]: chartYaml("owl-crd", "7.0.0"),
      [`${OWL}/charts/crds/owl.yaml`]: crd("Owl"),
    });
    expect(builtIn((await workspace.run("bump")).changed)).toContain(
      "assets/owl-crd/owl-crd-7.0.0.tgz",
    );
    workspace.publish({ [`@oci/${IMAGE}`]: ["1.0.2"] });
    const archives = builtIn((await workspace.run("bump")).changed).filter((path) =>
      path.endsWith(".tgz"),
    );
    expect(archives).toEqual(["assets/owl/owl-0.4.2.tgz"]);
    workspace.publish({ [`@oci/${IMAGE}`]: ["1.0.3"] });
    workspace.write({ [`${OWL}/charts/crds/owl.yaml`]: crd("Fox") });
    expectRefusal(await workspace.run("bump"), "owl-crd 7.0.0 is released already");
  });

  it("goes on for other packages where one's version is taken", async () => {
    const fox = {
      "Chart.yaml": chartYaml("fox", "3.0.0"),
      "values.yaml": imageValues("ghcr.io/acme/fox", "1.0.0"),
    };
    const workspace = local({
      "assets/owl/owl-0.4.1.tgz": "released",
      ...localPackage("fox", "", fox),
    });
    workspace.publish({ "@oci/ghcr.io/acme/fox": ["1.0.0", "1.0.1"] });
    const { changed, stdout, stderr } = await workspace.run("bump");
    expect(stdout + stderr).toContain("owl 0.4.1 is released already");
    expect(Object.keys(changed).filter((path) => path.includes("owl"))).toEqual([]);
    expect(Object.keys(changed)).toContain("assets/fox/fox-3.0.1.tgz");
  });

  it("is left to the script where `ignore` hides it", async () => {
    const run = await local({
      ".github/chartwright.yml": "discover: true\nignore: [charts/**]\n",
    }).json("bump");
    expect([builtIn(run.changed), run.json.findings]).toMatchObject([
      [],
      [{ rule: "script-needed" }],
    ]);
  });
});

describe("a pull request that holds a build", () => {
  async function planned() {
    const workspace = local();
    workspace.publish({ [`@oci/${IMAGE}`]: ["1.1.0"] });
    const [tree, client] = [new DiskTree(workspace.root), mirror(workspace.mirror)];
    const { context } = await resolveRepository(tree, discoveringConfig(), client);
    const choices = await choose(context, []);
    const plan = await assemble(context, choices, {
      time: { now: new Date("2026-01-01T10:00:00.500Z") },
    });
    const branch = new Draft(tree);
    for (const { path, after } of plan.changes) await branch.put(path, after);
    return {
      context,
      choices,
      plan,
      branch,
      onBranch: new PlanContext(branch, context.config, client),
    };
  }

  it("is planned again to the same bytes, at any time", async () => {
    const { context, choices, plan, branch, onBranch } = await planned();
    const now = new Date("2026-02-02");
    expect(`${(await branch.read("index.yaml"))?.bytes}`).toContain(
      'created: "2026-01-01T10:00:00.5Z"',
    );
    expect((await assemble(context, choices, { time: { now, proposed: branch } })).changes).toEqual(
      plan.changes,
    );
    expect((await planOnBranch(context, onBranch, choices, { time: { now } })).changes).toEqual([]);
  });

  it("loses that build when the version changes again", async () => {
    const { context, choices, onBranch } = await planned();
    const { changes } = await planOnBranch(context, onBranch, choices, {
      time: { now: new Date() },
      level: "minor",
    });
    const archives = changes.filter(({ path }) => path.startsWith("assets/"));
    expect(archives.map(({ path, after }) => [path, !!after])).toEqual([
      ["assets/owl/owl-0.4.1.tgz", false],
      ["assets/owl/owl-0.5.0.tgz", true],
    ]);
    const index = parse(`${changes.find(({ path }) => path === "index.yaml")?.after?.bytes}`);
    expect(index.entries.owl.map(({ version }) => version)).toEqual(["2.0.0", "0.5.0", "0.4.0"]);
  });

  it("is reviewed as its package's chart alone", async () => {
    const { context, plan, branch } = await planned();
    const units = await reviewUnits({
      base: context,
      after: branch,
      paths: plan.changes.map(({ path }) => path),
    });
    expect(units.map(({ name }) => name)).toEqual([`${OWL}/charts`]);
  });
});

describe("a released chart", () => {
  it("stays under a config that names it", async () => {
    const updates = [{ image: IMAGE }, { appVersion: "charts/owl/0.4.0" }];
    const run = await local(config({ owl: { oci: IMAGE, updates } }) as Texts).run("bump");
    expect(builtIn(run.changed).filter((path) => !path.includes("0.4.1"))).toEqual(["index.yaml"]);
  });

  it("is listed once, as ignored", async () => {
    const workspace = local({
      "charts/owl/0.4.0/charts/fox/Chart.yaml": chartYaml("fox", "1.0.0"),
    });
    const { all } = await referencesOf(workspace, "--offline");
    expect(all.filter(({ file }) => file.startsWith("charts/"))).toMatchObject([
      { file: "charts/owl/0.4.0/Chart.yaml", line: 4, held: "0.4.0", state: "ignored" },
    ]);
  });

  it("stays after `init`, and is not even parsed", async () => {
    const workspace = local({ "charts/owl/0.4.0/values.yaml": `${imageValues(IMAGE, "1.0.0")}[` });
    expect((await workspace.run("init")).changed[".github/chartwright.yml"]).not.toContain("0.4.0");
    const run = await workspace.run("bump");
    expect([run.exit, builtIn(run.changed).filter((path) => !path.includes("0.4.1"))]).toEqual([
      0,
      ["index.yaml"],
    ]);
  });
});
