import { expect, test, vi } from "vitest";
import { parseCommands } from "../../src/bot/commands/parse.ts";
import { botComments, chartFiles, chartYaml, OWL, one, values, world } from "../support/app.ts";
import { CONFIG } from "../support/workspace.ts";

async function withPull(files = chartFiles()) {
  const w = await world(files);
  await w.owl.release("v1.1.0");
  await w.release(w.owl, "v1.2.0");
  return w;
}

test.each([
  ["/chartwright hold", ["hold"]],
  ["Looks good.\r\n/Chartwright  MERGE \r\n\r\n/bump `owl@v1`", ["merge", "bump owl@v1"]],
  ["/chartwright", ["help"]],
  ["> /chartwright merge", []],
  ["> They wrote:\n/chartwright merge", []],
  ["```\n/chartwright merge\n```", []],
  ["~~~\n```\n/chartwright merge", []],
  ["    /chartwright merge", []],
  ["`\n/chartwright merge\n`", []],
  ["<!--\n\n/chartwright merge\n\n-->", []],
  ["<pre>\n\n/chartwright merge\n\n</pre>", []],
  ["Try /chartwright merge", []],
  ["/bumpy", []],
  ["@Chartwright rebase\n@chartwright[bot], hold", ["rebase", "hold"]],
  ["@chartwright-fans rebase\n@dependabot rebase\nAsk @chartwright rebase", []],
])("the commands of %j are %j", (comment, expected) => {
  expect(parseCommands(comment).map(({ verb, args }) => [verb, ...args].join(" "))).toEqual(
    expected,
  );
});

test("`bump` retargets ours and adds an upstream, and the choice outlives recomputes", async () => {
  const w = await withPull();
  await w.release(w.fox, "v1.1.0");
  const pull = w.pull(OWL);
  expect(await w.say(pull, "/bump owl@1.1.0 fox")).toContain("owl `v1.1.0`, fox `v1.1.0`");
  expect(botComments(w.charts.pull(3)).at(-1)).toContain(`now part of #${pull.number}`);
  await w.owl.release("v1.3.0");
  await w.fox.release("v1.2.0");
  await w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.4.0") }));
  expect(await w.merged(w.pull(), "zoo/values.yaml")).toBe(values("v1.1.0", "v1.2.0"));
  await w.say(pull, "/bump");
  expect(await w.merged(pull, "zoo/values.yaml")).toBe(values("v1.3.0", "v1.0.0"));
});

test("a kept choice that the base has overtaken closes, and does not lower the base", async () => {
  const w = await withPull();
  await w.say(w.pull(), "/bump owl@v1.1.0");
  await w.after(w.charts.commit("main", { "zoo/values.yaml": values("v1.2.0", "v1.0.0") }));
  expect(w.open()).toEqual([]);
  await w.say(w.dashboard(), "/bump owl@v1.1.0");
  expect(await w.merged(w.pull(), "zoo/values.yaml")).toBe(values("v1.1.0", "v1.0.0"));
});

test("`bump` on the dashboard opens one now, though it was closed before", async () => {
  const w = await withPull();
  await w.after(w.charts.close(w.pull().number));
  expect(await w.say(w.dashboard(), "/chartwright bump")).toContain(
    "#3 on `main` is open: owl `v1.2.0`",
  );
  expect(w.pull().number).toBe(3);
});

test("`bump` on a person's pull request adds a commit, once, from the base's version", async () => {
  const w = await world({ ...chartFiles(), ".github/chartwright.yml": null });
  await w.charts.commit("mine", { "zoo/templates/new.yaml": "kind: Service\n" });
  await w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.3.4") });
  const pull = await w.charts.openPull({ head: "mine" });
  expect(await w.say(pull, "/bump")).toContain("| zoo | `0.3.4` | `0.3.5` |");
  expect(await w.merged(pull, "zoo/Chart.yaml")).toBe(chartYaml("0.3.5"));
  expect(await w.say(pull, "/bump")).toContain("nothing to change");
  await w.say(pull, "/chartwright level minor");
  expect(await w.merged(pull, "zoo/Chart.yaml")).toBe(chartYaml("0.4.0"));
  expect(w.charts.issues).toEqual([]);
});

test("`bump NAME` on a person's pull request adds that release to their work", async () => {
  const w = await withPull();
  await w.charts.commit("mine", { "zoo/values.yaml": values("v1.0.0", "v1.0.0", 5) });
  const pull = await w.charts.openPull({ head: "mine" });
  await w.say(pull, "/bump owl@v1.1.0");
  expect(await w.charts.read("mine", "zoo/values.yaml")).toBe(values("v1.1.0", "v1.0.0", 5));
  expect(await w.commits("mine")).toEqual([
    "maintainer: Update zoo/values.yaml",
    "chartwright[bot]: Update owl to v1.1.0",
  ]);
});

test("`level` is kept, and `hold` keeps the release but not a taken chart version", async () => {
  const w = await withPull();
  await w.say(w.pull(), "/chartwright level minor\n/chartwright hold");
  await w.owl.release("v1.3.0");
  await w.after(w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.4.0") }));
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.5.0"));
  expect(await w.say(w.pull(), "/chartwright status")).toContain("open and on hold: owl `v1.2.0`");
  await w.say(w.pull(), "/chartwright unhold");
  expect(w.pull().title).toBe("Update owl to v1.3.0");
});

test("`backport` plans the release afresh on another branch, also after the merge", async () => {
  const w = await withPull(chartFiles({ branches: ["main", "release-*"] }));
  const old = {
    ...chartFiles({}, { owl: { versions: "1.0.x" } }),
    "zoo/Chart.yaml": chartYaml("0.2.7"),
  };
  await w.charts.commit("release-1", old);
  const pull = w.pull();
  await w.after(w.charts.merge(pull.number));
  expect(await w.say(pull, "/chartwright backport release-2")).toContain("Did you mean release-1?");
  await w.release(w.owl, "v1.0.1");
  expect(await w.say(pull, "/chartwright backport release-1")).toContain(
    "`versions: 1.0.x`, which leaves out v1.2.0. The newest release within it is v1.0.1.",
  );
  await w.after(
    w.charts.commit("release-1", {
      [CONFIG]: chartFiles({}, { owl: { versions: "1.x" } })[CONFIG] ?? "",
    }),
  );
  await w.after(w.charts.close(w.pull().number));
  await w.say(pull, "/chartwright backport release-1");
  await w.again();
  expect(w.pull()).toMatchObject({ base: "release-1", title: "Update owl to v1.2.0 (release-1)" });
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.2.8"));
});

test.each([
  ["version", ["v1.2.1", "v2.0.0"]],
  ["minor", ["v1.1.0", "v2.0.0"]],
  ["major", ["v2.0.0"]],
])("`ignore %s` outlives the pull request, until `unignore`", async (scope, offered) => {
  const w = await withPull();
  const tags = () =>
    w
      .open()
      .map(({ title }) => title.split(" ").at(-1))
      .sort();
  await w.say(w.pull(), `/chartwright ignore ${scope}`);
  await w.owl.release("v1.2.1");
  await w.release(w.owl, "v2.0.0");
  expect(tags()).toEqual(offered);
  expect(w.dashboard().body).toMatch(/## Ignored.*owl `v1.2.0`/s);
  await w.say(w.dashboard(), "/chartwright unignore owl");
  expect(tags()).toEqual(["v1.2.1", "v2.0.0"]);
});

test("`merge` waits for checks, and a newer release clears it", async () => {
  const w = await withPull();
  const pull = w.pull();
  expect(await w.say(pull, "/chartwright merge")).toContain("waits for its checks");
  await w.release(w.owl, "v1.3.0");
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(pull.merged).toBe(false);
  expect(await w.say(pull, "/chartwright merge")).toContain("is merged");
  expect(pull.merged).toBe(true);
});

test("`merge` that arrives after a newer release is refused", async () => {
  const w = await withPull();
  w.github.holdDeliveries();
  await w.charts.comment(w.pull().number, "/chartwright merge");
  await w.owl.release("v1.3.0");
  await w.again();
  await w.charts.check(OWL, { conclusion: "success" });
  await w.after(w.github.releaseDeliveries());
  expect(one(botComments(w.pull()))).toContain("A newer release has changed");
});

test("what is refused changes nothing, and says why", async () => {
  const w = await withPull();
  const { body, headSha } = w.pull();
  w.charts.collaborators.set("helper", "triage");
  for (const [text, answer, by] of [
    ["/chartwright hold", "write permission", "helper"],
    ["/chartwright hold", "write permission", "stranger"],
    ["/chartwright rebsae", "Did you mean rebase?"],
    ["/chartwright constructor", "no such command"],
    ["/chartwright close", "command. The commands are bump, fix"],
    ["/chartwright retry", "command. The commands are"],
    ["/chartwright update", "command. The commands are"],
    ["/bump zebra", "zebra. The upstreams are owl, fox."],
    ["/chartwright level huge", "one of `patch`"],
    ["/chartwright merge tomorrow", "takes nothing after it"],
    ["/bump owel", "Did you mean owl?"],
    ["/bump owl@v9\n/chartwright merge", "Skipped"],
  ])
    expect(await w.say(w.pull(), text ?? "", by)).toContain(answer);
  expect(w.pull()).toMatchObject({ body, headSha });
  expect(await w.say(w.dashboard(), "/chartwright hold")).toContain("only on an open pull request");
  expect(await w.say(w.dashboard(), "/chartwright help")).toContain("`backport BRANCH`");
});

test("a push to a fork is refused; bots, edits and other issues are ignored", async () => {
  const w = await withPull();
  const { number } = w.pull();
  const issue = await w.charts.openIssue({ title: "Other", body: w.dashboard().body });
  const writes = await w.writes(async () => {
    await w.charts.comment(number, "/chartwright hold", { bot: true });
    await w.charts.editComment((await w.charts.comment(number, "Hm")).id, "/chartwright hold");
    await w.say(issue, "/chartwright help");
  });
  expect(writes).toEqual([]);
  const fork = await w.github.createRepository("stranger/charts", { forkOf: w.charts });
  await fork.commit("mine", { "zoo/a": "a" }, { by: "stranger" });
  const pull = await w.charts.openPull({ head: "mine", from: fork, by: "stranger" });
  expect(await w.say(pull, "/bump")).toContain("comes from a fork");
  expect(await w.say(pull, "/chartwright diff")).toContain("This is what it does to a cluster");
  expect(await w.say(pull, "/chartwright publish")).toContain("Publishing is off");
});

test("a command gets its reaction at once, survives a restart, and is answered once", async () => {
  const w = await withPull();
  const undo = w.github.intercept(({ path }) =>
    path.endsWith("/permission") ? { status: 403, headers: { "retry-after": "1" } } : undefined,
  );
  const comment = await w.charts.comment(w.pull().number, "/chartwright level major");
  await vi.waitFor(() => expect(comment.reactions).toEqual(["eyes"]), 20_000);
  await w.stop();
  undo();
  expect(botComments(w.pull())).toEqual([]);
  await w.start();
  await w.say(w.pull(), "/chartwright level minor");
  await w.after(
    w.github.redeliver(
      one(w.github.deliveries.filter(({ event }) => event === "issue_comment").slice(0, 1)),
    ),
  );
  expect(botComments(w.pull())).toHaveLength(2);
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.4.0"));
});

test("a locked conversation, which takes no reaction or comment, holds nothing up", async () => {
  const w = await withPull();
  w.github.intercept(({ method, path }) =>
    method === "POST" && /\/(reactions|comments)$/.test(path)
      ? { status: 403, body: { message: "Issue is locked." } }
      : undefined,
  );
  await w.say(w.pull(), "/chartwright ignore major");
  expect(w.open()).toEqual([]);
});

test("a `hold` outlives text that is put above the body", async () => {
  const w = await withPull();
  await w.say(w.pull(), "/chartwright hold");
  await w.charts.editBody(w.pull().number, `See TICKET-1\r\n\r\n${w.pull().body}`);
  await w.release(w.owl, "v1.3.0");
  expect(w.pull().title).toBe("Update owl to v1.2.0");
});

test("a job that is cut short between two commands loses neither", async () => {
  const w = await withPull();
  await w.say(w.dashboard(), "/chartwright ignore fox@v1.0.0");
  const undo = w.github.intercept(({ push }) => {
    if (!push) return undefined;
    undo();
    return { status: 502 };
  });
  await w.say(w.pull(), "/chartwright unignore fox\n/chartwright level minor");
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.4.0"));
});
