import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { Header } from "tar/header";
import { expect, test } from "vitest";
import { loadDocuments } from "../../src/text/yaml/data.ts";
import { YamlFile } from "../../src/text/yaml/file.ts";
import { owlInIndex } from "../support/helm-repository.ts";
import { CONFIG, config, type Files, Workspace } from "../support/workspace.ts";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const MIB = 1024 * 1024;
const CHART = "apiVersion: v2\nname: owl\nversion: 1.0.0\n";
const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");

const INPUTS: [string, string, string][] = [
  ["an alias in its own anchor", "template: &a {x: *a}\n", "inside its own anchor"],
  ["a list that holds itself", "template: && [1, [*&]]\n", "inside its own anchor"],
  [
    "aliases of aliases",
    `a0: &a0 x\n${lines(40, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`)}`,
    "aliases that make it",
  ],
  [
    "many aliases of a long text",
    `a: &a ${"x".repeat(200_000)}\nb: [${"*a,".repeat(9000)}]\n`,
    "aliases that make it",
  ],
  [
    "a chain of aliases",
    `a0: &a0 x\n${lines(9000, (n) => `a${n + 1}: &a${n + 1} [*a${n}]`)}`,
    "100 levels",
  ],
  ["nested brackets", `a: ${"[".repeat(200_000)}${"]".repeat(200_000)}\n`, "100 levels"],
  ["nested lists", `a:\n${"- ".repeat(200_000)}x\n`, "100 levels"],
];

/** Runs the built command with little memory; a child that runs out, or on, has no status. */
function capped(files: Files, ...args: string[]) {
  const options = { cwd: new Workspace(files).root, env: {}, timeout: 60_000 };
  const node = ["--max-old-space-size=128", MAIN, ...args];
  return new Promise<{ status: number | null; said: string }>((done) => {
    const child = execFile(process.execPath, node, options, (_error, stdout, stderr) =>
      done({ status: child.exitCode, said: stdout + stderr }),
    );
  });
}

async function expectRefused(run: ReturnType<typeof capped>, cause: string) {
  const { status, said } = await run;
  expect(said).toContain(cause);
  expect(said).not.toMatch(/\bat .*:\d+:\d+|\[failed\]/);
  expect([0, 1, 2]).toContain(status);
}

const diff = (files: Files) =>
  capped({ "a/Chart.yaml": CHART, "b/Chart.yaml": CHART, ...files }, "diff", "a", "b");

test.each(INPUTS)(
  "%s is refused in a config, a chart and a manifest",
  async (_name, text, cause) => {
    const manifest = `apiVersion: v1\nkind: Pod\nmetadata: { name: owl }\n${text}`;
    await expectRefused(capped({ [CONFIG]: text }, "check"), cause);
    await expectRefused(capped({ "a/Chart.yaml": CHART + text }, "check"), cause);
    await expectRefused(diff({ "b/templates/a.yaml": manifest }), cause);
  },
);

test("a config of a megabyte is refused", async () => {
  await expectRefused(
    capped({ [CONFIG]: `ignore: [${"a,".repeat(MIB / 2)}]` }, "check"),
    "512 KiB",
  );
});

test("millions of tiny values are refused before they are parsed", async () => {
  const text = `${CHART}a: [${"1,".repeat(10_000_000)}]\n`;
  await expectRefused(capped({ "a/Chart.yaml": text }, "check"), "3 million");
  await expectRefused(diff({ "b/Chart.yaml": text }), "3 million");
});

test.each([
  [1, 6 * MIB, "more than 5 MiB"],
  [500, 4 * MIB, "more than 100 MiB"],
])("an archive of %i files of %i bytes is refused", async (count, size, cause) => {
  const zeros = gzipSync(Buffer.alloc(size));
  const members = Array.from({ length: count }, (_, index) => {
    const header = Buffer.alloc(512);
    new Header({ path: `owl/${index}`, size, type: "File", mode: 0o644 }).encode(header);
    return [gzipSync(header), zeros];
  });
  const files = { "a/Chart.yaml": CHART, "b.tgz": Buffer.concat(members.flat()) };
  await expectRefused(capped(files, "diff", "a", "b.tgz"), cause);
});

test("a download that unpacks to gigabytes is refused", async () => {
  const { origin, files } = await owlInIndex([]);
  const body = Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(4 * MIB))));
  files.set("index.yaml", { status: 200, headers: { "content-encoding": "gzip" }, body });
  const follower = config({ owl: { ...origin, updates: [{ appVersion: "a" }] } });
  const run = capped({ ...follower, "a/Chart.yaml": `${CHART}appVersion: 1.0.0\n` }, "bump");
  await expectRefused(run, "larger than 100 MiB");
});

test("anchors and nesting as people use them are read", () => {
  const shared = `base: &base\n${lines(40, (n) => `  key${n}: some value`)}`;
  const users = lines(200, (n) => `service${n}: { <<: *base, name: n${n} }`);
  const text = `${shared}${users}deep: ${"[".repeat(90)}${"]".repeat(90)}\n`;
  expect(loadDocuments(text, "a.yaml")).toMatchObject([{ service199: { key39: "some value" } }]);
  expect(new YamlFile("a.yaml", text).root.textAt("service199", "key39")).toBe("some value");
});

test("YAML that only the slower parser takes is refused past 2 million tokens", {
  timeout: 60_000,
}, () => {
  expect(() => loadDocuments(`a: !x 1\n${"#\n".repeat(1_000_001)}`, "a.yaml")).toThrow("2 million");
});
