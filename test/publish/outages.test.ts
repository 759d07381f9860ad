import { expect, test } from "vitest";
import { sha256 } from "../../src/net/parse-answer.ts";
import type { Fault } from "../stand-in/github.ts";
import type { Exchange } from "../stand-in/http/traffic.ts";
import { botComments, one, world } from "../support/app.ts";
import {
  archiveOf,
  chart,
  indexed,
  indexOf,
  mergeEdits,
  publishing,
  RELEASE_AND_INDEX,
  startWritableRegistry,
  tags,
} from "../support/publishing.ts";

async function everywhere() {
  const registry = await startWritableRegistry();
  const w = await world(publishing({ ...RELEASE_AND_INDEX, oci: `${registry.host}/acme` }));
  return { w, registry };
}

const STEPS = [
  ["the draft", /^POST .*\/releases$/],
  ["the upload", /^POST .*\/assets$/],
  ["the release", /^PATCH .*\/releases\/\d+$/],
  ["a blob", /^PUT .*\/blobs\//],
  ["the manifest", /^PUT .*\/manifests\//],
  ["the index", /^POST .*\/git-receive-pack$/],
  ["the comment", /^POST .*\/comments$/],
] as const;
const FAULTS: [string, Fault][] = [
  ["fails", { status: 502 }],
  ["is done, but its answer is lost", { after: true, fault: "drop" }],
];

test.each(
  STEPS.flatMap(([step, request]) => FAULTS.map(([how, fault]) => ({ step, request, how, fault }))),
)("when $step $how, the retry ends in one complete release", async ({ request, fault }) => {
  const { w, registry } = await everywhere();
  const seen = { faults: 0, isIndexedEarly: false };
  const interceptor = ({ method, path }: Exchange) => {
    if (w.charts.tip("gh-pages") && tags(w.charts)[0] !== "zoo-1.0.0") seen.isIndexedEarly = true;
    if (seen.faults > 0 || !request.test(`${method} ${path}`)) return undefined;
    seen.faults += 1;
    return fault;
  };
  w.github.intercept(interceptor);
  registry.traffic.intercept(interceptor);
  const pull = await mergeEdits(w, chart("zoo", "1.0.0"));
  const archive = archiveOf(w.charts, "zoo-1.0.0");
  expect(seen).toEqual({ faults: 1, isIndexedEarly: false });
  expect([tags(w.charts), await indexed(w.charts)]).toEqual([["zoo-1.0.0"], ["zoo-1.0.0"]]);
  expect(one(w.charts.releases).assets).toHaveLength(1);
  expect(`sha256:${(await indexOf(w.charts)).zoo?.[0]?.digest}`).toBe(sha256(archive));
  expect(registry.pushed()).toEqual(["acme/zoo:1.0.0"]);
  expect(registry.stored.get(`/v2/acme/zoo/blobs/${sha256(archive)}`)).toEqual(archive);
  expect(one(botComments(pull))).toContain("is published");
});

test("a lasting outage is told once, and `/chartwright publish` completes the release", async () => {
  const { w, registry } = await everywhere();
  const mend = registry.traffic.intercept(({ method }) =>
    method === "POST" ? { status: 403 } : undefined,
  );
  const pull = await mergeEdits(w, chart("zoo", "1.0.0"));
  expect(one(botComments(pull))).toMatch(
    /was not published to .*acme.*refuses the push.*\/chartwright publish/s,
  );
  expect(await indexed(w.charts)).toEqual(["zoo-1.0.0"]);
  mend();
  expect(await w.say(pull, "/chartwright publish")).toContain("is published");
  expect(botComments(pull)[0]).toContain("is published");
  expect([tags(w.charts), await indexed(w.charts)]).toEqual([["zoo-1.0.0"], ["zoo-1.0.0"]]);
});

test("an empty asset that a failed upload left is replaced", async () => {
  const w = await world(publishing());
  const stop = w.github.intercept(({ method, path }) => {
    if (method !== "POST" || !path.endsWith("/assets")) return undefined;
    one(w.charts.releases).addAsset("zoo-1.0.0.tgz", "", { state: "starter" });
    stop();
    return { status: 502 };
  });
  await mergeEdits(w, chart("zoo", "1.0.0"));
  expect(one(one(w.charts.releases).assets).state).toBe("uploaded");
  expect(await indexed(w.charts)).toEqual(["zoo-1.0.0"]);
});

test("what someone pushes to the pages branch meanwhile survives", async () => {
  const w = await world({ ...publishing(), ...chart("zoo", "1.0.0") });
  const stop = w.github.intercept(async ({ push }) => {
    if (!push) return;
    stop();
    await w.charts.commit("gh-pages", { "README.md": "Hello" });
  });
  await w.after(w.charts.commit("main", chart("zoo", "1.0.1")));
  expect(await w.charts.read("gh-pages", "README.md")).toBe("Hello");
  expect(await indexed(w.charts)).toEqual(["zoo-1.0.1", "zoo-1.0.0"]);
});

test("a chart is released where GitHub cuts off a long page of releases", async () => {
  const w = await world(publishing());
  w.github.intercept(({ path, query }) =>
    path.endsWith("/releases") && query.per_page === "100" ? { status: 504 } : undefined,
  );
  await mergeEdits(w, chart("zoo", "1.0.0"));
  expect(tags(w.charts)).toEqual(["zoo-1.0.0"]);
});

test("a registry that cannot even be read holds up neither the release nor the index", async () => {
  const { w, registry } = await everywhere();
  registry.traffic.intercept(() => ({ status: 403 }));
  const pull = await mergeEdits(w, chart("zoo", "1.0.0"));
  expect([tags(w.charts), await indexed(w.charts)]).toEqual([["zoo-1.0.0"], ["zoo-1.0.0"]]);
  expect(one(botComments(pull))).toMatch(/was not published to .*acme.*answered 403/s);
});

test.for(["POST", "PATCH"])(
  "a release refused at its %s is explained, and the registry gets the chart",
  async (refused) => {
    const { w, registry } = await everywhere();
    w.github.intercept(({ method, path }) =>
      method === refused && /\/releases(\/\d+)?$/.test(path)
        ? { status: 403, body: { message: "Resource not accessible by integration" } }
        : undefined,
    );
    const pull = await mergeEdits(w, chart("zoo", "1.0.0"));
    expect(one(botComments(pull))).toMatch(/not published to `GitHub releases, index.*workflows/s);
    expect([registry.pushed(), await indexed(w.charts)]).toEqual([["acme/zoo:1.0.0"], []]);
  },
);

test("a registry that answers HEAD and refuses GET holds up no other, before or after it has the chart", async () => {
  const { w, registry } = await everywhere();
  const noDownload = ({ method }: Exchange) => (method === "GET" ? { status: 403 } : undefined);
  const mendRegistry = registry.traffic.intercept(noDownload);
  const mendIndex = w.github.intercept(({ push }) => (push ? { status: 403 } : undefined));
  const pull = await mergeEdits(w, chart("zoo", "1.0.0"));
  expect([tags(w.charts), registry.pushed()]).toEqual([["zoo-1.0.0"], []]);
  mendRegistry();
  await w.say(pull, "/chartwright publish");
  expect([registry.pushed(), await indexed(w.charts)]).toEqual([["acme/zoo:1.0.0"], []]);
  registry.traffic.intercept(noDownload);
  mendIndex();
  await w.say(pull, "/chartwright publish");
  expect(await indexed(w.charts)).toEqual(["zoo-1.0.0"]);
});

test("where the only copy of a version cannot be downloaded, no other bytes go out under it", async () => {
  const { w, registry } = await everywhere();
  registry.stored.set("/v2/acme/zoo/manifests/1.0.0", Buffer.from("{}"));
  registry.traffic.intercept(({ method }) => (method === "GET" ? { status: 403 } : undefined));
  const pull = await mergeEdits(w, chart("zoo", "1.0.0"));
  expect([tags(w.charts), await indexed(w.charts)]).toEqual([[], []]);
  expect(one(botComments(pull))).toContain("answered 403");
});
