import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import type { Fault } from "../stand-in/github.ts";
import { botComments, chartFiles, OWL, world } from "../support/app.ts";
import { config } from "../support/workspace.ts";

test("commands that were given while the server was down are answered once, in order", async () => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  await w.stop();
  for (const verb of ["hold", "status"])
    await w.charts.comment(w.pull().number, `/chartwright ${verb}`);
  await w.start();
  const answers = () => botComments(w.pull()).filter((body) => body.includes('"answer '));
  expect(answers()).toEqual([expect.stringContaining("hold"), expect.stringContaining("status")]);
  expect(await w.writes(() => w.again())).toEqual([]);
});

test("a clone that keeps failing ends on the dashboard, until it works again", async () => {
  const w = await world();
  await w.release(w.fox, "v1.1.0");
  await w.say(w.dashboard(), "/chartwright ignore fox");
  const mend = w.github.intercept(({ git }) => (git ? { status: 503 } : undefined));
  for (const tag of ["v1.1.0", "v1.2.0"]) await w.release(w.owl, tag);
  expect(w.dashboard().body.match(/keeps failing/g)).toHaveLength(1);
  expect(w.dashboard().body).toMatch(/git fetch failed.*503.*Branch `main`/s);
  mend();
  await w.again();
  expect(w.dashboard().body).not.toContain("keeps failing");
  expect(w.pull().title).toBe("Update owl to v1.2.0");
});

test("a repository that could never be cloned gets a dashboard that says so", async () => {
  const w = await world();
  w.github.intercept(({ git }) => (git ? { status: 503 } : undefined));
  const more = await w.after(w.github.createRepository("acme/more", { files: chartFiles() }));
  expect(w.dashboard(more).body).toContain("git fetch failed");
});

test.each<[string, Fault]>([
  ["is throttled", { status: 403, headers: { "retry-after": "3600" }, body: {} }],
  ["hangs", "drop"],
])("an installation that %s holds up no other", async (trouble, fault) => {
  const w = await world();
  for (const name of ["a", "b", "c", "d"])
    await w.github.createRepository(`zenith/${name}`, { files: chartFiles() });
  const held: (() => void)[] = [];
  const mend = w.github.intercept(async ({ path }) => {
    if (!path.includes("/zenith/")) return undefined;
    if (trouble === "hangs") await new Promise<void>((resolve) => held.push(resolve));
    return fault;
  });
  await w.github.install("zenith");
  const isStruck = () => w.github.requests.some(({ path }) => path.includes("/zenith/"));
  await vi.waitFor(() => expect(isStruck()).toBe(true), 20_000);
  await w.owl.release("v1.1.0");
  await vi.waitFor(() => expect(w.open()).toHaveLength(1), 30_000);
  mend();
  for (const release of held) release();
});

test("a repository whose many look-ups hang leaves other installations their connections", async () => {
  const w = await world();
  const names = Array.from({ length: 9 }, (_, index) => `bird${index}`);
  const follow = (name: string) => ({
    github: `zenith/${name}`,
    updates: [{ value: "values.yaml", path: name }],
  });
  const files = {
    ...config(Object.fromEntries(names.map((name) => [name, follow(name)]))),
    "values.yaml": names.map((name) => `${name}: v1.0.0\n`).join(""),
  };
  for (const name of names) await w.upstream(`zenith/${name}`);
  await w.github.createRepository("zenith/charts", { files });
  const held: (() => void)[] = [];
  const mend = w.github.intercept(async ({ path }) => {
    if (/bird\d\/releases/.test(path)) await new Promise<void>((resolve) => held.push(resolve));
  });
  await w.github.install("zenith");
  await vi.waitFor(() => expect(held.length).toBeGreaterThanOrEqual(8), 20_000);
  await w.owl.release("v1.1.0");
  await vi.waitFor(() => expect(w.open()).toHaveLength(1), 30_000);
  mend();
  for (const release of held) release();
});

test("an uninstalled repository is forgotten, with its clone", async () => {
  const w = await world();
  await w.after(w.github.uninstall("acme", [w.charts]));
  expect(await w.writes(() => w.release(w.owl, "v1.1.0"))).toEqual([]);
  expect(readdirSync(join(w.data, "clones"))).toEqual([]);
});

test("a job ends quietly when the App is uninstalled under it", async () => {
  const w = await world();
  const end = w.github.intercept(async ({ push }) => {
    if (!push) return;
    end();
    await w.github.uninstall("acme");
  });
  await w.release(w.owl, "v1.1.0");
  expect([w.charts.pulls, readdirSync(join(w.data, "clones"))]).toEqual([[], []]);
});

test("a renamed repository keeps its pull request and its dashboard", async () => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  await w.after(w.charts.rename("acme/helm"));
  await w.release(w.owl, "v1.2.0");
  expect(w.charts.pulls.map(({ title }) => title)).toEqual(["Update owl to v1.2.0"]);
  expect(w.dashboard().body).toContain("v1.2.0");
});

test("an archived repository is not written to, and is synced again once it is back", async () => {
  const w = await world();
  w.charts.archived = true;
  expect(await w.writes(() => w.release(w.owl, "v1.1.0"))).toEqual([]);
  w.charts.archived = false;
  await w.again();
  expect(w.pull().head).toBe(OWL);
});

test("an empty repository is left alone until its first push", async () => {
  const w = await world({});
  expect(await w.writes(() => w.release(w.owl, "v1.1.0"))).toEqual([]);
  await w.after(w.charts.commit("main", chartFiles()));
  expect(w.pull().head).toBe(OWL);
});

test.each(["git-upload-pack", "git-receive-pack", "/pulls"])(
  "a token that expires just before POST …%s is replaced within the job",
  async (ending) => {
    // With no retry in sight, only this very job can open the pull request.
    const w = await world(chartFiles(), { CHARTWRIGHT_RETRY_DELAY: "1h" });
    const end = w.github.intercept(({ method, path }) => {
      if (method !== "POST" || !path.endsWith(ending)) return;
      end();
      w.github.expireTokens();
    });
    await w.owl.release("v1.1.0");
    await vi.waitFor(() => expect(w.open()).toHaveLength(1), 20_000);
    expect(w.github.requests.some(({ status, token }) => status === 401 && token)).toBe(true);
  },
);
