import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startRegistry } from "../stand-in/registry.ts";
import { botComments, chartFiles, chartYaml, OWL, one, world } from "../support/app.ts";
import { CONFIG, config } from "../support/workspace.ts";

test("title, labels, reviewers and sign-off, laid key by key over the organisation's", async () => {
  const w = await world(chartFiles({ pullRequests: { labels: ["charts"] } }));
  w.charts.teams.add("packagers");
  const pullRequests = {
    title: "{{charts}}: update {{upstream}} to {{tag}}",
    labels: ["bot"],
    reviewers: ["maintainer", "acme/packagers"],
    signOff: true,
  };
  await w.after(w.github.createRepository("acme/.github", { files: config({}, { pullRequests }) }));
  await w.release(w.owl, "v1.1.0");
  expect(w.pull()).toMatchObject({
    title: "zoo: update owl to v1.1.0",
    labels: ["charts"],
    reviewers: ["maintainer"],
    teamReviewers: ["packagers"],
  });
  expect(await w.charts.git("log", "-1", "--format=%(trailers)", OWL)).toMatch(
    /Signed-off-by: chartwright\[bot\] </,
  );
});

test("a reviewer whom GitHub refuses is named, and the pull request stands", async () => {
  const w = await world(chartFiles({ pullRequests: { reviewers: ["nobody"] } }));
  await w.release(w.owl, "v1.1.0");
  expect(one(botComments(w.pull()))).toContain("`nobody`");
});

test("`verified` has GitHub make the commit, which stays ours", async () => {
  const w = await world(chartFiles({ pullRequests: { verified: true } }));
  await w.release(w.owl, "v1.1.0");
  await w.release(w.owl, "v1.2.0");
  expect(w.charts.verifiedCommits).toContain(w.pull().headSha);
  expect(await w.commits(OWL)).toHaveLength(1);
  expect(await w.charts.git("for-each-ref", "refs/chartwright")).toBe("");
});

test("past the limit a release waits for room, unless a person asks for it", async () => {
  const w = await world(chartFiles({ pullRequests: { limit: 1 } }));
  await w.release(w.owl, "v1.1.0");
  await w.release(w.fox, "v1.1.0");
  await w.release(w.owl, "v2.0.0");
  expect(w.dashboard().body).toContain("fox v1.1.0 waits for room");
  await w.after(w.charts.close(w.pull(OWL).number));
  expect(w.pull().title).toBe("Update owl to v2.0.0");
  await w.say(w.dashboard(), "/bump fox");
  expect(w.open()).toHaveLength(2);
});

test("a young release waits, and the newest that is old enough is offered", async () => {
  const w = await world(chartFiles({ pullRequests: { minimumReleaseAge: "2d" } }));
  await w.owl.release("v1.1.0", { publishedAt: new Date(Date.now() - 3 * 86_400_000) });
  await w.release(w.owl, "v1.2.0");
  expect(w.pull().title).toBe("Update owl to v1.1.0");
  expect(w.dashboard().body).toMatch(
    /owl `v1.2.0` is younger than `minimumReleaseAge` until \d{4}/,
  );
});

test("a release with no date ages from when it was first seen, and then needs no event", async () => {
  const registry = await startRegistry();
  for (const tag of ["v1.0.0", "v1.1.0"]) registry.addImage("owl", tag);
  const owl = { oci: `${registry.host}/owl` };
  const w = await world(chartFiles({ pullRequests: { minimumReleaseAge: "2s" } }, { owl }));
  await vi.waitFor(() => expect(w.pull().title).toBe("Update owl to v1.1.0"), 30_000);
  const first = w.github.requests.find(
    ({ method, path }) => method === "POST" && path.endsWith("/issues"),
  );
  expect(JSON.stringify(first?.body)).toContain("is younger");
  await w.stop();
  await registry.close();
});

test("auto-merge takes only its levels, and only once a check has passed and none has not", async () => {
  const w = await world(chartFiles({ pullRequests: { autoMerge: ["patch"] } }));
  await w.release(w.owl, "v1.0.1");
  await w.release(w.fox, "v1.1.0");
  const [patch, minor] = [w.pull(OWL), w.pull("chartwright/main/fox")];
  await w.charts.check(minor.head, { conclusion: "success" });
  await w.after(w.charts.check(OWL, { name: "skipped", conclusion: "skipped" }));
  await w.charts.status(OWL, "pending");
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect([patch.merged, minor.merged]).toEqual([false, false]);
  await w.after(w.charts.status(OWL, "success"));
  expect([patch.merged, minor.merged]).toEqual([true, false]);
  expect(await w.merged(minor, "zoo/Chart.yaml")).toBe(chartYaml("0.3.2"));
});

test("a plan for a tip that has moved since is not merged", async () => {
  const w = await world(chartFiles({ pullRequests: { autoMerge: ["patch"] } }));
  await w.release(w.owl, "v1.0.1");
  const undo = w.github.intercept(async ({ path }) => {
    if (!path.endsWith("/status") || w.charts.checkRuns.length === 0) return;
    undo();
    await w.charts.commit("main", { "zoo/Chart.yaml": chartYaml("0.3.1") });
  });
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(await w.merged(w.pull(), "zoo/Chart.yaml")).toBe(chartYaml("0.3.2"));
});

test("an operator's templates replace ours, and a repository's do not", async () => {
  const folder = mkdtempSync(join(tmpdir(), "templates-"));
  writeFileSync(join(folder, "title.hbs"), "chore: {{upstream}} {{tag}}\r\n");
  const files = { ...chartFiles(), "templates/title.hbs": "Mine" };
  const w = await world(files, { CHARTWRIGHT_TEMPLATES: folder });
  await w.release(w.owl, "v1.1.0");
  expect(w.pull().title).toBe("chore: owl v1.1.0");
});

test("a pull request's own config is never obeyed", async () => {
  const w = await world();
  await w.release(w.owl, "v1.0.1");
  const { [CONFIG]: eager } = chartFiles({ pullRequests: { autoMerge: ["patch"] } });
  await w.charts.commit(OWL, { [CONFIG]: eager });
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(w.pull().merged).toBe(false);
});
