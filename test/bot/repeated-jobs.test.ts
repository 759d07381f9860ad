import { expect, test } from "vitest";
import { OWL, world } from "../support/app.ts";
import { chartArchive, startHelmRepository } from "../support/helm-repository.ts";
import { config } from "../support/workspace.ts";

const OLD_TIME = 'generated: "2020-01-01T00:00:00Z"';

/** A chart with a lock that depends on `name`. */
function locked(folder: string, name: string, version: string, repository: string) {
  const dependencies = `dependencies:\n- name: ${name}\n  repository: ${repository}\n  version: ${version}\n`;
  return {
    [`${folder}/Chart.yaml`]: `apiVersion: v2\nname: ${folder}\nversion: 0.1.0\n${dependencies}`,
    [`${folder}/Chart.lock`]: `${dependencies}digest: sha256:0\n${OLD_TIME}\n`,
  };
}

/** `app` locks owl, and `site` locks `app` and commits its archive, which holds the first lock. */
async function withLocks() {
  const { url } = await startHelmRepository({ owl: ["1.0.0", "1.0.1"] });
  const owl = { helm: url, chart: "owl", updates: [{ dependency: "app" }] };
  return world({
    ...config({ owl }, { pullRequests: { autoMerge: ["patch"] } }),
    ...locked("app", "owl", "1.0.0", url),
    ...locked("site", "app", "0.1.0", "file://../app"),
    "site/charts/app-0.1.0.tgz": chartArchive("app", "0.1.0"),
  });
}

test("a pull request that changes locks is pushed once, and merges when its check passes", async () => {
  const w = await withLocks();
  const pull = w.pull();
  expect(await w.merged(pull, "site/Chart.lock")).not.toContain(OLD_TIME);
  expect(await w.writes(w.again)).toEqual([]);
  expect(await w.writes(() => w.after(w.charts.commit("main", { "NOTES.md": "" })))).toEqual([]);
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(pull.merged).toBe(true);
});

test("a second job writes nothing where a person has committed beside the locks", async () => {
  const w = await withLocks();
  await w.after(w.charts.commit(OWL, { "NOTES.md": "Mine\n" }));
  expect(await w.writes(w.again)).toEqual([]);
});
