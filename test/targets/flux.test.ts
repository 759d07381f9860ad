import { describe, expect, it } from "vitest";
import { fluxUses } from "../../src/targets/gitops/flux-resources.ts";
import { TARGET_KINDS } from "../../src/targets/kinds.ts";
import { bumpOwl, HELM, INDEX, NEW_DIGEST, OCI, OLD_DIGEST, treeOf } from "../support/gitops.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const flux = TARGET_KINDS.find(({ key }) => key === "flux");

const resource = (kind: string, metadata: string, spec: string): string =>
  `apiVersion: ${kind === "HelmRelease" ? "helm" : "source"}.toolkit.fluxcd.io/v1\nkind: ${kind}\nmetadata: { ${metadata} }\nspec:\n${spec.replace(/^/gm, "  ")}\n`;
const repository = (url = INDEX, metadata = "name: acme"): string =>
  resource("HelmRepository", metadata, `url: ${url}${url.startsWith("oci") ? "\ntype: oci" : ""}`);
const release = (
  version: string,
  ref = "kind: HelmRepository, name: acme",
  chart = "owl",
): string =>
  resource(
    "HelmRelease",
    `name: ${chart}`,
    `chart:\n  spec:\n    chart: ${chart}\n    sourceRef: { ${ref} }\n    version: ${version}`,
  );
const artifact = (ref: string, url = "oci://ghcr.io/acme/owl"): string =>
  resource("OCIRepository", "name: owl", `url: ${url}\nref:\n${ref.replace(/^/gm, "  ")}`);
const referring = (kind: string): string =>
  resource(
    "HelmRelease",
    "name: owl",
    `chartRef: { kind: ${kind}, name: owl }\nvalues: { replicas: 2 }`,
  );
const SOURCE = { "sources/acme.yaml": repository() };
const OTHER = "https://other.example.com";
const IN_FLUX = "kind: HelmRepository, name: acme, namespace: flux";
const POLICY = '# {"$imagepolicy": "flux:owl:tag"}';
const SOPS = "sops:\n  mac: ENC[AES256_GCM,data:x]\n";

describe("a HelmRelease's version", () => {
  it.each([
    ["1.2.3", "2.10.0"],
    ["'v1.2.3' # pinned", "'v2.10.0' # pinned"],
    ["&v 1.2.3\n    note: *v", "&v 2.10.0\n    note: *v"],
    ["2.9", '"2.10"'],
    ["1.2.*", "2.10.*"],
    ["1.x", "2.x"],
    ["~1.2.3", "~2.10.0"],
    ['"^1.2"', '"^2.10"'],
  ])("goes from %j to %j", async (old, next) => {
    const run = await bumpOwl("flux", { ...SOURCE, "owl.yaml": release(old) });
    expect(run.changed).toStrictEqual({ "owl.yaml": release(next) });
  });

  it.each(["2.x", "^2.1.0", '">=1.0.0"', '"*"', "$" + "{OWL}", `1.2.3 ${POLICY}`])(
    "stays %s while its neighbour moves",
    async (version) => {
      const files = { ...SOURCE, "a.yaml": release(version), "b.yaml": release("2.1.0") };
      const run = await bumpOwl("flux", files);
      expect(run.changed).toStrictEqual({ "b.yaml": release("2.10.0") });
    },
  );

  it.each([
    ['">=1.0.0 <2.0.0"', /owl.yaml:9: the range >=1.0.0 <2.0.0 excludes 2.10.0/],
    ["main", /neither a version nor a range/],
    ["[1.2.3]", /a map or list/],
    ['"*"', /always takes the newest/],
    [">=1.0.0", /not valid YAML.*needs quotes/],
  ])("is refused as %s", async (version, cause) => {
    expectRefusal(await bumpOwl("flux", { ...SOURCE, "owl.yaml": release(version) }), cause);
  });

  it("is all that changes among documents, comments, blocks, CRLF and a BOM", async () => {
    const file = (version: string): string =>
      `\uFEFF# 1.2.3\n${repository(`${INDEX}/`)}---\n${release("1.2.3", undefined, "bat")}---\n${release(version)}  values:\n    note: |\n      1.2.3  \n    tag: 1.2.3`.replaceAll(
        "\n",
        "\r\n",
      );
    const run = await bumpOwl("flux", { "all.yml": file("1.2.3") });
    expect(run.changed).toStrictEqual({ "all.yml": file("2.10.0") });
  });

  it("moves in a Kustomize patch that names no chart", async () => {
    const patch = (version: string): string =>
      resource("HelmRelease", "name: owl", `chart: { spec: { version: ${version} } }`);
    const files = { ...SOURCE, "base/owl.yaml": release("1.0.0"), "prod/owl.yaml": patch("1.2.3") };
    const run = await bumpOwl("flux", files, { glob: "prod" });
    expect(run.changed).toStrictEqual({ "prod/owl.yaml": patch("2.10.0") });
  });

  it("keeps its + where the HelmRepository is a registry", async () => {
    const files = {
      "s.yaml": repository("oci://ghcr.io/acme/"),
      "owl.yaml": release("7.0.0+up2.9.0"),
    };
    const run = await bumpOwl("flux", files, { origin: OCI, tag: "7.0.0_up2.10.0" });
    expect(run.changed).toStrictEqual({ "owl.yaml": release("7.0.0+up2.10.0") });
  });

  it("is left in a SOPS file, with the command to run", async () => {
    const run = await bumpOwl("flux", { ...SOURCE, "owl.yaml": release("1.2.3") + SOPS });
    expect([run.exit, run.changed]).toStrictEqual([3, {}]);
    expect(run.json.findings[0]?.message).toContain(
      `'["spec"]["chart"]["spec"]["version"]' '"2.10.0"'`,
    );
  });
});

describe("a sourceRef", () => {
  const named = (namespace: string, url: string): string =>
    repository(url, `name: acme, namespace: ${namespace}`);

  it.each([
    ["its namespace", { "a/s.yaml": named("flux", INDEX), "b/s.yaml": named("dev", OTHER) }],
    ["one whose namespace Kustomize sets", { ...SOURCE, "b/s.yaml": named("dev", OTHER) }],
    [
      "copies that agree",
      { "a/s.yaml": named("flux", INDEX), "b/s.yaml": named("flux", `${INDEX}/`) },
    ],
    ["its own folder", { "apps/s.yaml": named("flux", INDEX), "b/s.yaml": named("flux", OTHER) }],
  ])("is resolved by %s, outside the glob too", async (_how, sources) => {
    const files = { ...sources, "apps/owl.yaml": release("1.2.3", IN_FLUX) };
    const run = await bumpOwl("flux", files, { glob: "apps/owl.yaml" });
    expect(run.changed).toStrictEqual({ "apps/owl.yaml": release("2.10.0", IN_FLUX) });
  });

  it.each([
    [
      { "a/s.yaml": named("flux", INDEX), "b/s.yaml": named("flux", OTHER) },
      /a\/s.yaml:1 or the one in b\/s.yaml:1/,
    ],
    [{ "a/s.yaml": named("dev", INDEX) }, /no file defines the HelmRepository flux\/acme/],
    [{ "a/s.yaml": `${repository()}\t- x` }, /unless a\/s.yaml does, which cannot be read/],
    [{ "a/s.yaml": repository("$" + "{CHARTS}") }, /URL is missing or computed/],
    [{ "a/s.yaml": repository(OTHER) }, /No HelmRelease.*owl.yaml uses https:\/\/other/],
  ])("is refused where it cannot be told: %#", async (sources, cause) => {
    expectRefusal(
      await bumpOwl("flux", { ...sources, "owl.yaml": release("1.2.3", IN_FLUX) }),
      cause,
    );
  });

  it("does not matter for other charts, charts in git, or broken files that name neither", async () => {
    const run = await bumpOwl("flux", {
      ...SOURCE,
      "bat.yaml": release("1.2.3", "kind: HelmRepository, name: gone", "bat"),
      "broken.yaml": release("[", undefined, "cat"),
      "git.yaml": release("1.2.3", "kind: GitRepository, name: acme"),
      "owl.yaml": release("1.2.3"),
    });
    expect(run.changed).toStrictEqual({ "owl.yaml": release("2.10.0") });
  });
});

describe("an OCIRepository", () => {
  it.each([
    ["tag: 1.2.3", "tag: 2.10.0"],
    [`tag: 1.2.3\ndigest: ${OLD_DIGEST}`, `tag: 2.10.0\ndigest: ${NEW_DIGEST}`],
    [`tag: "1.2.3@${OLD_DIGEST}"`, `tag: "2.10.0@${NEW_DIGEST}"`],
    [`digest: ${OLD_DIGEST} # 1.2.3`, `digest: ${NEW_DIGEST} # 2.10.0`],
    ["semver: 1.2.x\ntag: 1.0.0", "semver: 2.10.x\ntag: 1.0.0"],
    [`semver: 2.x\ndigest: ${OLD_DIGEST}`, `semver: 2.x\ndigest: ${NEW_DIGEST}`],
  ])("goes from %j to %j", async (old, next) => {
    const run = await bumpOwl("flux", { "s.yaml": artifact(old) }, { origin: OCI });
    expect(run.changed).toStrictEqual({ "s.yaml": artifact(next) });
  });

  it.each([
    "tag: stable",
    `tag: latest\ndigest: ${OLD_DIGEST}`,
    `tag: 1.2.3\ndigest: ${OLD_DIGEST} ${POLICY}`,
    "semver: 1.x\nsemverFilter: .*-rc.*",
  ])("stays %j", async (ref) => {
    const files = { "a.yaml": artifact(ref), "b.yaml": artifact("tag: 1.2.3") };
    expect(Object.keys((await bumpOwl("flux", files, { origin: OCI })).changed)).toEqual([
      "b.yaml",
    ]);
  });

  it("writes _ for +, and takes a port for no tag", async () => {
    const at = (tag: string): string => artifact(`tag: ${tag}`, "oci://registry.test:5000/owl");
    const options = { origin: { oci: "registry.test:5000/owl" }, tag: "7.0.0_up2.10.0" };
    const run = await bumpOwl("flux", { "s.yaml": at("6.0.0") }, options);
    expect(run.changed).toStrictEqual({ "s.yaml": at("7.0.0_up2.10.0") });
  });

  it("moves neither tag nor digest with no digest to be had", async () => {
    const files = { "s.yaml": artifact(`tag: 1.2.3\ndigest: ${OLD_DIGEST}`) };
    expectRefusal(await bumpOwl("flux", files, { origin: OCI, hasDigest: false }), /no digest/);
  });
});

describe("a chartRef", () => {
  const chart = (version: string): string =>
    resource(
      "HelmChart",
      "name: owl",
      `chart: owl\nversion: ${version}\nsourceRef: { kind: HelmRepository, name: acme }`,
    );

  it.each([
    ["OCIRepository", OCI, (version: string) => artifact(`tag: ${version}`)],
    ["HelmChart", HELM, chart],
  ])("moves the %s that it names", async (kind, origin, at) => {
    const files = { ...SOURCE, "apps/owl.yaml": referring(kind), "s.yaml": at("1.2.3") };
    for (const glob of ["apps", "."]) {
      const run = await bumpOwl("flux", files, { origin, glob });
      expect(run.changed).toStrictEqual({ "s.yaml": at("2.10.0") });
    }
  });

  it("that could mean two objects is refused, unless the target has both", async () => {
    const [one, two] = [artifact("tag: 1.0.0"), artifact("tag: 1.2.3")];
    const files = { "apps/owl.yaml": referring("OCIRepository"), "a/s.yaml": one, "b/s.yaml": two };
    expectRefusal(await bumpOwl("flux", files, { origin: OCI, glob: "apps" }), /could be the one/);
    const run = await bumpOwl("flux", files, { origin: OCI });
    expect(Object.keys(run.changed)).toEqual(["a/s.yaml", "b/s.yaml"]);
  });

  it("gives its release an origin and a version beside the values", async () => {
    const tree = treeOf({ "a.yaml": referring("OCIRepository"), "s.yaml": artifact("tag: 1.2.3") });
    const [use] = (await fluxUses(tree)).all;
    expect(use).toMatchObject({ file: "a.yaml", line: 1, origin: { repository: OCI.oci } });
    expect([use?.pin.version?.text, use?.values[0].map.textAt("replicas")]).toEqual(["1.2.3", "2"]);
  });
});

it("refuses an upstream that is no chart, and a file in UTF-16", async () => {
  const files = { ...SOURCE, "owl.yaml": Buffer.from(`\uFEFF${release("1.2.3")}`, "utf16le") };
  expectRefusal(await bumpOwl("flux", files, { origin: {} }), /follows a chart/);
  expectRefusal(await bumpOwl("flux", files), /owl.yaml: is not UTF-8/);
});

it("moves many charts of one file in one bump, and lists the tree once for them all", async () => {
  const names = ["a", "b", "c"];
  const all = (version: string): string =>
    names.map((name) => release(version, undefined, name)).join("---\n");
  const upstreams = names.map((chart) => [chart, { helm: INDEX, chart, updates: [{ flux: "." }] }]);
  const files = { ...SOURCE, "all.yaml": all("1.0.0"), ...config(Object.fromEntries(upstreams)) };
  const releases = Object.fromEntries(names.map((name) => [name, ["1.1.0"]]));
  expect((await new Workspace(files, releases).run("bump")).changed).toEqual({
    "all.yaml": all("1.1.0"),
  });
  const tree = treeOf(files);
  expect(await fluxUses(tree)).toBe(await fluxUses(tree));
});

describe("discovery", () => {
  const origin = { kind: "helm", repository: INDEX, chart: "owl" };
  const both = {
    ...SOURCE,
    "apps/a/owl.yaml": release("1.0.0"),
    "apps/b/owl.yaml": release("1.x"),
  };

  it("names the folder that a chart's releases share, and passes over a broken file", async () => {
    expect(await flux.discover?.(treeOf({ ...both, "x.yaml": release("[") }))).toMatchObject([
      { name: "owl", origin, update: { flux: "apps" }, file: "apps/a/owl.yaml", held: "1.0.0" },
      { name: "owl", origin, update: { flux: "apps" }, file: "apps/b/owl.yaml", held: "1.x" },
    ]);
  });

  it.each([
    [release("1.0.0", "kind: HelmRepository, name: gone"), "skipReason", "no file defines"],
    [release(`1.0.0 ${POLICY}`), "ignoreReason", "image automation"],
    [release("1.0.0") + SOPS, "skipReason", "SOPS"],
    [release('">=1.0.0 <2.0.0"'), "ignoreReason", "whatever the range"],
    [release('"*"'), "ignoreReason", "newest"],
  ])("names files one by one beside one that is skipped: %#", async (text, field, reason) => {
    expect(await flux.discover?.(treeOf({ ...both, "apps/c.yaml": text }))).toMatchObject([
      { origin, update: { flux: "apps/a/owl.yaml" } },
      { origin, update: { flux: "apps/b/owl.yaml" } },
      { file: "apps/c.yaml", [field]: expect.stringContaining(reason) },
    ]);
  });

  it("keeps a login out of the config", async () => {
    const files = { ...both, "sources/acme.yaml": repository("https://me:pw@charts.example.com/") };
    expect(await flux.discover?.(treeOf(files))).toMatchObject([{ origin }, { origin }]);
  });
});
