import { expect, test } from "vitest";
import { botComments, chartFiles, chartYaml, OWL, one, values, world } from "../support/app.ts";

async function withPull() {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  const holds = async (commit: string) =>
    (await w.charts.git("rev-list", OWL)).split("\n").includes(commit);
  return { ...w, holds };
}

test("after a person's push we only add commits, and say so once", async () => {
  const w = await withPull();
  const theirs = await w.after(
    w.charts.commit(OWL, { "zoo/values.yaml": values("v1.1.0", "v1.0.0", 3) }),
  );
  await w.release(w.owl, "v1.2.0");
  await w.release(w.owl, "v1.3.0");
  expect(await w.holds(theirs)).toBe(true);
  expect(await w.merged(w.pull(), "zoo/values.yaml")).toBe(values("v1.3.0", "v1.0.0", 3));
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.3.1"));
  expect(one(botComments(w.pull()))).toContain("only adds commits");
  expect(await w.writes(w.again)).toEqual([]);
});

test("an amended commit is a person's work", async () => {
  const w = await withPull();
  const theirs = await w.after(w.charts.commit(OWL, { "NOTES.md": "Mine\n" }, { amend: true }));
  await w.release(w.owl, "v1.2.0");
  expect(await w.holds(theirs)).toBe(true);
  expect(await w.merged(w.pull(), "zoo/values.yaml")).toBe(values("v1.2.0", "v1.0.0"));
});

test("a push that lands while we push survives", async () => {
  const w = await withPull();
  let theirs = "";
  const undo = w.github.intercept(async ({ push }) => {
    // Before git reads the refs, so that only the lease can notice it.
    if (!push) return;
    undo();
    theirs = await w.charts.commit(OWL, { "NOTES.md": "Mine\n" });
  });
  await w.release(w.owl, "v1.2.0");
  expect(await w.holds(theirs)).toBe(true);
  expect(await w.merged(w.pull(), "zoo/values.yaml")).toBe(values("v1.2.0", "v1.0.0"));
});

test.each([
  ["0.3.1", "0.3.2"],
  ["0.4.0", "0.4.1"],
])("when the base takes %s, it is merged in and the chart becomes %s", async (taken, next) => {
  const w = await withPull();
  const theirs = await w.after(w.charts.commit(OWL, { "NOTES.md": "Mine\n" }));
  await w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml(taken) }));
  expect(await w.holds(theirs)).toBe(true);
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml(next));
  expect(await w.merged(w.pull(), "zoo/values.yaml")).toBe(values("v1.1.0", "v1.0.0"));
  expect(await w.writes(w.again)).toEqual([]);
});

test("a chart version that a person raised further stays", async () => {
  const w = await withPull();
  await w.after(w.charts.commit(OWL, { "zoo/Chart.yaml": chartYaml("1.0.0") }));
  await w.release(w.owl, "v1.2.0");
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("1.0.0"));
});

test("a conflict in a person's work is left to them, and `recreate` discards that work", async () => {
  const w = await withPull();
  const theirs = await w.after(w.charts.commit(OWL, { "NOTES.md": "Mine\n" }));
  await w.after(w.charts.commit("main", { "NOTES.md": "Ours\n" }));
  expect([w.charts.tip(OWL), w.pull().draft]).toEqual([theirs, true]);
  expect(botComments(w.pull()).at(-1)).toContain("conflicts with main in NOTES.md");
  expect(await w.say(w.pull(), "/chartwright rebase")).toContain("stands in the way");
  expect(await w.say(w.pull(), "/chartwright recreate")).toContain("made afresh");
  expect([await w.holds(theirs), w.pull().draft]).toEqual([false, false]);
});

test("GitHub's Update branch is nobody's work", async () => {
  const w = await withPull();
  await w.after(w.charts.commit("main", { "README.md": "Hello\n" }));
  expect(await w.writes(() => w.after(w.charts.updateBranch(w.pull().number)))).toEqual([
    "POST /repos/acme/charts/check-runs",
  ]);
  await w.release(w.owl, "v1.2.0");
  expect(await w.commits(OWL)).toEqual(["chartwright[bot]: Update owl to v1.2.0"]);
  expect(w.pull().comments).toEqual([]);
});

test("`rebase` brings a branch up to date, by a merge once it has a person's commit", async () => {
  const w = await withPull();
  const first = await w.after(w.charts.commit("main", { a: "a" }));
  await w.say(w.pull(), "/chartwright rebase");
  expect([await w.holds(first), (await w.commits(OWL)).length]).toEqual([true, 1]);
  const theirs = await w.charts.commit(OWL, { b: "b" });
  const second = await w.after(w.charts.commit("main", { c: "c" }));
  await w.say(w.pull(), "/chartwright rebase");
  expect([await w.holds(theirs), await w.holds(second)]).toEqual([true, true]);
  expect(await w.merged(w.pull(), "zoo/values.yaml")).toBe(values("v1.1.0", "v1.0.0"));
});

test("a needless pull request closes, but its branch stays if a person worked on it", async () => {
  const w = await withPull();
  const theirs = await w.charts.commit(OWL, { b: "b" });
  await w.after(w.charts.commit("main", { "zoo/values.yaml": values("v1.1.0", "v1.0.0") }));
  expect([w.open(), w.charts.tip(OWL)]).toEqual([[], theirs]);
});

test.each([
  ["rebased by GitHub's button", undefined, 1],
  ["with a line added to its message", "Reviewed-by: a person", 2],
])("our commit is a person's only if they changed it: %s", async (_, line, commits) => {
  const w = await withPull();
  const ours = await w.charts.git("log", "-1", "--format=%B", OWL);
  await w.after(w.charts.commit(OWL, {}, { amend: true, message: `${ours}\n${line ?? ""}` }));
  await w.release(w.owl, "v1.2.0");
  expect(await w.commits(OWL)).toHaveLength(commits);
});

test("an ignored release also leaves a file that a person has worked on", async () => {
  const w = await withPull();
  await w.release(w.owl, "v1.2.0");
  await w.charts.commit(OWL, { "zoo/values.yaml": values("v1.2.0", "v1.0.0", 3) });
  await w.say(w.pull(), "/chartwright ignore");
  expect(w.pull().title).toBe("Update owl to v1.1.0");
  expect(await w.merged(w.pull(), "zoo/values.yaml")).toBe(values("v1.1.0", "v1.0.0", 3));
});

test("a release that has left a group's plan does not ride along in a person's file", async () => {
  const w = await world(chartFiles({}, { owl: { group: "zoo" }, fox: { group: "zoo" } }));
  await w.owl.release("v1.1.0");
  await w.release(w.fox, "v1.1.0");
  const { head } = w.pull();
  await w.charts.commit(head, { "zoo/values.yaml": values("v1.1.0", "v1.1.0", 3) });
  expect(await w.say(w.pull(), "/chartwright ignore fox")).toContain("Take it out");
  expect(w.pull().draft).toBe(true);
  await w.after(w.charts.commit(head, { "zoo/values.yaml": values("v1.1.0", "v1.0.0", 3) }));
  expect(w.pull()).toMatchObject({ draft: false, title: "Update owl to v1.1.0" });
});
