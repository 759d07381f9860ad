import { expect, test } from "vitest";
import { botComments, chartFiles, chartYaml, OWL, one, world } from "../support/app.ts";

async function withPatch() {
  const w = await world(chartFiles({ pullRequests: { autoMerge: ["patch"] } }));
  await w.release(w.owl, "v1.0.1");
  return { ...w, patch: w.pull(), pass: () => w.charts.check(OWL, { conclusion: "success" }) };
}

test.each([
  ["a workflow between two jobs", "github-actions", 1, false],
  ["a workflow that has yet to start", "github-actions", 0, false],
  ["our own, after a re-run", "chartwright", 1, true],
  ["an App that runs no checks", "idle", 0, true],
])(
  "an unfinished check suite is waited for only if it will end: %s",
  async (_, slug, runs, merged) => {
    const w = await withPatch();
    const suite = { status: "queued", app: { slug }, latest_check_runs_count: runs };
    w.github.intercept(({ path }) =>
      path.endsWith("/check-suites")
        ? { status: 200, body: { total_count: 1, check_suites: [suite] } }
        : undefined,
    );
    await w.after(w.pass());
    expect(w.patch.merged).toBe(merged);
  },
);

test("our own check is not the one that must have passed", async () => {
  const w = await withPatch();
  await w.after(w.charts.check(OWL, { name: "Chartwright", conclusion: "success" }));
  expect(w.patch.merged).toBe(false);
  await w.after(w.pass());
  expect(w.patch.merged).toBe(true);
});

test("nothing is merged past a `hold` that waits to be tried again", async () => {
  const w = await withPatch();
  let failures = 0;
  w.github.intercept(async ({ path }) => {
    if (!path.endsWith("/permission") || failures > 3) return undefined;
    if (failures++ === 0) await w.pass();
    return { status: 502 };
  });
  await w.say(w.patch, "/chartwright hold");
  expect(w.patch.merged).toBe(false);
  await w.say(w.patch, "/chartwright unhold");
  expect(w.patch.merged).toBe(true);
});

test("when branch protection refuses the merge, its reason is told once", async () => {
  const w = await withPatch();
  const message = "At least 1 approving review is required.";
  w.github.intercept(({ path }) =>
    path.endsWith("/merge") ? { status: 405, body: { message } } : undefined,
  );
  await w.after(w.pass());
  await w.again();
  expect(one(botComments(w.patch))).toContain(message);
});

test("the body, the dashboard and `status` name the check that a merge waits for", async () => {
  const w = await withPatch();
  expect(w.patch.body).toContain("It waits for its checks.");
  await w.charts.check(OWL, { name: "e2e", conclusion: null });
  expect(await w.writes(() => w.after(w.pass()))).toEqual([]);
  expect(await w.say(w.patch, "/chartwright status")).toContain("its checks (`e2e` still running)");
  await w.after(w.charts.check(OWL, { name: "e2e", conclusion: "failure" }));
  const status = await w.say(w.dashboard(), "/chartwright status");
  for (const text of [w.patch.body, w.dashboard().body, status])
    expect(text).toContain("waits for `e2e`, which failed, to pass");
});

async function withWarning(pullRequests: object = {}) {
  const role = `apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: owl\nrules:\n  - { apiGroups: ["*"], resources: ["*"], verbs: ["*"] }\n`;
  const w = await world({
    ...chartFiles({ pullRequests: { autoMerge: ["patch"], ...pullRequests } }),
    "zoo/templates/role.yaml": `{{- if eq .Values.owl.tag "v1.0.1" }}\n${role}{{- end }}\n`,
  });
  await w.release(w.owl, "v1.0.1");
  const patch = w.pull();
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  return { ...w, patch };
}

test.each(["accept", "merge"])(
  "a warning holds an auto-merge until someone says `%s`",
  async (verb) => {
    const w = await withWarning();
    expect(w.patch.merged).toBe(false);
    expect(w.patch.body).toMatch(/Worth a look.*waits for `\/chartwright accept`/s);
    await w.say(w.patch, `/chartwright ${verb}`);
    expect(w.patch.merged).toBe(true);
  },
);

test.each(["accept", "merge"])("`%s` does not cover a finding that appears later", async (verb) => {
  const w = await withWarning();
  const onPatch = (text: string) => `{{- if eq .Values.owl.tag "v1.0.1" }}\n${text}{{- end }}\n`;
  const pod = (spec: string) =>
    `apiVersion: v1\nkind: Pod\nmetadata: { name: owl }\nspec:\n  containers: [{ name: owl, image: owl }]\n${spec}`;
  const moveBase = (version: string, edits = {}) =>
    w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml(version), ...edits }));
  await w.after(w.charts.check(OWL, { name: "e2e", conclusion: null }));
  await w.say(w.patch, `/chartwright ${verb}`);
  await moveBase("0.4.0");
  expect(w.patch.body).toContain("It waits for its checks.");

  await moveBase("0.5.0", { "zoo/templates/pod.yaml": onPatch(pod("  hostNetwork: true\n")) });
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(w.patch.merged).toBe(false);
  expect(w.patch.body).toMatch(/host's network.*waits for `\/chartwright accept`/s);
  await w.say(w.patch, `/chartwright ${verb}`);
  expect(w.patch.merged).toBe(true);
});

test("with `holdOn: error`, a warning holds nothing", async () => {
  expect((await withWarning({ holdOn: "error" })).patch.merged).toBe(true);
});

test("a version that was set by hand is shown as such, in the body, the answer and the next commit", async () => {
  const w = await withPatch();
  await w.after(w.charts.commit(OWL, { "zoo/Chart.yaml": chartYaml("2.0.0") }));
  expect(await w.say(w.patch, "/chartwright level minor")).toContain("zoo is `2.0.0`, set by hand");
  expect(w.patch.body).toContain("| zoo | `0.3.0` | `2.0.0`, set by hand |");
  await w.release(w.owl, "v1.0.2");
  expect(await w.charts.git("log", "-1", "--format=%B", OWL)).toContain(
    "chart zoo: 0.3.0 -> 2.0.0 (set by hand)",
  );
  expect(await w.writes(w.again)).toEqual([]);
});

test.each([
  ["cancelled", "success", true],
  ["cancelled", "skipped", false],
  ["failure", "success", false],
])(
  "after a run that ended as %s and a later one as %s, merged is %s",
  async (first, later, merged) => {
    const w = await withPatch();
    await w.charts.check(OWL, { name: "e2e", conclusion: first });
    await w.after(w.pass());
    expect(w.patch.body).toContain("`e2e`, which failed");
    await w.after(w.charts.check(OWL, { name: "e2e", conclusion: later, isNewRun: true }));
    expect(w.patch.merged).toBe(merged);
  },
);

test("a cancelled run is not replaced by another App's of its name, nor by an earlier one", async () => {
  const w = await withPatch();
  await w.charts.check(OWL, { name: "e2e", conclusion: "success" });
  await w.charts.check(OWL, { name: "e2e", conclusion: "cancelled", isNewRun: true });
  await w.after(w.charts.check(OWL, { name: "e2e", conclusion: "success", app: "other-ci" }));
  expect([w.patch.merged, w.patch.body]).toEqual([false, expect.stringContaining("`e2e`, which")]);
});
