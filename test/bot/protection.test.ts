import { expect, test } from "vitest";
import { MAX_ATTEMPTS } from "../../src/queue/queue.ts";
import { botComments, chartFiles, OWL, world } from "../support/app.ts";

async function withPatch(protection?: "strict" | "queue") {
  const w = await world(chartFiles({ pullRequests: { autoMerge: ["patch"] } }));
  w.charts.protection = protection;
  await w.release(w.owl, "v1.0.1");
  return { ...w, patch: w.pull(), pass: () => w.after(w.charts.status(OWL, "success")) };
}

test("a merge that finds the base modified is tried again with no event, but not for ever", async () => {
  const w = await withPatch();
  w.charts.staleMerges = 100;
  await w.pass();
  expect(100 - w.charts.staleMerges).toBe(MAX_ATTEMPTS);
  expect(w.dashboard().body).toContain("Base branch was modified");
  w.charts.staleMerges = 2;
  await w.pass();
  expect([w.patch.merged, botComments(w.patch)]).toEqual([true, []]);
});

test("a branch that must be up to date is brought there once its merge is due, and checked anew", async () => {
  const w = await withPatch("strict");
  const head = w.patch.headSha;
  await w.after(w.charts.commit("main", { "README.md": "Hello\n" }));
  expect(w.patch.headSha).toBe(head);
  await w.pass();
  expect([w.patch.merged, await w.charts.read(OWL, "README.md")]).toEqual([false, "Hello\n"]);
  await w.pass();
  expect([w.patch.merged, botComments(w.patch)]).toEqual([true, []]);
});

test("a merge queue is joined, left on `hold`, and not joined again after it drops the pull request", async () => {
  const w = await withPatch("queue");
  const isQueued = () => !!w.patch.queueRef;
  await w.pass();
  expect(isQueued()).toBe(true);
  expect(w.dashboard().body).toContain("its turn in the merge queue");
  await w.say(w.patch, "/chartwright hold");
  expect(isQueued()).toBe(false);
  await w.say(w.patch, "/chartwright unhold");
  expect(isQueued()).toBe(true);

  await w.after(w.charts.dequeue(w.patch.number));
  expect(isQueued()).toBe(false);
  expect(w.patch.body).toContain("taken out of the merge queue");
  await w.say(w.patch, "/chartwright merge");
  expect(isQueued()).toBe(true);
});

test("a branch that a person has queued is left alone, and a newer release follows the merge", async () => {
  const w = await withPatch("queue");
  await w.after(w.charts.enqueue(w.patch.number));
  const writes = await w.writes(() => w.release(w.owl, "v1.0.2"));
  expect(writes.filter((line) => /receive-pack|pulls/.test(line))).toEqual([]);
  await w.after(w.charts.merge(w.patch.number));
  expect([w.patch.title, w.pull().title]).toEqual(["Update owl to v1.0.1", "Update owl to v1.0.2"]);
});
