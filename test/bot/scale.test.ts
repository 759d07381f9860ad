import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { chartFiles, chartYaml, OWL, world } from "../support/app.ts";
import { config } from "../support/workspace.ts";

type World = Awaited<ReturnType<typeof world>>;

const crd = (tag: string) => `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: owls.acme.io
spec:
  group: acme.io
  scope: Cluster
  names: { kind: Owl, plural: owls }
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: ${tag}
`;
const withAsset = (tag: string) => ({ assets: { "crds.yaml": crd(tag) } });
const followerOf = (github: string) => ({
  ...config({
    elk: { github, updates: [{ appVersion: "zoo" }, { crds: "zoo/crds", asset: "crds.yaml" }] },
  }),
  "zoo/Chart.yaml": `${chartYaml("0.3.0")}appVersion: v1.0.0\n`,
  "zoo/crds/owls.yaml": crd("v1.0.0"),
});

async function elk(w: World, name: string, isPrivate = false) {
  const files = { "README.md": "" };
  const upstream = await w.github.createRepository(name, { files, private: isPrivate });
  await w.release(upstream, "v1.0.0", withAsset("v1.0.0"));
  return upstream;
}

function follower(w: World, name: string, upstream: string, isPrivate = false) {
  const options = { files: followerOf(upstream), private: isPrivate };
  return w.after(w.github.createRepository(name, options));
}

test("a public upstream is listed and downloaded once for followers of every kind", async () => {
  const w = await world();
  const upstream = await elk(w, "acme/elk");
  await w.github.install("other");
  const followers = [
    await follower(w, "acme/a", "acme/elk"),
    await follower(w, "acme/b", "acme/elk", true),
    await follower(w, "other/c", "acme/elk"),
  ];
  // GitHub sends several events for a release, and each outdates the cache.
  w.github.holdDeliveries();
  await upstream.release("v1.1.0", withAsset("v1.1.0"));
  const from = w.github.requests.length;
  await w.after(w.github.releaseDeliveries((held) => held.slice(-1)));
  for (const repository of followers)
    expect(await repository.read(w.pull(undefined, repository).head, "zoo/crds/owls.yaml")).toBe(
      crd("v1.1.0"),
    );
  const asked = w.github.requests.slice(from).filter(({ path }) => path.includes("/elk/releases"));
  expect(asked.filter(({ route }) => route.endsWith("/releases"))).toHaveLength(1);
  expect(asked.filter(({ route }) => route.endsWith("{asset_id}"))).toHaveLength(2);
});

test("what one repository has just read of a private upstream is not given to others", async () => {
  const w = await world(chartFiles(), { CHARTWRIGHT_RETRY_DELAY: "0.001s" });
  const upstream = await elk(w, "acme/elk", true);
  // It follows itself too, with its own token.
  await upstream.commit("main", followerOf("acme/elk"));
  await w.release(upstream, "v1.1.0", withAsset("v1.1.0"));
  await w.github.install("other");
  const inner = await follower(w, "acme/inner", "acme/elk", true);
  const outsiders = [
    await follower(w, "acme/outer", "acme/elk"),
    await follower(w, "other/inner", "acme/elk", true),
  ];
  expect([upstream, inner].map((repository) => w.open(repository).length)).toEqual([1, 1]);
  for (const repository of outsiders) {
    expect(repository.pulls).toEqual([]);
    expect(w.dashboard(repository).body).toContain("answered 404");
  }
});

test("a command sees a release that no webhook told of, while a push uses what is known", async () => {
  const w = await world();
  w.github.holdDeliveries();
  await w.owl.release("v1.1.0");
  await w.github.releaseDeliveries(() => []);
  await w.after(w.charts.commit("main", { "README.md": "Charts\n" }));
  expect(w.open()).toEqual([]);
  await w.say(w.dashboard(), "/chartwright bump owl");
  await w.after(w.charts.commit("main", { "README.md": "Our charts\n" }));
  expect(w.pull(OWL).title).toContain("v1.1.0");
});

test("an idle poll asks each upstream once, and is told only that nothing has changed", async () => {
  const w = await world(chartFiles(), { CHARTWRIGHT_POLL_INTERVAL: "0.3s" });
  await w.after(w.github.createRepository("acme/more", { files: chartFiles(), private: true }));
  const next = async (count: number) => {
    const from = w.github.requests.length;
    const since = () => w.github.requests.slice(from, from + count);
    await vi.waitUntil(() => since().filter(({ status }) => status).length === count, 20_000);
    return since().map(({ status, path }) => `${status} ${path}`);
  };
  await next(4);
  const seen = (await next(6)).sort();
  expect(seen).toEqual(
    ["fox", "owl"].flatMap((name) => Array(3).fill(`304 /repos/acme/${name}/releases`)),
  );
});

test("clones past their room are deleted, and made again when they are needed", async () => {
  const w = await world(chartFiles(), { CHARTWRIGHT_CLONES_MB: "0" });
  await w.release(w.owl, "v1.1.0");
  await w.release(w.owl, "v1.2.0");
  expect(w.pull().title).toContain("v1.2.0");
  expect(readdirSync(join(w.data, "clones"))).toEqual([]);
});
