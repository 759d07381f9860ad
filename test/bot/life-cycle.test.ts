import { expect, test } from "vitest";
import { botComments, chartFiles, chartYaml, OWL, one, values, world } from "../support/app.ts";
import { CONFIG, config } from "../support/workspace.ts";

const FOX = "chartwright/main/fox";

test("a newer release updates the pull request, and a new major gets its own", async () => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  await w.release(w.owl, "v2.0.0");
  await w.release(w.owl, "v1.1.1");
  expect(w.charts.pulls.map(({ head, title }) => [head, title])).toEqual([
    [OWL, "Update owl to v1.1.1"],
    [`${OWL}--major`, "Update owl to v2.0.0"],
  ]);
  expect(await w.commits(OWL)).toHaveLength(1);
});

test("upstreams of a group share a pull request, and the chart moves once", async () => {
  const w = await world(chartFiles({}, { owl: { group: "beasts" }, fox: { group: "beasts" } }));
  await w.release(w.owl, "v1.1.0");
  await w.release(w.fox, "v1.0.1");
  expect(w.pull("chartwright/main/beasts").title).toBe("Update owl to v1.1.0, fox to v1.0.1");
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.3.1"));
});

test("a pinned upstream moves with its pinner, and with `ahead` also by itself", async () => {
  const pinnedBy = { upstream: "owl", file: "pins", match: "fox={{tag}}" };
  const w = await world(chartFiles({}, { fox: { pinnedBy, ahead: true } }));
  await w.fox.release("v1.1.0");
  await w.fox.release("v1.2.0");
  await w.release(w.owl, "v1.1.0", { source: { pins: "fox=v1.1.0\n" } });
  expect(await w.merged(w.pull(OWL), "zoo/values.yaml")).toBe(values("v1.1.0", "v1.1.0"));
  expect(await w.merged(w.pull(`${FOX}--ahead`), "zoo/values.yaml")).toBe(
    values("v1.0.0", "v1.2.0"),
  );
});

test("when one of two pull requests to 0.3.1 merges, the other becomes 0.3.2", async () => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  await w.release(w.fox, "v1.1.0");
  await w.after(w.charts.merge(w.pull(OWL).number));
  expect(await w.merged(w.pull(FOX), "zoo/Chart.yaml")).toBe(chartYaml("0.3.2"));
  expect(w.pull().body).toContain("| zoo | `0.3.1` | `0.3.2` |");
});

test("a push to the base that leaves the plan as it is pushes nothing", async () => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  const edits = { "README.md": "Hello\n", "zoo/values.yaml": values("v1.0.0", "v1.0.0", 2) };
  expect(await w.writes(() => w.after(w.charts.commit("main", edits)))).toEqual([]);
});

test.each([
  ["already holds", { "zoo/values.yaml": values("v1.1.0", "v1.0.0") }],
  ["no longer follows", config({})],
  ["no longer follows", { [CONFIG]: null }],
  ["no longer allows", chartFiles({}, { owl: { versions: "1.0.x" } })],
])("it closes, and its branch goes, with the reason: %s", async (reason, edits) => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  await w.after(w.charts.commit("main", edits));
  expect(one(w.charts.pulls).state).toBe("closed");
  expect(one(botComments(one(w.charts.pulls)))).toContain(reason);
  expect(w.charts.tip(OWL)).toBeUndefined();
  await w.after(w.charts.commit("main", chartFiles()));
  expect(w.pull().title).toBe("Update owl to v1.1.0");
});

test("a failed look-up or a broken config leaves the pull request alone", async () => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  const before = structuredClone(w.pull());
  let failures = 3;
  w.github.intercept(({ path }) =>
    path.includes("/owl/releases") && failures-- > 0 ? { status: 503 } : undefined,
  );
  await w.again();
  expect(failures).toBeLessThan(0);
  await w.after(w.charts.commit("main", { [CONFIG]: "upstreams: {}\nbranchs: [main]\n" }));
  expect(w.dashboard().body).toMatch(/chartwright.yml:2: .*Did you mean branches/);
  expect(w.pull()).toMatchObject({ body: before.body, headSha: before.headSha, comments: [] });
});

test("a closed pull request is not offered again until there is a newer version", async () => {
  const w = await world();
  await w.release(w.owl, "v1.2.0");
  await w.charts.rename("acme/Owl-Charts");
  await w.after(w.charts.close(w.pull().number));
  expect([w.open(), w.charts.tip(OWL)]).toEqual([[], undefined]);
  expect(w.dashboard().body).toMatch(/Not offered again.*owl `v1.2.0`: #2/s);
  await w.release(w.owl, "v1.2.1");
  expect(w.pull().title).toBe("Update owl to v1.2.1");
});

test("a reverted bump is not offered again", async () => {
  const w = await world();
  await w.release(w.owl, "v1.2.0");
  const { number } = w.pull();
  await w.after(w.charts.merge(number));
  await w.after(w.charts.commit("main", chartFiles()));
  expect(w.charts.pulls).toHaveLength(1);
  await w.release(w.owl, "v1.2.1");
  expect(await w.commits(w.pull().head)).toEqual(["chartwright[bot]: Update owl to v1.2.1"]);
});

test("a chart version that was shipped and reverted is passed over", async () => {
  const w = await world();
  await w.release(w.owl, "v1.2.0");
  const { number } = w.pull();
  await w.after(w.charts.merge(number));
  await w.after(w.charts.revert(number));
  await w.release(w.owl, "v1.2.1");
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.3.2"));
  expect(w.pull().body).toMatch(/`0.3.0` \| `0.3.2`/);
  await w.charts.commit(OWL, { "NOTES.md": "Mine\n" });
  await w.release(w.owl, "v1.2.2");
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.3.2"));
  await w.charts.commit("mine", { "zoo/NOTES.txt": "Mine\n" });
  const mine = await w.charts.openPull({ head: "mine" });
  await w.say(mine, "/bump");
  expect(await w.merged(mine, "zoo/Chart.yaml")).toBe(chartYaml("0.3.2"));
  expect(await w.writes(w.again)).toEqual([]);
});

test("while it cannot be planned, a pull request whose chart version is taken is a draft", async () => {
  const w = await world();
  await w.release(w.owl, "v1.2.0");
  const taken = { "zoo/Chart.yaml": chartYaml("0.3.1") };
  await w.after(w.charts.commit("main", { ...taken, [CONFIG]: "branchs: []\n" }));
  expect(w.pull().draft).toBe(true);
  await w.after(w.charts.commit("main", { ...chartFiles(), ...taken }));
  expect(w.pull().draft).toBe(false);
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.3.2"));
});

test("a branch named `chartwright`, beside which git can make none of ours, is named", async () => {
  const w = await world();
  await w.charts.commit("chartwright", { a: "a" });
  await w.release(w.owl, "v1.2.0");
  expect(w.dashboard().body).toContain("beside the branch `chartwright`; rename or delete");
  await w.after(w.charts.deleteBranch("chartwright"));
  expect(w.pull().head).toBe(OWL);
});

test("a list that still shows a merged pull request as open gives no second one", async () => {
  const w = await world();
  await w.release(w.owl, "v1.2.0");
  await w.again();
  const isList = ({ path, query }: { path: string; query: Record<string, string> }) =>
    path.endsWith("/pulls") && query.state === "open";
  const stale = w.github.requests.findLast((request) => isList(request) && request.status === 200);
  w.github.intercept((request) =>
    isList(request) ? { status: 200, body: stale?.response } : undefined,
  );
  await w.charts.merge(w.pull().number, { method: "squash" });
  await w.rest();
  expect(one(w.charts.pulls)).toMatchObject({ merged: true, comments: [] });
});

test("a person's or a fork's pull request on our branch's name is not ours", async () => {
  const w = await world();
  const fork = await w.github.createRepository("stranger/charts", { forkOf: w.charts });
  await fork.commit(FOX, { a: "a" }, { by: "stranger" });
  await w.charts.openPull({ head: FOX, from: fork, by: "stranger" });
  const theirs = await w.charts.commit(OWL, { b: "b" });
  await w.charts.openPull({ head: OWL });
  await w.owl.release("v1.1.0");
  await w.release(w.fox, "v1.1.0");
  expect(w.open().map(({ user, head }) => [user, head])).toEqual([
    ["stranger", FOX],
    ["maintainer", OWL],
    ["chartwright[bot]", FOX],
  ]);
  expect(w.charts.tip(OWL)).toBe(theirs);
});

test("each release branch follows its own config, and a backport leaves the newer one alone", async () => {
  const w = await world(chartFiles({ branches: ["main", "release-*"] }));
  const old = {
    ...chartFiles({}, { owl: { versions: "1.0.x" } }),
    "zoo/Chart.yaml": chartYaml("0.2.0"),
  };
  await w.charts.commit("release-0.2", old);
  await w.release(w.owl, "v1.1.0");
  await w.release(w.owl, "v1.0.4");
  expect(w.charts.pulls.map(({ base, title }) => [base, title])).toEqual([
    ["main", "Update owl to v1.1.0"],
    ["release-0.2", "Update owl to v1.0.4 (release-0.2)"],
  ]);
});

test("two release branches never ship one chart version", async () => {
  const w = await world(chartFiles({ branches: ["main", "old"] }, { owl: { versions: "1.0.0" } }));
  await w.charts.commit("old", chartFiles());
  await w.release(w.owl, "v1.1.0");
  const early = w.pull("chartwright/old/owl");
  await w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.3.1") }));
  await w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.4.0") }));
  await w.release(w.fox, "v1.1.0");
  expect(early.draft).toBe(true);
  expect(one(botComments(early))).toContain("0.3.1 on old, a version that main has taken");
  expect(w.open().map(({ head }) => head)).toEqual([early.head, FOX]);
  expect(w.dashboard().body).toContain("main has taken");
  await w.after(w.charts.commit("old", { "zoo/Chart.yaml": chartYaml("0.3.5") }));
  expect([early.draft, await w.merged(early, "zoo/Chart.yaml")]).toEqual([
    false,
    chartYaml("0.3.6"),
  ]);
});

test("a finding that needs a person makes a draft, until it is accepted for that release", async () => {
  const updates = ["zoo/values.yaml", "secret.yaml"].map((value) => ({ value, path: "owl.tag" }));
  const secret = "owl:\n  tag: v1.0.0\nsops:\n  mac: ENC[AES256_GCM,data:x]\n  version: 3.9.0\n";
  const w = await world({ ...chartFiles({}, { owl: { updates } }), "secret.yaml": secret });
  await w.release(w.owl, "v1.1.0");
  expect(w.pull().draft).toBe(true);
  expect(w.pull().body).toMatch(/needs a person.*sops set/s);
  await w.say(w.pull(), "/chartwright accept");
  expect(w.pull().draft).toBe(false);
  await w.release(w.owl, "v1.1.1");
  expect(w.pull().draft).toBe(true);
});
