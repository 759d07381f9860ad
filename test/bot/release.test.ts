import { rm } from "node:fs/promises";
import { join } from "node:path";
import { marked } from "marked";
import { expect, test, vi } from "vitest";
import { chartFiles, chartYaml, OWL, one, values, world } from "../support/app.ts";
import { readFolder } from "../support/read-folder.ts";
import { config } from "../support/workspace.ts";

test("the provider-rke2 case, through the App, gives the maintainer's own change", async (context) => {
  const cases = process.env.CHARTWRIGHT_CASES;
  if (!cases) return context.skip("CHARTWRIGHT_CASES does not name the replay cases");
  const part = (name: string) => readFolder(join(cases, "provider-rke2", name));
  const w = await world(part("before"));
  const rke2 = await w.github.createRepository("rancher/cluster-api-provider-rke2");
  await w.after(w.github.install("rancher"));
  await w.release(rke2, "v0.15.1", { assets: part("mirror/rke2/v0.15.1/assets") });
  expect(await w.charts.files(w.pull().head)).toEqual({ ...part("before"), ...part("after") });
});

test("a release opens one pull request, with its moves, chart versions and notes", async () => {
  const w = await world();
  expect(w.open()).toEqual([]);
  await w.release(w.owl, "v1.1.0", { notes: "Flies **faster**." });
  expect(w.pull()).toMatchObject({ head: OWL, title: "Update owl to v1.1.0", draft: false });
  expect(w.pull().body).toMatch(
    /\| owl \| `v1.0.0` \| \[`v1.1.0`\]\(http.*\| zoo \| `0.3.0` \| `0.3.1` \|/s,
  );
  expect(w.pull().body).toContain("> Flies **faster**.");
  expect(await w.charts.files(OWL)).toEqual({
    ...chartFiles(),
    "zoo/Chart.yaml": chartYaml("0.3.1"),
    "zoo/values.yaml": values("v1.1.0", "v1.0.0"),
  });
  expect(await w.commits(OWL)).toEqual(["chartwright[bot]: Update owl to v1.1.0"]);
});

test("the same event again, a restart and a lost cache write nothing", async () => {
  const w = await world();
  await w.release(w.owl, "v1.1.0");
  await w.release(w.fox, "v1.0.1");
  const writes = await w.writes(async () => {
    for (const delivery of w.github.deliveries.filter(({ event }) => event === "release"))
      await w.after(w.github.redeliver(delivery));
    await w.stop();
    await rm(w.data, { recursive: true });
    await w.start();
  });
  expect(writes).toEqual([]);
  expect(w.charts.pulls).toHaveLength(2);
});

test("a release reaches every repository that follows it, and no other is cloned", async () => {
  const w = await world();
  const more = await w.after(w.github.createRepository("acme/more", { files: chartFiles() }));
  await w.release(w.owl, "v1.1.0");
  expect([w.pull().head, w.pull(OWL, more).head]).toEqual([OWL, OWL]);
  expect(w.github.requests.filter(({ git, path }) => git && path.includes("/owl"))).toEqual([]);
});

test("an upstream that sends no webhooks is polled, with conditional requests", async () => {
  const w = await world({ ...chartFiles(), ...config({}) }, { CHARTWRIGHT_POLL_INTERVAL: "0.1s" });
  const far = await w.upstream("elsewhere/owl");
  await w.after(w.charts.commit("main", chartFiles({}, { owl: { github: "elsewhere/owl" } })));
  const from = w.github.requests.length;
  const polls = () => w.github.requests.slice(from).filter(({ status }) => status !== 0);
  await vi.waitFor(() => expect(polls().length).toBeGreaterThan(8), 20_000);
  expect(
    polls().filter(({ status, path }) => status !== 304 && path.includes("/releases")),
  ).toEqual([]);
  await far.release("v1.2.0");
  await vi.waitFor(() => expect(w.pull().title).toBe("Update owl to v1.2.0"), 20_000);
});

test("release notes notify nobody, link back nowhere, hold no marker or command, and fit", async () => {
  const w = await world();
  const notes = [
    "Thanks @someone and @acme/team, see #12, GH-13, acme/owl#14 and https://github.com/acme/owl/pull/15",
    '</details><img src="x"> <!-- chartwright:pull v1 {"hold":true} -->',
    "/chartwright merge",
    "word ".repeat(40_000),
  ].join("\n\n");
  await w.release(w.owl, "v1.1.0", { notes: notes.slice(0, 124_000) });
  const { body } = w.pull();
  const html = await marked(body.slice(body.indexOf("\n")));
  expect(html).not.toMatch(/@someone|@acme|#1[2-5]|GH-13|\/\/github\.com|<img|<!--/);
  expect(html.match(/<\/details>/g)).toHaveLength(2);
  expect(body).not.toMatch(/^\/chartwright/m);
  expect(body).toContain("The rest is in");
  expect(body.length).toBeLessThan(65_536);
});

test("a release whose asset is not there yet waits on the dashboard, and is tried again", async () => {
  const metadata = "releaseSeries:\n  - { major: 1, minor: 1, contract: v1beta1 }\n";
  const w = await world({
    ...config({ owl: { updates: [{ provider: "cm.yaml", asset: "core-components.yaml" }] } }),
    "cm.yaml":
      "kind: ConfigMap\nmetadata:\n  name: v1.0.0\ndata:\n  components: x\n  metadata: x\n",
  });
  const release = await w.release(w.owl, "v1.1.0", { assets: { "metadata.yaml": metadata } });
  expect(w.open()).toEqual([]);
  expect(w.dashboard().body).toMatch(/### Waiting.*has no asset core-components.yaml/s);
  release.addAsset("core-components.yaml", "apiVersion: v1\nkind: Namespace\n");
  await vi.waitFor(() => expect(w.dashboard().body).not.toContain("Waiting"), 20_000);
  expect(await w.charts.read(w.pull().head, "cm.yaml")).toContain("kind: Namespace");
});

test("a rate limit at the eighth of 25 pull requests still ends in exactly 25", async () => {
  const names = Array.from({ length: 25 }, (_, index) => `owl${index}`);
  const entry = (name: string) => [
    name,
    { github: "acme/owl", updates: [{ value: `${name}.yaml`, path: "tag" }] },
  ];
  const w = await world({
    ...config(Object.fromEntries(names.map(entry)), { pullRequests: { limit: 25 } }),
    ...Object.fromEntries(names.map((name) => [`${name}.yaml`, "tag: v1.0.0\n"])),
  });
  let count = 0;
  w.github.intercept(({ method, path }) => {
    if (method === "POST" && path.endsWith("/pulls") && ++count === 8)
      return {
        status: 403,
        headers: { "retry-after": "1" },
        body: { message: "secondary rate limit" },
      };
  });
  await w.owl.release("v1.1.0");
  await vi.waitFor(
    () => expect(w.charts.issues[0]?.body.match(/#\d+ \(/g)).toHaveLength(25),
    100_000,
  );
  expect(new Set(w.open().map(({ head }) => head)).size).toBe(25);
  expect([w.charts.pulls.length, count]).toEqual([25, 26]);
}, 120_000);

test("a pull request that was made although GitHub answered 502 is not made twice", async () => {
  const w = await world(chartFiles({ pullRequests: { labels: ["charts"] } }));
  const undo = w.github.intercept(({ method, path }) => {
    if (method !== "POST" || !path.endsWith("/pulls")) return;
    undo();
    return { status: 502, after: true };
  });
  await w.release(w.owl, "v1.1.0");
  expect(one(w.charts.pulls).labels).toEqual(["charts"]);
});

test("a token that has expired is replaced, and each is narrowed to one repository", async () => {
  const w = await world();
  w.github.expireTokens();
  await w.release(w.owl, "v1.1.0");
  expect(w.pull().head).toBe(OWL);
  const pushed = w.github.requests.findLast(({ push }) => push)?.token;
  const minted = w.github.requests.find(({ response }) =>
    JSON.stringify(response ?? "").includes(`${pushed}`),
  );
  expect(minted?.body).toEqual({ repository_ids: [w.charts.id] });
});

test("a private upstream is read for a private repository, and never for a public one", async () => {
  const w = await world();
  const files = chartFiles({}, { owl: { github: "acme/secret" } });
  const secret = await w.github.createRepository("acme/secret", {
    files: { a: "" },
    private: true,
  });
  await secret.release("v1.1.0");
  const inner = await w.github.createRepository("acme/inner", { files, private: true });
  await w.after(w.charts.commit("main", files));
  expect([w.open(inner).length, w.open().length]).toEqual([1, 0]);
  expect(w.dashboard().body).toContain("Needs attention");
});
