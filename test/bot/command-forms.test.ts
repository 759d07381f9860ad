import { expect, test } from "vitest";
import { parseCommands } from "../../src/bot/commands/parse.ts";
import { botComments, chartYaml, OWL, world } from "../support/app.ts";
import { discovering, images } from "../support/discovering.ts";
import { config } from "../support/workspace.ts";

test("`bump` takes a level, a tag alone, and a name and a tag apart", async () => {
  const w = await world();
  await w.owl.release("v1.0.1");
  await w.fox.release("v1.0.1");
  await w.release(w.owl, "v1.0.2");
  const pull = w.pull(OWL);
  expect(await w.say(pull, "/bump minor")).toContain("now take a minor step");
  expect(await w.merged(pull, "zoo/Chart.yaml")).toBe(chartYaml("0.4.0"));
  expect(await w.say(pull, "/bump 1.0.1")).toContain("owl `v1.0.1`");
  expect(await w.say(pull, "/bump owl 1.0.2 fox")).toContain("owl `v1.0.2`, fox `v1.0.1`");
  expect(await w.say(pull, "/bump 1.0.1")).toContain("`/chartwright bump owl@1.0.1`");
  expect(await w.say(w.dashboard(), "/chartwright ignore owl v1.0.1")).toContain("Now ignoring");
});

test("an upstream that is called `minor` is meant by `bump minor`", async () => {
  const updates = [{ value: "values.yaml", path: "tag" }];
  const w = await world({
    ...config({ minor: { github: "acme/owl", updates } }),
    "values.yaml": "tag: v1.0.0\n",
  });
  await w.release(w.owl, "v1.0.1");
  expect(await w.say(w.pull(), "/bump minor")).toContain("The choice is kept");
});

test("the App is called by a mention, also under the name that it was given", async () => {
  expect(parseCommands("@Acme-Charts hold\n@chartwright status", "acme-charts[bot]")).toEqual([
    { verb: "hold", args: [] },
    { verb: "status", args: [] },
  ]);
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  expect(await w.say(w.pull(), "@someone hold\n\n@chartwright rebase")).toContain(
    "up to date with",
  );
  expect(w.pull().body).not.toContain("On hold");
});

test("commands in a review and on a line are carried out, and each answered once", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  const pull = w.pull();
  await w.after(
    w.charts.review(pull.number, {
      body: "/chartwright level minor",
      lines: ["Hm", "/chartwright hold"],
    }),
  );
  await w.again();
  expect(botComments(pull)).toEqual([
    expect.stringContaining("minor step"),
    expect.stringContaining("On hold"),
  ]);
  expect(pull.lineComments.map(({ reactions }) => reactions)).toEqual([[], ["eyes"]]);
  expect(await w.merged(pull, "zoo/Chart.yaml")).toBe(chartYaml("0.4.0"));
  await w.after(w.charts.review(pull.number, { body: "/chartwright unhold", by: "stranger" }));
  expect(botComments(pull).at(-1)).toContain("write permission");
});

test("`/bump` gives README rows their values' types, and a new list of changes", async () => {
  const chart = (...changes: string[]) =>
    `apiVersion: v2\nname: zoo\nversion: 0.3.0\nannotations:\n  artifacthub.io/changes: |\n${changes.map((text) => `    - kind: changed\n      description: ${text}\n`).join("")}`;
  const rows = [
    ["replicas", "1", "int | `1`", "3", "int | `3`"],
    ["debug", "false", "bool | `false`", "true", "bool | `true`"],
    ["share", "1", "int | `1`", "0.50", "float | `0.5`"],
    ["port", '"80"', 'string | `"80"`', "80", "int | `80`"],
    ["name", "owl", 'string | `"owl"`', "~", "string | `nil`"],
    ["args", "[]", "list | `[]`", "[a, 2]", 'list | `["a",2]`'],
    [
      "limits",
      "{b: 1, a: x}",
      'object | `{"a":"x","b":1}`',
      "{b: 2, a: x}",
      'object | `{"a":"x","b":2}`',
    ],
  ];
  const values = (at: number) => rows.map((row) => `${row[0]}: ${row[at]}\n`).join("");
  const readme = (at: number) => rows.map((row) => `| ${row[0]} | ${row[at]} |  |\n`).join("");
  const w = await world({
    ...config({}),
    "zoo/Chart.yaml": chart("Bump owl to v1.0.0"),
    "zoo/values.yaml": values(1),
    "zoo/README.md": readme(2),
  });
  const bumped = async (head: string, edits: Record<string, string>) => {
    await w.charts.commit(head, edits);
    const pull = await w.charts.openPull({ head, title: "Run three owls" });
    await w.say(pull, "/bump");
    expect(await w.say(pull, "/bump")).toContain("nothing to change");
    return (await w.charts.read(head, "zoo/Chart.yaml")).replace("0.3.1", "0.3.0");
  };
  expect(await bumped("mine", { "zoo/values.yaml": values(3) })).toBe(chart("Run three owls"));
  expect(await w.charts.read("mine", "zoo/README.md")).toBe(readme(4));
  expect(await bumped("told", { "zoo/Chart.yaml": chart("Bump owl to v1.0.0", "My words") })).toBe(
    chart("My words"),
  );
});

test("`bump` and `backport` work on a discovered upstream", async () => {
  const { pod } = await images({ "acme/owl": ["1.0.0", "1.1.0", "1.2.0"] });
  const w = await world({
    ...discovering({ branches: ["main", "release-*"] }),
    "a.yaml": pod("acme/owl:1.0.0"),
  });
  const pull = w.pull();
  expect(await w.say(pull, "/chartwright bump owl@1.1.0")).toContain("owl `1.1.0`");
  await w.again();
  expect(await w.merged(pull, "a.yaml")).toBe(pod("acme/owl:1.1.0"));
  await w.after(w.charts.commit("release-1", { "b.yaml": pod("acme/owl:1.0.0") }));
  expect(await w.say(pull, "/chartwright backport release-1")).toContain("owl `1.1.0`");
  await w.again();
  const backport = w.pull(pull.head.replace("main", "release-1"));
  expect(await w.merged(backport, "b.yaml")).toBe(pod("acme/owl:1.1.0"));
  await w.say(pull, "/chartwright bump");
  expect(await w.merged(pull, "a.yaml")).toBe(pod("acme/owl:1.2.0"));
});
