import { expect, test } from "vitest";
import { botComments, chartFiles, chartYaml, OWL, one, values, world } from "../support/app.ts";
import { discovering, images } from "../support/discovering.ts";
import { archiveOf, chart, filesOf, mergeEdits, publishing, tags } from "../support/publishing.ts";

const FOX = "chartwright/main/fox";

test("a version that two merges shared gets a follow-up, which the second links to", async () => {
  const w = await world(chartFiles({ publish: { githubRelease: {} } }));
  await w.release(w.owl, "v1.0.1");
  await w.release(w.fox, "v1.0.1");
  const [first, second] = [w.pull(OWL), w.pull(FOX)];
  w.github.holdDeliveries();
  for (const { number } of [first, second]) await w.charts.merge(number);
  await w.after(w.github.releaseDeliveries());

  const followUp = w.pull("chartwright/main/_publish");
  expect(followUp.body).toContain(`zoo \`0.3.1\` lacks #${second.number}`);
  expect(one(botComments(second))).toContain(`#${followUp.number} raises the version`);
  expect(one(botComments(first))).toContain("is published");
  expect(await w.writes(w.again)).toEqual([]);
  expect(await w.say(second, "/chartwright publish")).toMatch(
    new RegExp(`Not all that was merged.*#${followUp.number}`, "s"),
  );

  await w.after(w.charts.merge(followUp.number));
  const files = await filesOf(archiveOf(w.charts, "zoo-0.3.2"));
  expect(files["values.yaml"]).toBe(values("v1.0.1", "v1.0.1"));
  expect(await w.say(second, "/chartwright publish")).toContain("Every version is published.");
});

test("a follow-up can be declined and asked for again, and ends when the version is raised", async () => {
  const w = await world({ ...publishing(), ...chart("zoo", "1.0.0") });
  await mergeEdits(w, { "zoo/values.yaml": "a: 1\n" });
  await w.after(w.charts.close(w.pull().number));
  expect(w.open()).toEqual([]);
  await w.say(w.dashboard(), "/chartwright publish");
  const followUp = w.pull();
  await mergeEdits(w, chart("zoo", "1.1.0"));
  expect([followUp.state, tags(w.charts)]).toEqual(["closed", ["zoo-1.0.0", "zoo-1.1.0"]]);
});

test("a change that the config lets keep its version gets no follow-up", async () => {
  const w = await world(chartFiles({ publish: { githubRelease: {} } }, { owl: { bump: "none" } }));
  await w.release(w.owl, "v1.0.1");
  await w.after(w.charts.merge(w.pull().number));
  expect(w.open()).toEqual([]);
});

test("so it is with a discovered upstream that a rule lets keep it", async () => {
  const { pod } = await images({ "acme/elk": ["1.0.0", "1.0.1"] });
  const rules = [{ match: { name: "elk" }, bump: "none" }];
  const w = await world({
    ...discovering({ rules, publish: { githubRelease: {} } }),
    ...chart("zoo", "1.0.0"),
    "zoo/templates/pod.yaml": pod("acme/elk:1.0.0"),
  });
  await w.after(w.charts.merge(w.pull().number));
  expect(await w.charts.read("main", "zoo/Chart.yaml")).toContain("version: 1.0.0");
  expect(w.open()).toEqual([]);
});

test.each([
  ["merged", "merge", false, false],
  ["closed", "close", false, false],
  ["merged with a person's commit", "merge", true, false],
  ["closed with a person's commit", "close", true, true],
] as const)(
  "the branch of a pull request that was %s stays only for unmerged work",
  async (_, end, isShared, stays) => {
    const w = await world();
    await w.release(w.owl, "v1.0.1");
    if (isShared) await w.after(w.charts.commit(OWL, { "NOTES.md": "Mine\n" }));
    await w.after<unknown>(w.charts[end](w.pull().number));
    expect(!!w.charts.tip(OWL)).toBe(stays);
    expect(await w.writes(w.again)).toEqual([]);
  },
);

test("a branch stays if someone has pushed since the merge, or builds on it", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  await w.release(w.fox, "v1.0.1");
  await w.charts.commit("stacked", { a: "a" }, { from: FOX });
  await w.charts.openPull({ head: "stacked", base: FOX });
  await w.after(w.charts.close(w.pull(FOX).number));
  w.github.holdDeliveries();
  await w.charts.merge(w.pull(OWL).number);
  await w.charts.commit(OWL, { "zoo/Chart.yaml": chartYaml("0.4.0") });
  await w.after(w.github.releaseDeliveries());
  expect([!!w.charts.tip(OWL), !!w.charts.tip(FOX)]).toEqual([true, true]);
});

test("a branch that a person restores is left, so that its pull request can be reopened", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  const pull = w.pull();
  await w.after(w.charts.close(pull.number));
  await w.after(w.charts.restoreBranch(pull.number));
  await w.after(w.charts.reopen(pull.number));
  expect(w.pull()).toBe(pull);
});

test("a pull request that a new age limit closes says until when", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  const pull = w.pull();
  await w.after(w.charts.commit("main", chartFiles({ pullRequests: { minimumReleaseAge: "2d" } })));
  expect(one(botComments(pull))).toMatch(/too young until \d{4}-\d\d-\d\d \d\d:\d\d UTC/);
});

test("a pull request whose upstream joins a group names the group's, even at the limit", async () => {
  const rest = { pullRequests: { limit: 1 } };
  const w = await world(chartFiles(rest));
  await w.release(w.owl, "v1.0.1");
  const pull = w.pull();
  await w.after(w.charts.commit("main", chartFiles(rest, { owl: { group: "birds" } })));
  expect(one(botComments(pull))).toContain(
    `now part of #${w.pull("chartwright/main/birds").number}`,
  );
});
