import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { firstDifference } from "../../src/publish/metadata.ts";
import { botComments, one, world } from "../support/app.ts";
import { startHelmRepository } from "../support/helm-repository.ts";
import { needProgram, startRealRegistry } from "../support/programs.ts";
import {
  archiveOf,
  chart,
  dependsOn,
  filesOf,
  mergeEdits,
  publishing,
  servePages,
} from "../support/publishing.ts";
import { Workspace } from "../support/workspace.ts";

const VERSION = "1.2.0+up0.4.0";
const ARCHIVE = `zoo-${VERSION}.tgz`;

function helmIn({ root, folder }: Workspace, program: string) {
  const env = { PATH: process.env.PATH, HOME: folder };
  return async (...args: string[]) =>
    (await promisify(execFile)(program, args, { cwd: root, env })).stdout;
}

describe.for(["helm3", "helm4"] as const)("%s", (name) => {
  test.for([
    ["an index of releases", { githubRelease: {} }],
    ["an index with its archives beside it", {}],
  ] as const)("adds, pulls, lints and renders from %s", async ([, publish], context) => {
    const here = new Workspace();
    const helm = helmIn(here, await needProgram(context, name));
    const w = await world({ "README.md": "" });
    const url = await servePages(w.charts);
    const more = "appVersion: '1.10'\nannotations:\n  licensed: 'yes'\n";
    const pull = await mergeEdits(w, {
      ...publishing({ ...publish, index: { url } }),
      ...chart("zoo", VERSION, more),
    });
    await helm("repo", "add", "acme", url);
    await helm("pull", "acme/zoo", "--version", VERSION);
    expect(await helm("lint", ARCHIVE)).toContain("0 chart(s) failed");
    expect(await helm("template", "acme/zoo")).toContain(`version: "${VERSION}"`);
    const [, advised = ""] = /^helm install (.*)/m.exec(one(botComments(pull))) ?? [];
    expect(await helm("template", ...advised.split(" "))).toContain(VERSION);
  });

  test("pulls, lints and renders from a real registry", async (context) => {
    const here = new Workspace();
    const helm = helmIn(here, await needProgram(context, name));
    const oci = `${await startRealRegistry(context)}/acme/charts`;
    const w = await world({ ...publishing({ githubRelease: {}, oci }), ...chart("zoo", VERSION) });
    const from = [`oci://${oci}/zoo`, "--version", VERSION, "--plain-http"];
    await helm("pull", ...from);
    expect(readFileSync(join(here.root, ARCHIVE))).toEqual(archiveOf(w.charts, `zoo-${VERSION}`));
    expect(await helm("lint", ARCHIVE)).toContain("0 chart(s) failed");
    expect(await helm("template", ...from)).toContain(`version: "${VERSION}"`);
  });

  test("packs the same files as we do", async (context) => {
    const { url } = await startHelmRepository({ owl: ["1.0.0", "1.1.0"] });
    const dependencies =
      dependsOn("elk", "2.x") + dependsOn("owl", "1.x", url).replace("dependencies:\n", "");
    const files = {
      ...chart("zoo", VERSION, `# A comment\n${dependencies}`),
      ...chart("elk", "2.0.0"),
      "elk/.helmignore": "notes.md\n",
      "elk/notes.md": "",
      "zoo/.helmignore": '# Not shipped\r\nci/\n*.bak\n/top.txt\n./dot\n"q"\n',
      "zoo/dot": "",
      "zoo/q": "",
      "zoo/charts/elk-2.0.0.tgz.prov": "",
      "zoo/ci/values.yaml": "",
      "zoo/files/ci": "a file, where the rule names a folder",
      "zoo/files/old.bak": "",
      "zoo/files/top.txt": "kept",
      [`zoo/files/${"long-".repeat(30)}é.txt`]: "a long name",
      "zoo/top.txt": "",
      "zoo/templates/.hidden": "",
      "zoo/values.yaml": "\uFEFFa: 1\r\n",
      "zoo/values.schema.json": "{}",
      "zoo/crds/README.md": "",
    };
    const here = new Workspace(files);
    const helm = helmIn(here, await needProgram(context, name));
    await helm("dependency", "update", "zoo");
    await helm("package", "zoo");
    const [theirs, lock] = [
      readFileSync(join(here.root, ARCHIVE)),
      readFileSync(join(here.root, "zoo/Chart.lock")),
    ];
    const w = await world({ ...publishing(), ...files, "zoo/Chart.lock": lock });
    const ours = archiveOf(w.charts, `zoo-${VERSION}`);
    expect(Object.keys(await filesOf(ours)).sort()).toEqual(
      Object.keys(await filesOf(theirs)).sort(),
    );
    expect(await firstDifference(ours, theirs)).toBeUndefined();
  });
});
