import { expect, test, vi } from "vitest";
import { chartFiles, chartYaml, OWL, world } from "../support/app.ts";
import { config } from "../support/workspace.ts";

test("pull requests of one release link to each other, with their state", async () => {
  const w = await world(chartFiles({ branches: ["main", "old"] }));
  await w.charts.commit("old", { "zoo/Chart.yaml": chartYaml("0.2.0") });
  const more = await w.after(w.github.createRepository("acme/more", { files: chartFiles() }));
  await w.release(w.owl, "v1.1.0");
  const [main, old, other] = [w.pull(OWL), w.pull("chartwright/old/owl"), w.pull(OWL, more)];
  expect(main.body).toContain(
    `- acme/charts#${old.number} on \`old\`: open\n- acme/more#2 on \`main\`: open`,
  );
  expect(main.body).not.toContain(`acme/charts#${main.number} `);
  await w.charts.merge(main.number);
  await w.after(w.charts.close(old.number));
  expect(other.body).toMatch(/acme\/charts#2 on `main`: merged\n- acme\/charts#3 on `old`: closed/);
});

test("a public pull request does not name a private one", async () => {
  const w = await world();
  const inner = await w.github.createRepository("acme/inner", {
    files: chartFiles(),
    private: true,
  });
  await w.rest();
  // The private one's job reads no sibling, and then ends after the public one's.
  let opening = () => {};
  const isOpening = new Promise<void>((resolve) => {
    opening = resolve;
  });
  w.github.intercept(async ({ method, path }) => {
    if (method !== "POST" || !path.endsWith("/pulls")) return undefined;
    if (path.includes("/charts/")) return void (await isOpening);
    opening();
    await vi.waitFor(() => expect(w.dashboard().body).toContain("#2"), 30_000);
    return undefined;
  });
  await w.release(w.owl, "v1.1.0");
  expect(w.pull(OWL, inner).body).toContain("acme/charts#2");
  expect(w.pull().body).not.toContain("inner");
});

test("a release of a chart repository of ours names the pull request that produced it", async () => {
  const w = await world();
  const zoo = {
    github: "acme/charts",
    tag: "zoo-{{version}}",
    updates: [{ value: "zoo.yaml", path: "version" }],
  };
  const files = { ...config({ zoo }), "zoo.yaml": "version: 0.3.0\n" };
  const factory = await w.github.createRepository("acme/factory", { files });
  await w.release(w.owl, "v1.1.0");
  const { number, body } = w.pull();
  await w.charts.merge(number);
  await w.release(w.charts, "zoo-0.3.1");
  expect(w.pull(undefined, factory).body).toContain(`Aligns with acme/charts#${number}.`);
  expect(body).not.toContain("Aligns");
});

test("the dashboard shows what is held and out, and is edited only when that changes", async () => {
  const w = await world();
  expect(w.dashboard().body).toContain("| owl | `v1.0.0` | `v1.0.0` | up to date |");
  await w.release(w.owl, "v1.1.0");
  expect(w.dashboard().body).toContain("| owl | `v1.0.0` | `v1.1.0` | #2 (`v1.1.0`) |");
  await w.charts.editBody(1, w.dashboard().body.replaceAll("\n", "\r\n"));
  await w.charts.close(1);
  expect(await w.writes(w.again)).toEqual([]);
});
