import { existsSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { readFolder } from "./support/read-folder.ts";

// Each imports only from itself and the rows above it.
const FOLDERS = [
  ["text"],
  ["model"],
  ["net", "git", "queue", "messages"],
  ["forge"],
  ["signing"],
  ["charts"],
  ["upstreams"],
  ["targets"],
  ["config"],
  ["discover"],
  ["plan"],
  ["check", "review"],
  ["rehearse"],
  ["publish"],
  ["bot"],
  ["server"],
  ["cli"],
];
const BOT = [
  ["repo"],
  ["updates"],
  ["branches"],
  ["pulls"],
  ["dashboard-view.ts"],
  [
    "dashboard.ts",
    "job-failure.ts",
    "publish-on-merge.ts",
    "share-facts.ts",
    "check-pull.ts",
    "rehearse-pull.ts",
  ],
  ["commands", "idle.ts"],
  ["reconcile.ts"],
];

const sources = new Map(Object.entries(readFolder("src")).filter(([path]) => path.endsWith(".ts")));
const page = readFileSync("docs/architecture.md", "utf8");
const imports = new Map(
  [...sources].map(([path, text]) => [
    path,
    Array.from(text.matchAll(/(?:from |import\(\s*|^import )"(\.[^"]+\.ts)"/gm), ([, name = ""]) =>
      posix.join(posix.dirname(path), name),
    ),
  ]),
);

/** The imports among the parts of a folder that go down its rows, or to a part that has no row. */
function againstOrder(prefix: string, rows: string[][]) {
  const partOf = (path: string) => path.slice(prefix.length).split("/")[0] ?? "";
  const rank = (path: string) => rows.findIndex((row) => row.includes(partOf(path)));
  return [...imports]
    .filter(([path]) => path.startsWith(prefix))
    .flatMap(([path, used]) =>
      used
        .filter((other) => other.startsWith(prefix) && partOf(other) !== partOf(path))
        .filter((other) => rank(other) < 0 || rank(other) >= rank(path))
        .map((other) => `${path} imports ${other}`),
    );
}

function tableUnder(heading: string) {
  const table = page.slice(page.indexOf(`| ${heading}`)).split("\n\n")[0] ?? "";
  return table
    .split("\n")
    .slice(2)
    .map((row) => Array.from((row.split("|")[1] ?? "").matchAll(/`([^`]+)`/g), ([, name]) => name));
}

function filesWith(pattern: RegExp) {
  return [...sources].flatMap(([path, text]) => (pattern.test(text) ? path : []));
}

test("each folder imports only from the rows above it", () => {
  expect(againstOrder("", FOLDERS)).toEqual([]);
});

test("each part of bot/ imports only from the rows above it", () => {
  expect(againstOrder("bot/", BOT)).toEqual([]);
});

test("the architecture page shows these orders", () => {
  expect(tableUnder("Folder in `src/`")).toEqual(FOLDERS);
  expect(tableUnder("In `src/bot/`")).toEqual(BOT);
});

test("the files that the architecture page names exist", () => {
  const named = Array.from(
    page.matchAll(/`((?:src|test|templates|docs)\/[\w./-]*)`/g),
    ([, path = ""]) => path,
  );
  expect(named.length).toBeGreaterThan(7);
  expect(named.filter((path) => !existsSync(path))).toEqual([]);
});

test("no imports go in a circle, not even those of types", () => {
  const circles: string[] = [];
  const done = new Set<string>();
  const follow = (path: string, chain: string[]) => {
    if (chain.includes(path)) circles.push([...chain.slice(chain.indexOf(path)), path].join(" > "));
    else if (!done.has(path)) {
      for (const used of imports.get(path) ?? []) follow(used, [...chain, path]);
      done.add(path);
    }
  };
  for (const path of imports.keys()) follow(path, []);
  expect(circles).toEqual([]);
});

test("outside the commands, no two modules export one name", () => {
  const declared =
    /^export (?:async |abstract )?(?:function\*?|class|interface|type|const|let|enum) (\w+)/gm;
  const owners = new Map<string, Set<string>>();
  for (const [path, text] of sources) {
    // A command's function is named after the command.
    const command = /^(?:cli|bot\/commands)\/([\w-]+)\.ts$/.exec(path)?.[1];
    for (const [, name = ""] of text.matchAll(declared))
      if (name !== command) owners.set(name, (owners.get(name) ?? new Set()).add(path));
  }
  const twice = [...owners].filter(([, paths]) => paths.size > 1);
  expect(twice.map(([name, paths]) => `${name}: ${[...paths].join(", ")}`)).toEqual([]);
});

test("only GitHub's own folders and doctor touch Octokit", () => {
  const users = filesWith(
    /"@?octokit\b|\boctokit\b[.,]|github\/client\.ts"|\.asApp\(|\.asInstallation\(/,
  );
  expect(users).toContain("forge/github/client.ts");
  expect(users.filter((path) => !/^(forge\/github|server\/(github|doctor))\//.test(path))).toEqual(
    [],
  );
});

test("bot/ and publish/ know a forge only by its interface", () => {
  expect(filesWith(/forge\/github\//).filter((path) => /^(bot|publish)\//.test(path))).toEqual([]);
});

test("reading upstreams does not load Octokit, which is slow to load", () => {
  const reached = new Set([...sources.keys()].filter((path) => path.startsWith("upstreams/")));
  for (const path of reached) for (const used of imports.get(path) ?? []) reached.add(used);
  expect(filesWith(/"(octokit|probot)"/).filter((path) => reached.has(path))).toEqual([]);
});

test("planning reads no clock and draws no lots, so equal input gives equal bytes", () => {
  const users = filesWith(/Date\.now\b|new Date\(\)|Math\.random\b|randomUUID/);
  const planning = /^(text|model|charts|targets|discover|plan|check)\//;
  expect(users.filter((path) => planning.test(path))).toEqual([]);
});
