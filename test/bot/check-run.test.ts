import { expect, test } from "vitest";
import type { Edits } from "../stand-in/github.ts";
import { startRegistry } from "../stand-in/registry.ts";
import { chartFiles, chartYaml, checkRunOn, OWL, values, world } from "../support/app.ts";
import {
  chart,
  dependsOn,
  mergeEdits,
  publishing,
  tags,
  type World,
} from "../support/publishing.ts";
import { CONFIG, config } from "../support/workspace.ts";

const AUTOMATIC = { pullRequests: { autoMerge: ["patch"] }, publish: { githubRelease: {} } };

async function checked(w: World, edits: Edits, head = "mine") {
  await w.charts.commit(head, edits);
  const pull = await w.after(w.charts.openPull({ head }));
  return checkRunOn(w.charts, pull.headSha);
}

test("each head of ours gets one report, which starts no job and merges nothing", async () => {
  const w = await world(chartFiles(AUTOMATIC));
  const from = w.github.requests.length;
  await w.release(w.owl, "v1.0.1");
  expect(w.charts.checkRuns).toMatchObject([{ headSha: w.pull().headSha, conclusion: "success" }]);
  const later = w.github.requests.slice(from).map(({ method, path }) => `${method} ${path}`);
  expect(later.filter((line) => line.includes("check-"))).toEqual([
    "POST /repos/acme/charts/check-runs",
  ]);
  expect(await w.writes(w.again)).toEqual([]);
  await w.after(w.charts.commit(OWL, { "NOTES.md": "Formatted\n" }, { by: "formatter[bot]" }));
  expect(checkRunOn(w.charts, w.pull().headSha)?.conclusion).toBe("success");
  expect(w.charts.checkRuns).toHaveLength(2);
});

test("a pull request that touches no chart passes, and nothing is fetched for it", async () => {
  const w = await world();
  await w.after(w.charts.commit("docs", { "README.md": "Hello\n" }));
  const from = w.github.requests.length;
  const pull = await w.after(w.charts.openPull({ head: "docs" }));
  expect(checkRunOn(w.charts, pull.headSha)).toMatchObject({
    conclusion: "success",
    summary: expect.stringContaining("changes no chart"),
  });
  expect(w.github.requests.slice(from).filter(({ git }) => git)).toEqual([]);
});

test("a file that is moved out of a chart changes that chart", async () => {
  const w = await world({ ...chartFiles(), "zoo/templates/NOTES.txt": "Hello\n" });
  const moved = { filename: "NOTES.txt", previous_filename: "zoo/templates/NOTES.txt" };
  w.github.intercept(({ path }) =>
    path.endsWith("/files") ? { status: 200, body: [{ ...moved, status: "renamed" }] } : undefined,
  );
  const run = await checked(w, { [moved.previous_filename]: null, [moved.filename]: "Hello\n" });
  expect(run?.summary).toContain("still 0.3.0");
});

test("a chart that only the pull request's base has is checked too", async () => {
  const w = await world(chartFiles({ branches: ["main", "release-*"] }));
  await w.after(
    w.charts.commit("release-1", {
      "elk/Chart.yaml": "apiVersion: v2\nname: elk\nversion: 1.0.0\n",
    }),
  );
  await w.charts.git("branch", "mine", "release-1");
  await w.charts.commit("mine", { "elk/templates/NOTES.txt": "Hello\n" });
  const pull = await w.after(w.charts.openPull({ head: "mine", base: "release-1" }));
  expect(checkRunOn(w.charts, pull.headSha)?.summary).toContain("still 1.0.0");
});

test("a person's pull request from a branch that is named like ours is checked", async () => {
  const w = await world();
  const run = await checked(w, { "zoo/values.yaml": values("v1.0.0", "v1.0.0", 2) }, OWL);
  expect(run?.summary).toContain("still 0.3.0");
});

test("a stale lock on the base fails our pull request, accepted or not, until the base is mended", async () => {
  const lock =
    "dependencies:\n- name: elk\n  repository: file://../elk\n  version: 1.0.0\ndigest: sha256:0\n";
  const w = await world({
    ...chartFiles(AUTOMATIC),
    ...chart("elk", "1.0.0"),
    "zoo/Chart.yaml": chartYaml("0.3.0") + dependsOn("elk", "1.0.0"),
    "zoo/Chart.lock": lock,
  });
  await w.release(w.owl, "v1.0.1");
  const pull = w.pull();
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(await w.say(pull, "/chartwright accept")).toContain("its errors to be mended");
  expect(pull.body).toMatch(/1 error.*Chart.lock/s);
  expect([pull.merged, checkRunOn(w.charts, pull.headSha)?.conclusion]).toEqual([false, "failure"]);
  await w.after(w.charts.commit("main", { "zoo/Chart.lock": null }));
  expect(pull.merged).toBe(true);
  expect(tags(w.charts)).toContain("zoo-0.3.1");
});

test.each([
  [
    "a dependency that is not there",
    chart("zoo", "1.0.1", dependsOn("elk", "1.0.0")),
    /elk is not under charts/,
  ],
  [
    "an unfilled macro",
    { ...chart("zoo", "1.0.1"), "zoo/values.yaml": "a: '%%REPO%%'\n" },
    /%%REPO%%/,
  ],
  [
    "a second folder with one version",
    { "copy/Chart.yaml": chart("zoo", "1.0.0")["zoo/Chart.yaml"] },
    /are both zoo 1.0.0/,
  ],
])("with `publish` on, a trial packing finds %s", async (_, edits, reason) => {
  const run = await checked(await world({ ...publishing(), ...chart("zoo", "1.0.0") }), edits);
  expect([run?.conclusion, run?.summary]).toEqual(["failure", expect.stringMatching(reason)]);
});

test("a version that is already published with other files fails before the merge", async () => {
  const w = await world({ ...publishing(), ...chart("zoo", "1.0.0") });
  await mergeEdits(w, chart("zoo", "1.0.1"));
  await mergeEdits(w, chart("zoo", "1.0.0"));
  const run = await checked(w, { ...chart("zoo", "1.0.1"), "zoo/values.yaml": "a: 1\n" });
  expect(run?.summary).toMatch(/cannot be published.*never replaced/);
});

test("the trial takes a macro from the pull request that brings it, and is not made without `publish`", async () => {
  const edits = { ...chart("zoo", "1.0.1"), "zoo/values.yaml": "a: '%%REPO%%'\n" };
  const on = await world({ ...publishing(), ...chart("zoo", "1.0.0") });
  const withMacro = { ...edits, ...publishing(undefined, { macros: { REPO: "acme" } }) };
  expect((await checked(on, withMacro))?.conclusion).toBe("success");
  const off = await world({ ...config({}), ...chart("zoo", "1.0.0") });
  expect((await checked(off, edits))?.conclusion).toBe("success");
});

test("a version that a person sets back on our branch is an error, and is not merged", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  const pull = w.pull();
  await w.charts.commit(OWL, { "zoo/Chart.yaml": chartYaml("0.3.0") });
  await w.charts.check(OWL, { conclusion: "success" });
  await w.say(pull, "/chartwright merge");
  expect(pull.merged).toBe(false);
  expect(checkRunOn(w.charts, pull.headSha)).toMatchObject({
    conclusion: "failure",
    annotations: [{ title: "version-not-bumped" }],
  });
});

test("a target that finds nothing fails the pull request that adds it, but not one that moves its file too", async () => {
  const w = await world();
  const wrong = config({ owl: { updates: [{ appVersion: "charts/owll" }] } });
  expect(await checked(w, wrong)).toMatchObject({
    conclusion: "failure",
    summary: expect.stringContaining("charts/owll"),
  });
  const moved = { "zoo/values.yaml": null, "zoo/Chart.yaml": null, "tags.yaml": "owl: v1.0.0\n" };
  expect((await checked(w, moved, "gone"))?.conclusion).toBe("failure");
  const follows = config({ owl: { updates: [{ value: "tags.yaml", path: "owl" }] } });
  expect((await checked(w, { ...moved, ...follows }, "moved"))?.conclusion).toBe("success");
});

test("on the onboarding branch, a mistake is shown at its line, and a sound edit in the table", async ({
  onTestFinished,
}) => {
  const registry = await startRegistry();
  onTestFinished(() => registry.close());
  registry.addImage("acme/elk", "1.0.0");
  const image = `image:\n  repository: ${registry.host}/acme/elk\n  tag: 1.0.0\nowl: v0.9.0\n`;
  const w = await world({ "zoo/Chart.yaml": chartYaml("0.3.0"), "zoo/values.yaml": image });
  const pull = w.pull();
  await w.after(w.charts.commit(pull.head, { [CONFIG]: "version: 1\nupstream: {}\n" }));
  expect(pull.body).toMatch(/has a mistake.*chartwright.yml:2/s);
  expect(pull.body).not.toContain("| elk |");
  expect(checkRunOn(w.charts, pull.headSha)).toMatchObject({
    conclusion: "failure",
    annotations: [{ path: CONFIG, start_line: 2 }],
  });
  const sound = config({ owl: { updates: [{ value: "zoo/values.yaml", path: "owl" }] } });
  await w.after(w.charts.commit(pull.head, sound));
  expect(pull.body).toMatch(/\| owl \| `v?0.9.0` \| `v1.0.0` \|/);
  expect(pull.body).not.toContain("| elk |");
  expect(checkRunOn(w.charts, pull.headSha)?.conclusion).toBe("success");
  expect(await w.writes(w.again)).toEqual([]);
});

test("a repository with nothing but an Argo CD Application is onboarded", async ({
  onTestFinished,
}) => {
  const registry = await startRegistry();
  onTestFinished(() => registry.close());
  const source = `{ repoURL: "${registry.host}/charts", chart: owl, targetRevision: 1.0.0 }`;
  const w = await world({
    "apps/owl.yaml": `apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: { name: owl }\nspec:\n  source: ${source}\n`,
  });
  expect(w.pull().head).toBe("chartwright/main/_onboarding");
});

test("a merge queue's commits are reported on, and the second to take one version fails", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  await w.release(w.fox, "v1.0.1");
  await w.charts.commit("docs", { "README.md": "Hello\n" });
  const docs = await w.charts.openPull({ head: "docs" });
  const first = await w.after(w.charts.enqueue(w.pull(OWL).number));
  const second = await w.after(
    w.charts.enqueue(w.pull("chartwright/main/fox").number, { behind: first }),
  );
  const third = await w.after(w.charts.enqueue(docs.number, { behind: first }));
  expect([first, second, third].map((sha) => checkRunOn(w.charts, sha)?.conclusion)).toEqual([
    "success",
    "failure",
    "success",
  ]);
});

test("an App that may not use checks keeps its pull requests, and says why it merges none", async () => {
  const w = await world(chartFiles(AUTOMATIC));
  w.github.intercept(({ path }) =>
    path.includes("/check-")
      ? { status: 403, body: { message: "Resource not accessible" } }
      : undefined,
  );
  await w.release(w.owl, "v1.0.1");
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(w.pull().body).toContain("a token that may read checks");
  expect(w.dashboard().body).not.toContain("keeps failing");
});

test("Re-run has a pull request checked again, ours or a person's", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  await checked(w, { "zoo/values.yaml": values("v1.0.0", "v1.0.0", 2) });
  const reports = async (branch: string, what: "check_run" | "check_suite") => {
    const run = checkRunOn(w.charts, w.pull(branch).headSha);
    Object.assign(run, { externalId: "an outdated report", conclusion: "cancelled" });
    await w.after(w.charts.rerun(branch, what));
    return checkRunOn(w.charts, run.headSha)?.conclusion;
  };
  expect(await reports(OWL, "check_run")).toBe("success");
  expect(await reports("mine", "check_run")).toBe("failure");
  expect(await reports("mine", "check_suite")).toBe("failure");
});
