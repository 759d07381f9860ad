import { chmodSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { Header } from "tar/header";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { packArchive } from "../../src/charts/archive.ts";
import { config, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const ASSET = { updates: [{ vendor: "owl", asset: "owl-{{version}}.tgz" }] };
const HELM = { helm: "https://charts.example.com", chart: "owl", updates: [{ vendor: "owl" }] };
const NAMED = "chartwright/upstream-version";

const chart = (version: string, rest = "") =>
  `apiVersion: v2\nname: owl\nversion: ${version}\n${rest}`;
const under = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const defined = (files: Partial<Files>): Files =>
  Object.fromEntries(
    Object.entries(files).flatMap(([path, text]) => (text === undefined ? [] : [[path, text]])),
  );

function archive(files: Files, executable: string[] = []): Buffer {
  const entries = Object.entries(files).map(
    ([path, text]) =>
      [path, { bytes: Buffer.from(text), executable: executable.includes(path) }] as const,
  );
  return packArchive("owl", new Map(entries));
}

/** Our copy in `owl/`, and the upstream's chart by version, both as an archive and as source. */
function copy(ours: Files, releases: Record<string, Files>, upstream: object = ASSET, rest = {}) {
  const tags = Object.entries(releases).map(([version, own]) => {
    const files = { "Chart.yaml": chart(version), ...own };
    return [
      version,
      { assets: { [`owl-${version}.tgz`]: archive(files) }, source: under("deploy/owl", files) },
    ];
  });
  const files = under("owl", { "Chart.yaml": chart("1.0.0"), ...ours });
  return new Workspace(
    { ...config({ owl: upstream }, rest), ...files },
    { owl: Object.fromEntries(tags) },
  );
}

test.each([
  ["a release asset", ASSET],
  ["a folder of the source", { updates: [{ vendor: "owl", file: "deploy/owl" }] }],
  ["a Helm repository", HELM],
  ["a registry", { oci: "registry.example.com/owl", updates: [{ vendor: "owl" }] }],
])("a copy follows %s, takes its version, and does so once", async (_, upstream) => {
  const releases = {
    "1.0.0": { "values.yaml": "a: 1\nb: 1\n" },
    "1.2.0": { "values.yaml": "a: 1\nb: 2\n" },
  };
  const workspace = copy({ "values.yaml": "a: 9\nb: 1\n" }, releases, upstream);
  const run = await workspace.run("bump");
  expect(run.changed).toStrictEqual(
    under("owl", { "Chart.yaml": chart("1.2.0"), "values.yaml": "a: 9\nb: 2\n" }),
  );
  expect(run.stdout).toContain("kept local change: owl/values.yaml (changed, +1 -1)");
  expect(await workspace.run("bump")).toMatchObject({ exit: 0, stdout: "Nothing to change.\n" });
});

describe("one file", () => {
  const SOPS =
    "a: ENC[AES256_GCM,data:x]\nsops:\n  mac: ENC[AES256_GCM,data:y]\n  version: 3.9.0\n";
  const link = (tag: string, repository = "owl") =>
    `u: https://github.com/acme/${repository}/releases/${tag}/x\n`;
  const [NONE, DROPPED] = [undefined, "local-change-dropped"];
  // biome-ignore format: a table of base, ours, theirs, result and finding
  test.each([
    ["that the upstream adds", NONE, NONE, "a: 1\n", "a: 1\n", NONE],
    ["that the upstream removes", "a: 1\n", "a: 1\n", NONE, NONE, NONE],
    ["that the upstream removes, saved with CRLF and a BOM", "a: 1\n", "\uFEFFa: 1\r\n", NONE, NONE, NONE],
    ["that we changed and the upstream removes", "a: 1\n", "a: 2\n", NONE, NONE, DROPPED],
    ["of our own", NONE, "a: 1\n", NONE, "a: 1\n", NONE],
    ["that we removed", "a: 1\n", NONE, "a: 1\n", NONE, NONE],
    ["that we removed and the upstream changes", "a: 1\n", NONE, "a: 2\n", "a: 2\n", DROPPED],
    ["of ours that the upstream adopts", NONE, "a: 1\r\n", "a: 1\n", "a: 1\r\n", NONE],
    ["that both add", NONE, "a: 1\n", "a: 2\n", "a: 2\n", DROPPED],
    ["whose change the upstream adopts", "a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 2\nb: 2\n", "a: 2\nb: 2\n", NONE],
    ["saved with CRLF", "a: 1\nb: 1\n", "a: 2\r\nb: 1\r\n", "a: 1\nb: 2\n", "a: 2\r\nb: 2\r\n", NONE],
    ["that is binary", "\0a", "\0a", "\0b", "\0b", NONE],
    ["that is binary, and ours", "\0a", "\0c", "\0a", "\0c", NONE],
    ["that is binary, and changed by both", "\0a", "\0c", "\0b", "\0b", DROPPED],
    ["that we encrypted", "a: 1\n", SOPS, "a: 2\n", SOPS, "sops-encrypted"],
    ["with our link to the upstream", "a: 1\n", `a: 1\n${link("1.0.0")}`, "a: 2\n", `a: 2\n${link("1.1.0")}`, NONE],
    ["with our link to another project", NONE, link("1.0.0", "owl-ui"), NONE, link("1.0.0", "owl-ui"), NONE],
    ["with the upstream's own old link", link("1.0.0"), `${link("1.0.0")}a: 1\n`, link("1.0.0"), `${link("1.0.0")}a: 1\n`, NONE],
  ])("%s", async (_, base, ours, theirs, result, rule) => {
    const file = (text?: string) => defined({ "a.yaml": text });
    const run = await copy(file(ours), { "1.0.0": file(base), "1.1.0": file(theirs) }).json("bump");
    expect(run.files["owl/a.yaml"]).toBe(result);
    expect([run.exit, run.json.findings.map((found) => found.rule)]).toEqual(rule ? [3, [rule]] : [0, []]);
  });

  test.each(["\n", "\r\n"])("that is renamed takes our change along (%j)", async (eol) => {
    const text = (first: number) => `a: ${first}\nb: 1\nc: 1\nd: 1\n`;
    const releases = {
      "1.0.0": { "old.yaml": text(1) },
      "1.1.0": { "new.yaml": `${text(1)}e: 1\n` },
    };
    const run = await copy({ "old.yaml": text(2).replaceAll("\n", eol) }, releases).run("bump");
    expect(run.changed).toStrictEqual({
      "owl/Chart.yaml": chart("1.1.0"),
      "owl/old.yaml": undefined,
      "owl/new.yaml": `${text(2)}e: 1\n`.replaceAll("\n", eol),
    });
  });
});

test("a mode follows whichever side changed it", async () => {
  const old = { ours: "1\n", theirs: "1\n", plain: "1\n", binary: "\0a" };
  const workspace = copy({ ...old, binary: "\0b" }, { "1.0.0": old });
  const next = { ...old, "Chart.yaml": chart("1.1.0"), ours: "2\n", added: "" };
  workspace.publish({
    owl: { "1.1.0": { assets: { "owl-1.1.0.tgz": archive(next, ["theirs", "added", "binary"]) } } },
  });
  chmodSync(join(workspace.root, "owl/ours"), 0o755);
  const run = await workspace.run("bump");
  const runs = (name: string) => (statSync(join(workspace.root, "owl", name)).mode & 0o100) !== 0;
  expect(Object.keys(next).filter(runs)).toEqual(["ours", "theirs", "binary", "added"]);
  expect([run.exit, run.files["owl/binary"]]).toEqual([0, "\0b"]);
});

test("what `ignore` hides is neither added, changed nor removed", async () => {
  const old = { "ci/a": "1", "ci/b": "1" };
  const releases = { "1.0.0": old, "1.1.0": { "ci/a": "2", "ci/c": "1" } };
  const run = await copy(old, releases, ASSET, { ignore: ["owl/ci"] }).run("bump");
  expect(run.changed).toStrictEqual({ "owl/Chart.yaml": chart("1.1.0") });
});

describe("the chart's version", () => {
  test.each([
    ["3.0.0+up1.0.0", undefined, "3.0.1+up1.1.0", undefined],
    ["3.0.0+upv1.0.0", undefined, "3.0.1+upv1.1.0", undefined],
    ["1.0.0", "patch", "1.0.1", "1.1.0"],
    ["1.0.0", "none", "1.0.0", "1.1.0"],
  ])("%s with bump %s becomes %s, annotated %s", async (held, bump, next, named) => {
    const workspace = copy(
      { "Chart.yaml": chart(held) },
      { "1.0.0": {}, "1.1.0": {} },
      { ...ASSET, bump },
    );
    const { version, annotations } = parse(
      (await workspace.run("bump")).files["owl/Chart.yaml"] ?? "",
    );
    expect([version, annotations?.[NAMED]]).toEqual([next, named]);
    expect((await workspace.run("bump")).changed).toEqual({});
  });

  const UPS = ["0.6.0+up0.16.0", "0.7.0+up0.17.0", "0.7.1+up0.17.0"];
  test.each([
    ["its `+up`", ["0.16.0", "0.17.0", "0.17.0"], "\n", false],
    ["its own number", ["0.6.0", "0.7.0", "0.7.1"], "\n", false],
    ["its `+up`, with CRLF", ["0.16.0", "0.17.0", "0.17.0"], "\r\n", false],
    ["its `+up`, where it has our annotation too", ["0.16.0", "0.17.0", "0.17.0"], "\n", true],
  ])(
    "with a macro and BuildTags follows a packager's chart by %s",
    async (_, ups, eol, isAnnotated) => {
      const ours = (step: number) => {
        const version = `%%CHART_MAJOR%%.0.${step}+up${ups[step]}`;
        const tag = `#!BuildTag: %%IMG_PREFIX%%owl:${version.replace("+", "_")}`;
        return `${tag}\n${tag}-%RELEASE%\n${chart(`"${version}"`, `appVersion: 9.${step}.0\n`)}`.replaceAll(
          "\n",
          eol,
        );
      };
      const theirs = (step: number) =>
        `appVersion: 9.${step}.0\n${isAnnotated && step > 0 ? `annotations:\n  ${NAMED}: 5.${step}.0\n` : ""}`;
      const releases = UPS.map((version, step) => [
        version,
        { "Chart.yaml": chart(version, theirs(step)) },
      ]);
      const workspace = copy({ "Chart.yaml": ours(0) }, Object.fromEntries(releases), HELM);
      for (const step of [1, 2]) {
        const run = await workspace.json("bump", `owl@${UPS[step]}`);
        expect(run.json.findings).toEqual([]);
        expect(run.files["owl/Chart.yaml"]).toBe(
          `${ours(step)}annotations:${eol}  ${NAMED}: ${UPS[step]}${eol}`,
        );
      }
      expect((await workspace.run("bump")).changed).toEqual({});
    },
  );

  test("goes on naming its base when another upstream raises it", async () => {
    const workspace = copy(
      { "pins.yaml": "fox: 2.0.0\n" },
      { "1.0.0": { a: "1" }, "1.0.1": { b: "1" } },
    );
    workspace.write({
      "owl/a": "1",
      ...config({ owl: ASSET, fox: { updates: [{ value: "owl/pins.yaml", path: "fox" }] } }),
    });
    workspace.publish({ fox: ["2.1.0"] });
    const named = (version: string, base: string) =>
      chart(version, `annotations:\n  ${NAMED}: ${base}\n`);
    expect((await workspace.run("bump", "fox")).files["owl/Chart.yaml"]).toBe(
      named("1.0.1", "1.0.0"),
    );
    expect((await workspace.run("bump")).changed).toStrictEqual({
      "owl/Chart.yaml": named("1.0.2", "1.0.1"),
      "owl/a": undefined,
      "owl/b": "1",
    });
  });

  test.each([
    ["3.0.0", ["1.0.0", "4.0.0"], "has no release 3.0.0"],
    ["3.0.0+up9.0.0", ["1.0.0+up9.0.0", "1.0.1+up9.0.0", "4.0.0"], "could be a copy of"],
  ])("%s is refused as a base among %j", async (held, versions, cause) => {
    const releases = Object.fromEntries(versions.map((version) => [version, {}]));
    expectRefusal(await copy({ "Chart.yaml": chart(held) }, releases).run("bump"), cause);
  });
});

test.each([
  ["is new", undefined, undefined],
  ["is ours already", "  ", "  "],
  ["is indented otherwise here", "  ", "    "],
])("a list of changes that %s names only the move", async (_, base, ours) => {
  const listed = (version: string, margin: string | undefined, entry: string) => ({
    "Chart.yaml": chart(
      version,
      margin &&
        `annotations:\n${margin}artifacthub.io/changes: |\n${margin}${margin}- ${entry}\n${margin}z: z\n`,
    ),
  });
  const releases = { "1.0.0": listed("1.0.0", base, "Old"), "1.1.0": listed("1.1.0", "  ", "New") };
  const run = await copy(listed("1.0.0", ours, "Ours"), releases).run("bump");
  expect([run.exit, parse(run.files["owl/Chart.yaml"] ?? "").annotations]).toEqual([
    0,
    { "artifacthub.io/changes": "- kind: changed\n  description: Bump owl to 1.1.0\n", z: "z" },
  ]);
});

test("other targets edit the merged files", async () => {
  const releases = {
    "1.0.0": { "values.yaml": "a: 1\n" },
    "1.1.0": { "values.yaml": "new: 1\na: 1\n" },
  };
  const workspace = copy({ "values.yaml": "a: 1\nown: 1.0.0\nfox: 2.0.0\n" }, releases);
  const pin = (path: string) => ({ value: "owl/values.yaml", path });
  workspace.write(
    config({ fox: { updates: [pin("fox")] }, owl: { updates: [pin("own"), ...ASSET.updates] } }),
  );
  workspace.publish({ fox: ["2.1.0"] });
  expect((await workspace.run("bump")).changed).toStrictEqual(
    under("owl", {
      "Chart.yaml": chart("1.1.0"),
      "values.yaml": "new: 1\na: 1\nown: 1.1.0\nfox: 2.1.0\n",
    }),
  );
});

describe("an archive", () => {
  test.each([
    [{ path: "owl/../../x" }, "outside the chart"],
    [{ path: "/owl/x" }, "outside the chart"],
    [{ path: "owl/.git/config" }, "outside the chart"],
    [{ path: "owl/x", type: "SymbolicLink", linkpath: "y" }, "a link"],
    [{ path: "owl/x", type: "Link", linkpath: "owl/y" }, "a link"],
    [{ path: "owl/x", size: 6 << 20 }, "more than 5 MiB"],
  ] as const)("with %j is refused", async (entry, cause) => {
    const tar = Buffer.alloc(1536);
    new Header({ type: "File", size: 0, mode: 0o644, ...entry }).encode(tar);
    const workspace = copy({}, { "1.0.0": {} });
    workspace.publish({ owl: { "1.1.0": { assets: { "owl-1.1.0.tgz": gzipSync(tar) } } } });
    expectRefusal(await workspace.run("bump"), cause);
  });

  test("is not unpacked through a link in the copy", async () => {
    const workspace = copy({}, { "1.0.0": {}, "1.1.0": { "files/a": "1" } });
    symlinkSync(workspace.mirror, join(workspace.root, "owl/files"));
    expectRefusal(await workspace.run("bump"), "symbolic link");
  });
});

describe("a dependency that is unpacked in charts/", () => {
  const pinned = (version: string) =>
    `dependencies:\n- name: owl\n  repository: ${HELM.helm}\n  version: ${version}\n`;
  function parent(updates: object[]) {
    const workspace = copy({}, { "1.0.0": {}, "1.1.0": { a: "1" } }, { ...HELM, updates });
    workspace.write({
      "app/Chart.yaml": `apiVersion: v2\nname: app\nversion: 0.1.0\n${pinned("1.0.0")}`,
      "app/Chart.lock": `${pinned("1.0.0")}digest: sha256:0\n`,
      "app/charts/owl/Chart.yaml": chart("1.0.0"),
    });
    return workspace;
  }

  test("is refused by `dependency` alone, which points to `vendor`", async () => {
    expectRefusal(await parent([{ dependency: "app" }]).run("bump"), "`vendor: app/charts/owl`");
  });

  test.each([[[]], [[{ dependency: "app" }]]])(
    "moves with its pin and lock, beside %j",
    async (others) => {
      const workspace = parent([...others, { vendor: "app/charts/owl" }]);
      expect((await workspace.run("bump")).changed).toStrictEqual({
        "app/Chart.yaml": `apiVersion: v2\nname: app\nversion: 0.2.0\n${pinned("1.1.0")}`,
        "app/Chart.lock": expect.stringContaining(pinned("1.1.0")),
        "app/charts/owl/Chart.yaml": chart("1.1.0"),
        "app/charts/owl/a": "1",
      });
      expect((await workspace.run("bump")).changed).toEqual({});
    },
  );
});

test("`init` proposes `vendor` for a +up chart that names its upstream", async () => {
  const own = (version: string, app: string) => ({
    "Chart.yaml": chart(version, `appVersion: ${app}\nhome: https://github.com/acme/owl\n`),
  });
  const workspace = copy(own("3.0.0+up1.0.0", "1.0.0"), {
    "1.0.0": own("1.0.0", "1.0.0"),
    "1.1.0": own("1.1.0", "1.1.0"),
  });
  const { stdout } = await workspace.run("init", "--all", "--dry-run");
  expect(parse(stdout).upstreams).toEqual({ owl: { github: "acme/owl", ...ASSET } });
  expect((await workspace.run("bump")).changed).toEqual(
    under("owl", own("3.0.1+up1.1.0", "1.1.0")),
  );
});
