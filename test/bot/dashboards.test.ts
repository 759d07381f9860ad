import { expect, test } from "vitest";
import { world } from "../support/app.ts";

test("a listing that omits the dashboard makes no second one, and loses no ignore", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  await w.say(w.pull(), "/chartwright ignore minor");
  w.charts.losesCreators = true;
  await w.release(w.owl, "v1.0.2");
  expect([w.charts.issues.length, w.open()]).toEqual([1, []]);
});

test("a second dashboard is closed and its ignores are kept, but a person's copy is left", async () => {
  const w = await world();
  const oldest = w.dashboard();
  const ignoring = (name) => ({
    title: "Dashboard",
    body: `<!-- chartwright:dashboard v1 {"ignores":[{"name":"${name}","tag":"v1.0.1","scope":"version"}]} -->\n`,
  });
  const second = await w.charts.openIssue({ ...ignoring("owl"), by: "chartwright[bot]" });
  const copy = await w.charts.openIssue(ignoring("fox"));
  w.charts.losesCreators = true;
  await w.release(w.fox, "v1.0.1");
  expect([oldest, second, copy].map(({ state }) => state)).toEqual(["open", "closed", "open"]);
  w.charts.losesCreators = false;
  await w.release(w.owl, "v1.0.1");
  expect(w.pull().head).toBe("chartwright/main/fox");
});
