import { execFile } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { packArchive } from "../../src/charts/archive.ts";
import { type Edits, startGitHub } from "../stand-in/github.ts";
import {
  archiveOf,
  chart,
  dependsOn,
  filesOf,
  indexed,
  publishing,
  RELEASE_AND_INDEX,
  startWritableRegistry,
  tags,
} from "../support/publishing.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const ZOO = { ...publishing(), ...chart("zoo", "1.0.0") };

/** A clone of a repository that has these commits, and a maintainer's token. */
async function checkout(files: Edits = ZOO, ...later: Edits[]) {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const charts = await github.createRepository("acme/charts", { files });
  for (const edits of later) await charts.commit("main", edits);
  const here = new Workspace();
  const git = (...args: string[]) =>
    promisify(execFile)("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", ...args], {
      cwd: here.root,
    });
  await git("clone", `${github.url}/acme/charts.git`, ".");
  here.env = {
    GITHUB_TOKEN: github.personalToken("maintainer"),
    GITHUB_API_URL: github.apiUrl,
    CHARTWRIGHT_WRITE_INTERVAL: "0s",
  };
  return {
    charts,
    here,
    git,
    publish: (...args: string[]) => here.runWithoutMirror("publish", ...args),
  };
}

test("--dry-run says what is due, a run publishes what is committed, and the next does nothing", async () => {
  const { charts, here, publish } = await checkout(ZOO, chart("zoo", "1.1.0"));
  here.write(chart("zoo", "9.0.0"));
  const dry = await publish("--dry-run");
  expect(dry.stdout).toMatch(
    /^Would publish zoo 1.0.0 \(\w{7}\) to GitHub releases, index.yaml on gh-pages.\nWould publish zoo 1.1.0/,
  );
  expect([dry.exit, tags(charts), await indexed(charts)]).toEqual([0, [], []]);
  const run = await publish("--json");
  expect(JSON.parse(run.stdout).charts).toMatchObject([
    { version: "1.0.0", state: "published" },
    { version: "1.1.0", state: "published", path: "zoo", commit: charts.tip("main") },
  ]);
  expect([run.exit, run.changed, await indexed(charts)]).toEqual([
    0,
    {},
    ["zoo-1.1.0", "zoo-1.0.0"],
  ]);
  expect(await publish()).toMatchObject({ exit: 0, stdout: "Every version is published.\n" });
});

test("the same files give the same bytes", async () => {
  const [one, other] = [await checkout(), await checkout()];
  await one.publish();
  await other.publish();
  expect(tags(one.charts)).toEqual(["zoo-1.0.0"]);
  expect(archiveOf(one.charts, "zoo-1.0.0")).toEqual(archiveOf(other.charts, "zoo-1.0.0"));
});

test("a refused version fails the run only until a newer one replaces it", async () => {
  const { charts, git, publish } = await checkout({ ...ZOO, "zoo/values.yaml": "a: '%%REPO%%'\n" });
  expectRefusal(await publish(), /zoo 1.0.0 was not published.*%%REPO%%/);
  await charts.commit("main", { ...chart("zoo", "1.0.1"), "zoo/values.yaml": "" });
  await git("pull");
  expect([(await publish()).exit, tags(charts)]).toEqual([0, ["zoo-1.0.1"]]);
});

test("a registry needs its login and no GitHub token", async () => {
  const registry = await startWritableRegistry("s3cret");
  const { here, publish } = await checkout({
    ...ZOO,
    ...publishing({ oci: `${registry.host}/acme` }),
  });
  here.env = {};
  expectRefusal(await publish(), /CHARTWRIGHT_CREDENTIALS/);
  here.env.CHARTWRIGHT_CREDENTIALS = JSON.stringify([
    { url: registry.host, username: "a", password: "s3cret" },
  ]);
  expect([(await publish()).exit, registry.pushed()]).toEqual([0, ["acme/zoo:1.0.0"]]);
});

test("a commit that is not pushed, another branch and a missing token are refused", async () => {
  const { charts, here, git, publish } = await checkout();
  await git("commit", "--allow-empty", "-m", "Local work");
  expectRefusal(await publish(), /push it first/, 2);
  await git("switch", "-c", "work", "HEAD~");
  expectRefusal(await publish(), /published from main, and this checkout is on work/, 2);
  await git("switch", "-C", "main");
  here.env = {};
  expectRefusal(await publish(), /needs GITHUB_TOKEN/);
  expect(tags(charts)).toEqual([]);
});

test("work that origin has only on another branch is refused, and so is an unknown default branch", async () => {
  const { charts, here, git, publish } = await checkout();
  await charts.commit("feature", chart("zoo", "2.0.0"));
  await git("fetch");
  await git("merge", "--ff-only", "origin/feature");
  expectRefusal(await publish(), /origin\/main does not have/, 2);
  await git("remote", "set-head", "origin", "--delete");
  here.env = {};
  expectRefusal(await publish(), /default branch is not known/, 2);
});

const packed = (name: string, version: string) => {
  const bytes = Buffer.from(`apiVersion: v2\nname: ${name}\nversion: ${version}\n`);
  return packArchive(name, new Map([["Chart.yaml", { bytes, executable: false }]]));
};

test.each([
  ["values that are no YAML", { "zoo/values.yaml": "a: [\n" }, /values.yaml.*not valid YAML/],
  ["an unknown type", chart("zoo", "1.0.0", "type: app\n"), /its type/],
  ["a prerelease number with a leading zero", chart("zoo", "1.0.0-rc.01"), /its version/],
  [
    "a dotted alias",
    {
      ...chart("zoo", "1.0.0", "dependencies: [{ name: elk, version: 1.0.0, alias: a.b }]\n"),
      "zoo/charts/elk-1.0.0.tgz": packed("elk", "1.0.0"),
    },
    /alias/,
  ],
  [
    "an archive that is behind the lock",
    {
      ...publishing(RELEASE_AND_INDEX, { review: { rules: { "lock-stale": "off" } } }),
      ...chart("zoo", "1.0.0", dependsOn("elk", "1.x", "http://127.0.0.1:1")),
      "zoo/Chart.lock": dependsOn("elk", "1.1.0", "http://127.0.0.1:1"),
      "zoo/charts/elk-1.0.0.tgz": packed("elk", "1.0.0"),
    },
    /elk is 1.0.0 under charts\/, but locked at 1.1.0/,
  ],
])("a chart with %s is refused", async (_, files, reason) => {
  const { charts, publish } = await checkout({ ...ZOO, ...files });
  expectRefusal(await publish(), reason);
  expect(tags(charts)).toEqual([]);
});

test("lists that close under their keys are published, as Helm takes them", async () => {
  const { charts, publish } = await checkout({
    ...ZOO,
    ...chart("zoo", "1.0.0", "keywords: [\n  1.10\n]\n"),
    "zoo/values.yaml": "args: [\n  a\n]\n",
  });
  expect((await publish()).exit).toBe(0);
  expect(await charts.read("gh-pages", "index.yaml")).toMatch(/keywords:\n +- ["']1\.10["']/);
});

test("an archive that the index names by a relative path is what a new destination gets", async () => {
  const { charts, publish } = await checkout(chart("zoo", "1.0.0"), publishing());
  await charts.commit("gh-pages", {
    "index.yaml":
      "apiVersion: v1\nentries: { zoo: [{ version: 1.0.0, urls: [old/zoo-1.0.0.tgz] }] }\n",
    "old/zoo-1.0.0.tgz": packed("zoo", "1.0.0"),
  });
  expect((await publish()).exit).toBe(0);
  expect(archiveOf(charts, "zoo-1.0.0")).toEqual(packed("zoo", "1.0.0"));
});

test("without `publish`, or outside a checkout, the call is wrong", async () => {
  expectRefusal(await (await checkout(config({}))).publish(), /Publishing is off/, 2);
  expectRefusal(await new Workspace(ZOO).run("publish"), /root of a git checkout/, 2);
});

test.each([
  ["CRLF", (text: string) => text.replaceAll("\n", "\r\n")],
  ["a BOM", (text: string) => `\uFEFF${text}`],
  ["a document marker", (text: string) => `# Ours\n---\n${text}`],
])("a Chart.yaml and an index saved with %s are read like any other", async (_, saved) => {
  const { charts, publish } = await checkout({
    ...publishing({ index: {} }, { macros: { MAJOR: "3" } }),
    "zoo/Chart.yaml": saved("apiVersion: v2\nname: zoo\nversion: %%MAJOR%%.0.0\n"),
  });
  const index = "apiVersion: v1\nentries:\n  zoo:\n    - version: 2.0.0\n";
  await charts.commit("gh-pages", { "index.yaml": saved(index) });
  expect([(await publish()).exit, await indexed(charts)]).toEqual([0, ["zoo-3.0.0", "zoo-2.0.0"]]);
});

test.each([
  ["as Helm writes it", (text: string) => text],
  ["with CRLF", (text: string) => text.replaceAll("\n", "\r\n")],
  ["with indented lists", (text: string) => text.replace(/^ {2}(?=[- ])/gm, "    ")],
])("an index %s keeps every line but `generated`", async (_, saved) => {
  const { charts, publish } = await checkout({
    ...publishing({ index: {} }),
    ...chart("elk", "1.0.0"),
    ...chart("owl", "1.5.0"),
    ...chart("zoo", "1.0.0"),
  });
  const entry = (version: string) =>
    `  - created: "2024-05-06T07:08:09.123456789Z"\n    description: A line that is\n      folded\n    version: ${version}\n`;
  const old = saved(`apiVersion: v1\nentries:\n  owl:\n${entry("2.0.0")}${entry("1.0.0")}`);
  await charts.commit("gh-pages", {
    "index.yaml": old + saved('generated: "2024-05-06T07:08:09Z"\n'),
  });
  const before = charts.tip("gh-pages") ?? "";
  expect((await publish()).exit).toBe(0);
  expect(await indexed(charts)).toEqual([
    "elk-1.0.0",
    "owl-2.0.0",
    "owl-1.5.0",
    "owl-1.0.0",
    "zoo-1.0.0",
  ]);
  const diff = await charts.git("diff", "--minimal", before, "gh-pages", "--", "index.yaml");
  expect(diff.match(/^-(?!--)\S*/gm)).toEqual(["-generated:"]);
});

test("a name that is a path, and a link in a chart, are refused", async () => {
  const { charts, here, git, publish } = await checkout(publishing());
  here.write({
    ...chart("zoo", "1.0.0"),
    "elk/Chart.yaml": "name: ../elk\nversion: 1.0.0\n",
    LICENSE: "",
  });
  symlinkSync("../LICENSE", join(here.root, "zoo/LICENSE"));
  await git("add", ".");
  await git("commit", "-m", "Add charts");
  const run = await publish("--dry-run");
  expectRefusal(run, /has a name that is not/);
  expectRefusal(run, /zoo 1.0.0 was not published.*link/);
  expect(tags(charts)).toEqual([]);
});

test("`ignore` hides a whole chart, but leaves no file out of one", async () => {
  const { charts, publish } = await checkout({
    ...ZOO,
    ...chart("elk", "1.0.0"),
    ...publishing({ githubRelease: {} }, { ignore: ["elk", "zoo/templates"] }),
  });
  await publish();
  expect(tags(charts)).toEqual(["zoo-1.0.0"]);
  expect(Object.keys(await filesOf(archiveOf(charts, "zoo-1.0.0")))).toContain(
    "templates/about.yaml",
  );
});
