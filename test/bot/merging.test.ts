import { expect, test } from "vitest";
import { botComments, chartFiles, OWL, one, world } from "../support/app.ts";

async function withPatch() {
  const w = await world(chartFiles({ pullRequests: { autoMerge: ["patch"] } }));
  await w.release(w.owl, "v1.0.1");
  return { ...w, patch: w.pull(), pass: () => w.charts.check(OWL, { conclusion: "success" }) };
}

test.each([
  ["a workflow between two jobs", "github-actions", 1, false],
  ["a workflow that has yet to start", "github-actions", 0, false],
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
