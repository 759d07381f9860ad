import { expect, it } from "vitest";
import { runProgram } from "../../src/cli/program.ts";
import { CONFIG, config, expectRefusal, Workspace } from "../support/workspace.ts";

const names = ["elk", "fox", "owl"];
const files = {
  "a.yaml": names.map((name) => `${name}:\n  image: my.io/a/${name}:1.0.0\n`).join(""),
};
const releases = { elk: ["1.0.0"], fox: ["1.0.0", "2.0.0"], owl: ["1.1.0", "1.2.0-rc.1"] };
const following = (name: string, more = {}): object => ({
  updates: [{ image: `my.io/a/${name}` }],
  ...more,
});

it("shows a table of what init would follow, and writes nothing", async () => {
  const { stdout, stderr, exit, changed } = await new Workspace(files, releases).run("outdated");
  expect(stdout).toBe(`Upstream  Held   Latest  Update
elk       1.0.0  1.0.0   up to date
fox       1.0.0  2.0.0   major
owl       1.0.0  1.1.0   minor

2 of 3 can be updated.
`);
  expect([exit, changed, stderr]).toEqual([
    0,
    {},
    expect.stringMatching(/^note There is no config/),
  ]);
});

it("keeps to the config's upstreams and ranges", async () => {
  const own = config({ fox: following("fox", { versions: "1.x" }) });
  const { json } = await new Workspace({ ...files, ...own }, releases).json("outdated");
  expect(json).toMatchObject({
    upstreams: [{ name: "fox", held: "1.0.0", latest: "1.0.0", update: null }],
    findings: [],
  });
});

it("reports each upstream that fails, and hides no other", async () => {
  const own = config({ elk: following("gone"), fox: following("fox"), owl: following("owl") });
  const workspace = new Workspace({ ...files, ...own }, { elk: ["1.0.0"], owl: ["1.1.0"] });
  const { json, exit } = await workspace.json("outdated");
  expect(json.upstreams).toMatchObject([
    { name: "elk", held: null, latest: null, error: expect.stringContaining("No file") },
    { name: "fox", held: "1.0.0", latest: null, error: expect.stringContaining("fox") },
    { name: "owl", held: "1.0.0", latest: "1.1.0" },
  ]);
  expect([exit, json.findings.length]).toEqual([1, 2]);
});

it("refuses a broken config rather than going without", async () => {
  expectRefusal(
    await new Workspace({ [CONFIG]: "upstream: {}" }).run("outdated"),
    "unknown key",
    2,
  );
});

it("counts its progress on a terminal, and clears the line", async () => {
  const { root, mirror } = new Workspace(files, releases);
  let shown = "";
  await runProgram(["outdated", "--json", "--mirror", mirror], {
    cwd: root,
    env: {},
    stdout: { write: () => true },
    stderr: { isTTY: true, write: (text) => (shown += text) },
  });
  expect(shown.split("\r\x1b[K").slice(-2)).toEqual(["Looking up upstreams: 3 of 3", ""]);
});
