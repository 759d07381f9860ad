import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test, vi } from "vitest";
import { stringify } from "yaml";
import { packArchive } from "../../src/charts/archive.ts";
import { chartFiles, OWL, world } from "../support/app.ts";
import { startHelmRepository } from "../support/helm-repository.ts";
import { chart, manifest } from "../support/manifests.ts";
import { config } from "../support/workspace.ts";
import { chartIn, rehearsalEnvironment } from "./clusters.ts";

vi.setConfig({ testTimeout: 240_000 });

const AUTO_MERGE = { pullRequests: { autoMerge: ["patch"] } };
const holding = (template: string) => ({
  ...chartFiles(AUTO_MERGE),
  "zoo/templates/all.yaml": template,
});
const PLAIN = holding(
  "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: zoo }\ndata: { tag: {{ .Values.owl.tag }} }\n",
);
const ACCEPTED = /Rehearsed.*zoo.*installed 0\.3\.0 and upgraded to 0\.3\.1 on Kubernetes 1\.\d+\./;

async function rehearsing(context: TestContext, files: Parameters<typeof world>[0], env = {}) {
  const { CHARTWRIGHT_HELM } = await rehearsalEnvironment(context);
  return world(files, { CHARTWRIGHT_REHEARSE: "true", CHARTWRIGHT_HELM, ...env });
}

test("the pull request opens at once, and the merge waits for the rehearsal", async (context) => {
  const w = await rehearsing(context, PLAIN);
  await w.owl.release("v1.0.1");
  await expect.poll(() => w.open().length, { timeout: 60_000 }).toBe(1);
  const pull = w.pull();
  expect(pull.body).toContain("Not rehearsed yet");
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(pull).toMatchObject({ merged: true, body: expect.stringMatching(ACCEPTED) });
  const ours = w.charts.checkRuns.filter(({ name }) => name === "Chartwright");
  expect(ours.map(({ status, conclusion }) => conclusion ?? status)).toEqual([
    "in_progress",
    "success",
  ]);
});

test("a result is kept, and made again if the store is lost", async (context) => {
  const w = await rehearsing(context, PLAIN);
  await w.release(w.owl, "v1.0.1");
  const { body } = w.pull();
  expect(body).toMatch(ACCEPTED);
  expect(await w.writes(w.again)).toEqual([]);
  expect(await w.writes(() => w.after(w.charts.commit("main", { "README.md": "Owls" })))).toEqual(
    [],
  );
  await w.stop();
  for (const name of ["queue.db", "queue.db-wal", "clones"])
    rmSync(join(w.data, name), { recursive: true, force: true });
  await w.start();
  expect(w.pull().body).toBe(body);
});

test("a refusal holds the merge until an accept that comes after it", async (context) => {
  // It shows only on a cluster, where `lookup` finds something.
  const template =
    '{{ if lookup "v1" "ConfigMap" .Release.Namespace "zoo" }}{{ fail "zoo is taken" }}{{ end }}\n';
  const w = await rehearsing(context, holding(template + PLAIN["zoo/templates/all.yaml"]));
  await w.owl.release("v1.0.1");
  await expect.poll(() => w.open().length, { timeout: 60_000 }).toBe(1);
  const pull = w.pull();
  await w.say(pull, "/chartwright accept");
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(pull.body).toMatch(
    /Do not merge this unread.*0\.3\.1 was refused.*zoo is taken.*`\/chartwright accept`/s,
  );
  expect(pull.merged).toBe(false);
  await w.say(pull, "/chartwright accept");
  expect(pull.merged).toBe(true);
});

test("an upstream's chart is rehearsed with its consumer's values", async (context) => {
  const { url, files } = await startHelmRepository(
    { owl: ["1.0.0", "1.0.1"] },
    { digest: undefined },
  );
  for (const version of ["1.0.0", "1.0.1"]) {
    const secret = manifest("v1", "Secret", {
      type: `{{ if .Values.typed }}acme.io/${version}{{ end }}`,
    });
    const own = {
      ...chart("owl", [secret]),
      "owl/Chart.yaml": `apiVersion: v2\nname: owl\nversion: ${version}\n`,
    };
    files.set(`owl-${version}.tgz`, packArchive("owl", chartIn(own, "owl")));
  }
  const source = {
    repoURL: url,
    chart: "owl",
    targetRevision: "1.0.0",
    helm: { valuesObject: { typed: true } },
  };
  const w = await rehearsing(context, {
    ...config({ owl: { helm: url, chart: "owl", updates: [{ argo: "owl.yaml" }] } }),
    "owl.yaml": stringify(manifest("argoproj.io/v1alpha1", "Application", { spec: { source } })),
  });
  expect(w.pull().body).toMatch(/upgrade from 1\.0\.0 to 1\.0\.1 was refused: Secret .*immutable/);
});

test.for([
  [{ CHARTWRIGHT_REHEARSAL_TIMEOUT: "0.2s" }, "limit of 0.2 seconds"],
  [{ CHARTWRIGHT_REHEARSAL_MB: "50" }, "limit of 50 MB"],
] as const)("with %j it is stopped, and the merge is held", async ([env, cause], context) => {
  const w = await rehearsing(context, PLAIN, env);
  await w.release(w.owl, "v1.0.1");
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(w.pull().body).toContain(cause);
  expect(w.pull().body).toContain("It waits for `/chartwright accept`.");
});

test("a server that is to rehearse does not start without the programs", async () => {
  const env = { CHARTWRIGHT_REHEARSE: "true", CHARTWRIGHT_HELM: "no-helm" };
  await expect(world(PLAIN, env)).rejects.toThrow(/not on PATH: .*no-helm/);
});
