import { expect, test } from "vitest";
import { botComments, OWL, world } from "../support/app.ts";
import { config } from "../support/workspace.ts";

const chart = (version: string, rest = "") =>
  `apiVersion: v2\n${rest}name: owl\nversion: ${version}\n`;
const values = (minor: number, mine = "1", other = "1") =>
  `mine: ${mine}\nminor: ${minor}\nother: ${other}\n`;

/** A copy of owl's chart 1.1.0 with a change and a file of our own, and the pull request for 1.2.0. */
async function withPull() {
  const w = await world({ "README.md": "" });
  const release = async (minor: number, own: Record<string, string> = {}) => {
    await w.owl.commit("main", {
      "chart/Chart.yaml": chart(`1.${minor}.0`),
      "chart/values.yaml": values(minor),
      "chart/since.txt": `${Math.min(minor, 2)}\n`,
      ...own,
    });
    await w.release(w.owl, `v1.${minor}.0`);
  };
  await release(1);
  await release(2);
  await w.after(
    w.charts.commit("main", {
      ...config({ owl: { updates: [{ vendor: "owl", file: "chart" }] } }),
      "owl/Chart.yaml": chart("1.1.0"),
      "owl/values.yaml": values(1, "ours"),
      "owl/since.txt": "1\n",
      "owl/@own.txt": "Ours\n",
    }),
  );
  return { ...w, release, read: (path: string) => w.merged(w.pull(), `owl/${path}`) };
}

test("the pull request folds the local changes that were carried, and shows those dropped", async () => {
  const w = await withPull();
  expect(w.pull().body).toContain("<details><summary>Local changes carried over (2)</summary>");
  expect(w.pull().body).toContain("- `owl/values.yaml`: changed here, +1, −1\n");
  expect(w.pull().body).toContain("- `owl/@own.txt`: added here, +1\n");
  await w.release(3, { "chart/values.yaml": values(3, "theirs") });
  expect(w.pull().body).toMatch(/### Findings.*\+mine: ours.*carried over \(1\)/s);
  expect(w.pull().draft).toBe(true);
});

test.each([
  ["a new file", "NOTES.md", "Mine\n", "Mine\n"],
  ["a merged file", "values.yaml", values(2, "ours", "pushed"), values(3, "ours", "pushed")],
  ["Chart.yaml", "Chart.yaml", chart("1.2.0", "icon: x\n"), chart("1.3.0", "icon: x\n")],
])("a newer release is merged on top of a person's push to %s", async (_, path, pushed, result) => {
  const w = await withPull();
  await w.after(w.charts.commit(OWL, { [`owl/${path}`]: pushed }));
  await w.release(3);
  const expected = {
    "Chart.yaml": chart("1.3.0"),
    "values.yaml": values(3, "ours"),
    "since.txt": "2\n",
    [path]: result,
  };
  for (const [name, text] of Object.entries(expected)) expect(await w.read(name)).toBe(text);
  expect([w.pull().draft, w.pull().body]).toEqual([false, expect.stringContaining("carried over")]);
  expect(await w.writes(w.again)).toEqual([]);
});

test("a newer release that would drop what a person pushed waits for them", async () => {
  const w = await withPull();
  const theirs = await w.after(
    w.charts.commit(OWL, { "owl/values.yaml": values(2, "ours", "pushed") }),
  );
  await w.release(3, { "chart/values.yaml": values(3, "1", "theirs") });
  expect([w.charts.tip(OWL), w.pull().draft]).toEqual([theirs, true]);
  expect(botComments(w.pull()).at(-1)).toContain("+other: pushed");
  expect(await w.writes(w.again)).toEqual([]);
});
