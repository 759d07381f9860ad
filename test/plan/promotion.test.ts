import { execFileSync } from "node:child_process";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { discovering } from "../support/discovering.ts";
import { chartArchive } from "../support/helm-repository.ts";
import { assetUrl, chartRelease, chartYaml, scripts } from "../support/packages.ts";
import { CONFIG, config, type Files, Workspace } from "../support/workspace.ts";

const DAY = 86_400_000;
const OWL = "ghcr.io/acme/owl";
const [A, B, C] = ["a", "b", "c"].map((digit) => `sha256:${digit.repeat(64)}`);
const TAGS = ["1.0.0", "1.1.0", "1.2.0"];
const MIRROR = { [`@oci/${OWL}`]: TAGS };
const pod = (tag: string, name = "app") =>
  `apiVersion: v1\nkind: Pod\nmetadata:\n  name: ${name}\nspec:\n  containers:\n    - name: app\n      image: ${OWL}:${tag}\n`;
const after = (later: string, earlier: string, wait?: string) => ({
  match: { paths: `${later}/**` },
  after: { paths: `${earlier}/**`, for: wait },
});
const RULES = [after("prod", "staging", "2d")];
const rulesOf = ({ json }) => json.findings.map(({ rule }) => rule);

/** A workspace that is a git checkout. */
function checkout(files: Files, releases: object = MIRROR) {
  const workspace = new Workspace({}, releases);
  const git = (args: string, daysAgo = 0) =>
    execFileSync(
      "git",
      ["-c", "user.name=A", "-c", "user.email=a@example.org", ...args.split(" ")],
      {
        cwd: workspace.root,
        stdio: "pipe",
        env: {
          PATH: process.env.PATH,
          GIT_COMMITTER_DATE: new Date(Date.now() - daysAgo * DAY).toISOString(),
        },
      },
    );
  const commit = (daysAgo: number, edits: Files) => {
    workspace.write(edits);
    git("add -A");
    git("commit -m Change", daysAgo);
  };
  git("init -b main");
  commit(30, files);
  const dryRun = (...names: string[]) => workspace.json("bump", "--dry-run", ...names);
  const moves = async () =>
    (await dryRun()).json.moves.map(({ upstream, to }) => `${upstream} ${to}`);
  return Object.assign(workspace, { git, commit, dryRun, moves });
}

const image = (within?: string) => ({ oci: OWL, updates: [{ image: OWL, in: within }] });

test.each([
  ["discovered", discovering({ rules: RULES })],
  ["one written upstream", config({ owl: image() }, { rules: RULES })],
  [
    "a written upstream for each",
    config({ a: image("staging"), b: image("prod") }, { rules: RULES }),
  ],
  ["its own key", config({ a: image("staging"), b: { ...image("prod"), after: RULES[0].after } })],
])(
  "production takes what staging has held for long enough, with its digest: %s",
  async (_, files) => {
    const images = { [OWL]: C };
    const w = checkout(
      { ...files, "staging/a.yaml": pod(`1.0.0@${A}`), "prod/a.yaml": pod(`1.0.0@${A}`) },
      { [`@oci/${OWL}`]: Object.fromEntries(TAGS.map((tag) => [tag, { images }])) },
    );
    w.commit(3, { "staging/a.yaml": pod(`1.1.0@${B}`) });
    w.commit(1, { "staging/a.yaml": pod(`1.1.0@${B}`, "renamed") });
    expect(rulesOf(await w.json("check"))).toEqual([]);
    expect((await w.run("bump")).changed).toEqual({
      "staging/a.yaml": pod(`1.2.0@${C}`, "renamed"),
      "prod/a.yaml": pod(`1.1.0@${B}`),
    });
    const again = await w.json("bump");
    expect(again.changed).toEqual({});
    expect(again.stdout).toContain("is not committed");
  },
);

test("a chain moves one step at a time, and `outdated` shows what waits for what", async () => {
  const w = checkout({
    ...discovering({ rules: [...RULES, after("staging", "dev")] }),
    "dev/a.yaml": pod("1.2.0"),
    "staging/a.yaml": pod("1.0.0"),
    "prod/a.yaml": pod("1.0.0"),
  });
  w.commit(1, { "staging/a.yaml": pod("1.1.0") });
  const planned = await w.dryRun();
  expect(planned.json.moves).toMatchObject([{ upstream: "owl-staging", to: "1.2.0" }]);
  expect(rulesOf(planned)).toEqual(["promotion-waits"]);
  const { environments, references } = (await w.json("outdated")).json;
  expect(environments).toMatchObject([
    { source: `oci:${OWL}`, upstream: "owl", paths: ["dev/**"], held: ["1.2.0"] },
    { paths: ["staging/**"], held: ["1.1.0"], after: ["dev/**"], state: "due", next: "1.2.0" },
    { paths: ["prod/**"], held: ["1.0.0"], after: ["staging/**"], state: "waiting", next: "1.1.0" },
  ]);
  expect(Date.parse(environments[2].until) - Date.parse(environments[2].since)).toBe(2 * DAY);
  expect(references.map(({ state }) => state)).toEqual(["current", "behind", "behind"]);
  expect((await w.run("outdated")).stdout).toMatch(
    /prod\/\*\* +1\.0\.0 +1\.1\.0 waits in staging\/\*\* until 2/,
  );

  // A tag for the whole leaves later environments alone; one for such a part is obeyed, and flagged.
  expect((await w.dryRun("owl@1.2.0")).json.moves).toEqual([]);
  const forced = await w.dryRun("owl-prod@1.2.0");
  expect([forced.json.moves.length, rulesOf(forced)]).toEqual([1, ["promotion-skipped"]]);
});

test("the wait starts at the merge, and again after a break; a shallow clone says what it lacks", async () => {
  const w = checkout({
    ...discovering({ rules: RULES }),
    "staging/a.yaml": pod("1.0.0"),
    "prod/a.yaml": pod("1.0.0"),
  });
  w.git("switch -c side");
  w.commit(20, { "staging/a.yaml": pod("1.2.0") });
  w.git("switch main");
  w.git("merge --no-ff side -m Merge", 1);
  expect(await w.moves()).toEqual([]);
  w.git("commit --amend --no-edit", 10);
  expect(await w.moves()).toEqual(["owl-prod 1.2.0"]);
  w.commit(1.5, { "staging/a.yaml": pod("1.0.0") });
  expect(await w.moves()).toEqual(["owl 1.2.0"]);
  w.commit(1, { "staging/a.yaml": pod("1.2.0") });
  expect(await w.moves()).toEqual([]);

  w.git("reset --hard HEAD~2");
  w.commit(1, { "README.md": "" });
  w.git(`clone --depth=1 file://${w.root} ../shallow`);
  renameSync(w.root, join(w.folder, "whole"));
  renameSync(join(w.folder, "shallow"), w.root);
  const cut = await w.dryRun();
  expect(cut.json.moves).toEqual([]);
  expect(cut.stdout).toContain("git fetch --unshallow");
  w.git(`fetch --deepen=1 file://${w.folder}/whole`);
  expect(await w.moves()).toEqual(["owl-prod 1.2.0"]);
});

test("a tag that was pushed again reaches production only through staging", async () => {
  const w = checkout(
    {
      ...discovering({ rules: RULES }),
      "staging/a.yaml": pod(`1.0.0@${A}`),
      "prod/a.yaml": pod(`1.0.0@${A}`),
    },
    { [`@oci/${OWL}`]: { "1.0.0": { images: { [OWL]: C } } } },
  );
  w.commit(1, { "staging/a.yaml": pod(`1.0.0@${B}`) });
  expect(await w.moves()).toEqual(["owl 1.0.0"]);
  expect((await w.run("outdated")).stdout).toContain("its new digest waits");
  w.git("commit --amend --no-edit", 3);
  expect((await w.run("bump")).changed["prod/a.yaml"]).toBe(pod(`1.0.0@${B}`));
});

test("with no git, a wait cannot be judged, and a promotion without one says what it went by", async () => {
  const files = { "staging/a.yaml": pod("1.1.0"), "prod/a.yaml": pod("1.0.0") };
  const bump = (rules) =>
    new Workspace({ ...files, ...discovering({ rules }) }, MIRROR).json("bump");
  const [waiting, atOnce] = [await bump(RULES), await bump([after("prod", "staging")])];
  expect(waiting.changed).toEqual({ "staging/a.yaml": pod("1.2.0") });
  expect(atOnce.changed).toEqual({ "staging/a.yaml": pod("1.2.0"), "prod/a.yaml": pod("1.1.0") });
  expect([waiting, atOnce].map(({ json }) => json.findings)).toMatchObject([
    [{ rule: "history-missing", severity: "warning", message: /no git checkout/ }],
    [{ rule: "history-missing", severity: "note" }],
  ]);
});

const PLAIN = [after("prod", "staging")];

test.each([
  ["after-circle", [...PLAIN, after("staging", "prod")], {}],
  [
    "after-circle",
    [{ after: { paths: "staging" } }, { match: { paths: "prod" }, enabled: false }],
    {},
  ],
  ["after-unmatched", [after("prod", "stage")], {}],
  ["after-disagrees", PLAIN, { "staging/b.yaml": pod("1.2.0") }],
  ["after-disagrees", PLAIN, { "staging/b.yaml": pod("2.0.0") }],
  [
    "after-disagrees",
    PLAIN,
    { "staging/a.yaml": pod(`1.1.0@${B}`), "prod/a.yaml": pod(`1.0@${A}`) },
  ],
  [
    "after-disagrees",
    PLAIN,
    { "staging/a.yaml": pod(`1.1.0@${A}`), "staging/b.yaml": pod(`1.1.0@${B}`) },
  ],
])("%s is a warning, and nothing moves there (%#)", async (rule, rules, more) => {
  const files = { "staging/a.yaml": pod("1.1.0"), "prod/a.yaml": pod("1.0.0"), ...more };
  const run = await new Workspace({ ...files, ...discovering({ rules }) }, MIRROR).json("bump");
  expect(run.json.findings).toContainEqual(expect.objectContaining({ rule, severity: "warning" }));
  expect(run.changed["prod/a.yaml"]).toBeUndefined();
  if (rule === "after-circle") expect(run.changed).toEqual({});
});

const release = (version: string) =>
  `apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: { name: owl }\nspec:\n  source: { repoURL: "https://charts.example.com", chart: owl, targetRevision: ${version} }\n`;
const parent = (version: string) =>
  `apiVersion: v2\nname: site\nversion: 0.1.0\ndependencies:\n  - { name: owl, repository: "https://charts.example.com", version: ${version} }\n`;
const artifact = (tag: string, digest: string) =>
  `apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: { name: owl }\nspec:\n  url: oci://${OWL}\n  ref:\n    tag: ${tag}\n    digest: ${digest}\n`;
const overlay = (tag: string, digest: string) =>
  `images:\n  - name: ${OWL}\n    newTag: ${tag}\n    digest: ${digest}\n`;
const commented = (tag: string, digest: string) =>
  `# renovate: datasource=docker depName=${OWL}\nowl: ${tag}@${digest}\n`;
const split = (tag: string, digest: string) =>
  `image:\n  repository: ${OWL}\n  tag: ${tag}\n  digest: ${digest}\n`;

test.each([
  ["a.yaml", release],
  ["Chart.yaml", parent],
  ["a.yaml", artifact],
  ["kustomization.yaml", overlay],
  ["a.yaml", commented],
  ["values.yaml", split],
  ["Dockerfile", (tag, digest) => `FROM ${OWL}:${tag}@${digest}\n`],
])(
  "each kind of reference is promoted, also from paths that are turned off (%#)",
  async (file, text) => {
    const rules = [...PLAIN, { match: { paths: "staging" }, enabled: false }];
    const { changed } = await new Workspace(
      {
        ...discovering({ rules }),
        [`staging/${file}`]: text("1.1.0", B),
        [`prod/${file}`]: text("1.0.0", A),
      },
      { ...MIRROR, "@helm/charts.example.com/owl": TAGS },
    ).run("bump");
    expect(changed).toEqual({ [`prod/${file}`]: text("1.1.0", B).replace("0.1.0", "0.1.1") });
  },
);

const lock = (version: string) =>
  `dependencies:\n- { name: owl, repository: "https://charts.example.com", version: ${version} }\ndigest: ${A}\n`;
const crd = (version: string) =>
  `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: owls.acme.example\n  annotations:\n    release: ${version}\nspec:\n  group: acme.example\n  names: { kind: Owl, plural: owls }\n  scope: Cluster\n  versions: [{ name: v1, served: true, storage: true }]\n`;
const releases = (of: (version: string) => object, prefix = "") =>
  Object.fromEntries(TAGS.map((version) => [prefix + version, of(version)]));
const written = (updates: (folder: string) => object[]) =>
  config({ owl: { updates: ["staging", "prod"].flatMap(updates) } }, { rules: RULES });

test.each([
  [
    "a range's lock",
    discovering({ rules: RULES }),
    (at, version) => ({
      [`${at}/Chart.yaml`]: parent("^1.0.0"),
      [`${at}/Chart.lock`]: lock(version),
    }),
    "prod/Chart.lock",
  ],
  [
    "a range's archive",
    discovering({ rules: RULES }),
    (at, version) => ({
      [`${at}/Chart.yaml`]: parent("^1.0.0"),
      [`${at}/charts/owl-${version}.tgz`]: chartArchive("owl", version),
    }),
    "prod/charts/owl-1.1.0.tgz",
  ],
  [
    "a vendored chart",
    written((at) => [{ vendor: at, file: "chart" }]),
    (at, version) => ({ [`${at}/Chart.yaml`]: chartYaml("owl", version) }),
    "prod/Chart.yaml",
  ],
  [
    "CRDs",
    written((at) => [{ appVersion: at }, { crds: `${at}/crds`, file: "chart/crd.yaml" }]),
    (at, version) => ({
      [`${at}/Chart.yaml`]: chartYaml("owl", "0.1.0", version),
      [`${at}/crds/owl.yaml`]: crd(version),
    }),
    "prod/crds/owl.yaml",
  ],
  [
    "a package",
    { ...scripts("v0.5.5"), ...discovering({ rules: [after("*/prod", "*/staging", "2d")] }) },
    (at, version) => ({ [`packages/${at}/package.yaml`]: `${assetUrl(version)}version: 1.0.0\n` }),
    "packages/prod/package.yaml",
  ],
])("the wait of %s starts again after a break", async (_, files, holding, promoted) => {
  const w = checkout(
    { ...files, ...holding("staging", "1.1.0"), ...holding("prod", "1.0.0") },
    {
      "@helm/charts.example.com/owl": releases(chartRelease),
      "@github/acme/owl": releases(chartRelease, "v"),
      owl: releases((version) => chartRelease(version, { "crd.yaml": crd(version) })),
    },
  );
  for (const [daysAgo, from, to] of [
    [5, "1.1.0", "1.0.0"],
    [1, "1.0.0", "1.1.0"],
  ]) {
    w.git(`rm ${Object.keys(holding("staging", from)).join(" ")}`);
    w.commit(daysAgo, holding("staging", to));
  }
  expect(rulesOf(await w.dryRun())).toContain("promotion-waits");
  w.git("commit --amend --no-edit", 3);
  const { changed, stdout, stderr } = await w.run("bump");
  expect(changed[promoted] ?? "", stdout + stderr).toMatch(
    promoted.endsWith(".tgz") ? /./ : "1.1.0",
  );
});

test("a chart that comes from another repository now has a wait of its own", async () => {
  const source = (host: string) =>
    `apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: { name: acme }\nspec: { url: "https://${host}" }\n`;
  const use = (version: string) =>
    `apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: { name: owl }\nspec:\n  chart:\n    spec: { chart: owl, version: ${version}, sourceRef: { kind: HelmRepository, name: acme } }\n`;
  const w = checkout(
    {
      ...discovering({ rules: RULES }),
      "staging/source.yaml": source("fork.example.com"),
      "staging/owl.yaml": use("1.2.0"),
      "prod/source.yaml": source("charts.example.com"),
      "prod/owl.yaml": use("1.0.0"),
    },
    { "@helm/charts.example.com/owl": TAGS },
  );
  w.commit(1, { "staging/source.yaml": source("charts.example.com") });
  expect(await w.moves()).toEqual([]);
  w.git("commit --amend --no-edit", 3);
  w.commit(1, { "README.md": "" });
  expect(await w.moves()).toEqual(["owl-prod 1.2.0"]);
});

test("production follows what Flux moves, a rebuild's own counter, and each series its own", async () => {
  const flux = (tag: string) => `${pod(tag).trimEnd()} # {"$imagepolicy": "flux-system:owl"}\n`;
  const { changed } = await new Workspace(
    {
      ...discovering({ rules: PLAIN }),
      "staging/a.yaml": flux("1.1.0-r1"),
      "staging/b.yaml": flux("2.1.0-r1"),
      "prod/a.yaml": pod("1.1.0-r0"),
      "prod/b.yaml": pod("2.0.0-r1"),
    },
    { [`@oci/${OWL}`]: ["1.1.0-r0", "1.1.0-r1", "1.1.0-r2", "2.0.0-r1", "2.1.0-r1", "2.2.0-r0"] },
  ).run("bump");
  expect(changed).toEqual({ "prod/a.yaml": pod("1.1.0-r1"), "prod/b.yaml": pod("2.1.0-r1") });
});

test("a chart's values for production wait, while its application moves", async () => {
  const values = (tag: string) => `image:\n  repository: ${OWL}\n  tag: ${tag}\n`;
  const rules = [{ match: { paths: "**/values-prod.yaml" }, after: { paths: "**/values.yaml" } }];
  const w = new Workspace(
    {
      ...discovering({ rules }),
      "owl/Chart.yaml": "apiVersion: v2\nname: owl\nversion: 0.1.0\nappVersion: 1.0.0\n",
      "owl/values.yaml": values("1.0.0"),
      "owl/values-prod.yaml": values("1.0.0"),
    },
    MIRROR,
  );
  expect(Object.keys((await w.run("bump")).changed)).toEqual(["owl/Chart.yaml", "owl/values.yaml"]);
  expect((await w.run("bump")).changed["owl/values-prod.yaml"]).toBe(values("1.2.0"));
});

test.each([
  [`oci:${OWL}`, [OWL]],
  ["github:acme/owl", [OWL, `${OWL}-agent`]],
])(
  "an application of %s is promoted as a whole, and a newer staging starts the wait again",
  async (source, images) => {
    const chart = (folder: string, version: string) => ({
      [`${folder}/Chart.yaml`]: `apiVersion: v2\nname: owl\nversion: 0.1.0\nappVersion: ${version}\nsources: [https://github.com/acme/owl]\n`,
      [`${folder}/values.yaml`]: images
        .map((name, at) => `part${at}:\n  image:\n    repository: ${name}\n    tag: ${version}\n`)
        .join(""),
    });
    const w = checkout(
      { ...discovering({ rules: RULES }), ...chart("staging", "1.1.0"), ...chart("prod", "1.0.0") },
      { ...MIRROR, "@github/acme/owl": TAGS },
    );
    const { json } = await w.dryRun("owl-prod");
    expect([json.moves[0].to, json.files.map(({ path }) => path)]).toEqual([
      "1.1.0",
      ["prod/Chart.yaml", "prod/values.yaml"],
    ]);
    expect((await w.json("outdated")).json.environments[1].source).toBe(source);
    w.commit(1, chart("staging", "1.2.0"));
    expect(await w.moves()).toEqual([]);
  },
);

test("an `after` for some sizes of update lets the others through", async () => {
  const rules = [{ ...PLAIN[0], match: { paths: "prod", update: ["minor", "major"] } }];
  const { changed } = await new Workspace(
    { ...discovering({ rules }), "staging/a.yaml": pod("1.0.0"), "prod/a.yaml": pod("1.0.0") },
    { [`@oci/${OWL}`]: [...TAGS, "1.0.1"] },
  ).run("bump");
  expect(changed).toEqual({ "staging/a.yaml": pod("1.2.0"), "prod/a.yaml": pod("1.0.1") });
});

test("a pin is promoted with its pinner, which must be written for each environment", async () => {
  const pair = (owl: string, fox: string) => `owl: ${owl}\nfox: ${fox}\n`;
  const tied = (suffix: string, ...folders: string[]) => {
    const updates = (path: string) =>
      folders.map((folder) => ({ value: `${folder}/a.yaml`, path }));
    const pinnedBy = { upstream: `owl${suffix}`, file: "pin", match: "fox {{tag}}" };
    return {
      [`owl${suffix}`]: { github: "acme/owl", updates: updates("owl") },
      [`fox${suffix}`]: { github: "acme/fox", pinnedBy, updates: updates("fox") },
    };
  };
  const pins = Object.fromEntries(TAGS.map((tag) => [tag, { source: { pin: `fox ${tag}\n` } }]));
  const bump = (upstreams) =>
    new Workspace(
      {
        ...config(upstreams, { rules: PLAIN }),
        "staging/a.yaml": pair("1.1.0", "1.1.0"),
        "prod/a.yaml": pair("1.0.0", "1.0.0"),
      },
      { "@github/acme/owl": pins, "@github/acme/fox": TAGS },
    ).json("bump");
  expect((await bump({ ...tied("", "staging"), ...tied("-prod", "prod") })).changed).toEqual({
    "staging/a.yaml": pair("1.2.0", "1.2.0"),
    "prod/a.yaml": pair("1.1.0", "1.1.0"),
  });
  const whole = await bump(tied("", "staging", "prod"));
  expect(whole.changed).toEqual({});
  expect(whole.stdout).toContain("write one for each environment");
});

test.each([
  ['cron: "* 25 * * *"', /:4: rules\[0\]\.schedule\.cron: expected five cron fields.*hour: 25/],
  ['cron: "* * * * * *"', /:4: .*has 6 parts/],
  ['cron: "* * 30 2 *"', /:4: .*no day fits/],
  ['cron: "2030-01-01T00:00:00"', /:4: .*five cron fields/],
  ['cron: "* * * * *"\n      timezone: Europe/Bonn', /:5: .*a time zone's name/],
])("a schedule with %j is a mistake with its line", async (text, message) => {
  const w = new Workspace({ [CONFIG]: `rules:\n  - match: {}\n    schedule:\n      ${text}\n` });
  const { json } = await w.json("bump");
  expect(json.findings).toEqual([
    expect.objectContaining({ rule: "config-invalid", message: expect.stringMatching(message) }),
  ]);
});
