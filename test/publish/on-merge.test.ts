import { expect, test } from "vitest";
import { stringify } from "yaml";
import { packArchive } from "../../src/charts/archive.ts";
import { sha256 } from "../../src/net/parse-answer.ts";
import { botComments, one, world } from "../support/app.ts";
import {
  archiveOf,
  chart,
  dependsOn,
  filesOf,
  indexed,
  indexOf,
  mergeEdits,
  publishing,
  RELEASE_AND_INDEX,
  servePages,
  startWritableRegistry,
  tags,
} from "../support/publishing.ts";
import { config } from "../support/workspace.ts";

const ZOO = { ...publishing(), ...chart("zoo", "1.0.0") };

/** What another tool packed of a chart: the same files, other bytes. */
function packedElsewhere(
  name: string,
  version: string,
  extra: Record<string, string> = {},
): Buffer {
  const files = Object.entries({ ...chart(name, version), ...extra }).map(
    ([path, text]) =>
      [path.slice(name.length + 1), { bytes: Buffer.from(text), executable: true }] as const,
  );
  return packArchive(name, new Map(files));
}

test("nothing is published without `publish`, and nothing older than the commit that adds it", async () => {
  const w = await world({ ...config({}), ...chart("zoo", "0.9.0") });
  const pull = await mergeEdits(w, chart("zoo", "1.0.0"));
  expect(await w.say(pull, "/chartwright publish")).toContain("Publishing is off");
  expect(tags(w.charts)).toEqual([]);
  await mergeEdits(w, publishing());
  expect(tags(w.charts)).toEqual(["zoo-1.0.0"]);
});

test("a merge gets a release, an index entry and one comment, and a second look writes nothing", async () => {
  const w = await world(ZOO);
  const pull = await mergeEdits(w, chart("zoo", "1.1.0"), "Feed the @owls");
  const [entry] = (await indexOf(w.charts)).zoo ?? [];
  const download = Buffer.from(await (await fetch(entry?.urls[0] ?? "")).arrayBuffer());
  expect(sha256(download)).toBe(`sha256:${entry?.digest}`);
  expect(w.charts.resolve("zoo-1.1.0")).toBe(w.charts.tip("main"));
  expect(w.charts.releases.at(-1)?.notes).toMatch(
    new RegExp(`- Feed the .+owls \\(#${pull.number}\\)`),
  );
  expect(w.charts.releases.at(-1)?.notes).not.toContain("@owls");
  expect(one(botComments(pull))).toMatch(
    /zoo `1.1.0` is published.*helm install zoo .*zoo-1.1.0.tgz/s,
  );
  expect(await w.writes(w.again)).toEqual([]);
  expect(await w.say(pull, "/chartwright publish")).toContain("Every version is published.");
});

test("quick merges skip no version, and each is packed from the commit that introduced it", async () => {
  const w = await world(ZOO);
  await w.stop();
  const first = await w.charts.commit("main", {
    ...chart("zoo", "1.0.1"),
    "zoo/values.yaml": "a: 1\n",
  });
  await w.charts.commit("main", { "zoo/values.yaml": "a: 2\n" });
  await w.charts.commit("main", chart("zoo", "1.0.2"));
  await w.start();
  expect(await indexed(w.charts)).toEqual(["zoo-1.0.2", "zoo-1.0.1", "zoo-1.0.0"]);
  expect(w.charts.resolve("zoo-1.0.1")).toBe(first);
  expect((await filesOf(archiveOf(w.charts, "zoo-1.0.1")))["values.yaml"]).toBe("a: 1\n");
});

test("a later edit with no bump is a warning until the version is raised", async () => {
  const w = await world(ZOO);
  const before = archiveOf(w.charts, "zoo-1.0.0");
  await mergeEdits(w, { "zoo/values.yaml": "a: 1\n" });
  expect(w.dashboard().body).toMatch(/zoo has changed \(values.yaml\).*raise the version/);
  expect(archiveOf(w.charts, "zoo-1.0.0")).toEqual(before);
  await mergeEdits(w, chart("zoo", "1.0.1"));
  expect(w.dashboard().body).not.toContain("has changed");
});

const STALE_TAG = "#!BuildTag: zoo:1.0.0\napiVersion: v2\nname: zoo\nversion: 1.1.0\n";

test.each([
  ["fails `check`", { "zoo/Chart.yaml": STALE_TAG }, /BuildTag/],
  ["has an unfilled macro", { "zoo/values.yaml": "repo: '%%IMG_REPO%%/zoo'\n" }, /IMG.?_REPO/],
  [
    "has a range and no lock",
    chart("zoo", "1.1.0", dependsOn("owl", "1.x", "http://127.0.0.1:1")),
    /commit Chart.lock/,
  ],
])("a chart that %s is not published, and holds up no other", async (_, edits, reason) => {
  const w = await world(ZOO);
  const pull = await mergeEdits(w, {
    ...chart("zoo", "1.1.0"),
    ...chart("elk", "2.0.0"),
    ...edits,
  });
  expect(tags(w.charts)).toEqual(["zoo-1.0.0", "elk-2.0.0"]);
  expect(one(botComments(pull))).toMatch(
    /elk `2.0.0` is published.*zoo `1.1.0` was not published/s,
  );
  expect(one(botComments(pull))).toMatch(reason);
  expect(w.dashboard().body).toMatch(reason);
  await mergeEdits(w, { ...chart("zoo", "1.1.1"), "zoo/values.yaml": "" });
  expect(tags(w.charts)).toContain("zoo-1.1.1");
  expect(w.dashboard().body).not.toMatch(reason);
});

test("a chart that fails `check` does not go out inside another", async () => {
  const w = await world(ZOO);
  await mergeEdits(w, {
    "zoo/Chart.yaml": STALE_TAG,
    ...chart("park", "1.0.0", dependsOn("zoo", "1.1.0")),
  });
  expect(tags(w.charts)).toEqual(["zoo-1.0.0"]);
});

test("a macro's value, once configured, publishes the version that waited for it", async () => {
  const w = await world(ZOO);
  const pull = await mergeEdits(w, {
    "zoo/Chart.yaml":
      "#!BuildTag: %%PREFIX%%zoo:%%MAJOR%%.0.1_up2.0.0-%RELEASE%\napiVersion: v2\nname: zoo\nversion: '%%MAJOR%%.0.1+up2.0.0'\n",
    "zoo/values.yaml": "format: '%%d%%'\nbuild: r%RELEASE%\n",
  });
  expect(one(botComments(pull))).toContain("was not published");
  await mergeEdits(w, publishing(RELEASE_AND_INDEX, { macros: { MAJOR: "303", RELEASE: "7" } }));
  const files = await filesOf(archiveOf(w.charts, "zoo-303.0.1+up2.0.0"));
  expect(files["values.yaml"]).toBe("format: '%%d%%'\nbuild: r7\n");
  expect(one(botComments(pull))).toContain("zoo `303.0.1+up2.0.0` is published");
});

test("charts of one merge go out in dependency order, and older entries keep their `created`", async () => {
  const w = await world(ZOO);
  const [old, url] = [await indexOf(w.charts), await servePages(w.charts)];
  await mergeEdits(w, {
    ...chart("ark", "1.0.0", dependsOn("park", "1.0.0")),
    ...chart("park", "1.0.0", dependsOn("zoo", "1.1.0", url)),
    ...chart("zoo", "1.1.0"),
  });
  expect(tags(w.charts)).toEqual(["zoo-1.0.0", "zoo-1.1.0", "park-1.0.0", "ark-1.0.0"]);
  expect(await indexed(w.charts)).toEqual(["ark-1.0.0", "park-1.0.0", "zoo-1.1.0", "zoo-1.0.0"]);
  expect((await indexOf(w.charts)).zoo?.[1]).toEqual(old.zoo?.[0]);
  const files = await filesOf(archiveOf(w.charts, "ark-1.0.0"));
  expect(files["charts/park/charts/zoo/Chart.yaml"]).toContain("1.1.0");
});

test("of a batch, a released chart is kept, and other content under a used version is refused", async () => {
  const w = await world(ZOO);
  const [same, other] = [
    packedElsewhere("elk", "1.0.0"),
    packedElsewhere("fox", "1.0.0", { "fox/values.yaml": "a: 1\n" }),
  ];
  await w.release(w.charts, "elk-1.0.0", { assets: { "elk-1.0.0.tgz": same } });
  await w.release(w.charts, "fox-1.0.0", { assets: { "fox-1.0.0.tgz": other } });
  const pull = await mergeEdits(w, {
    ...chart("elk", "1.0.0"),
    ...chart("fox", "1.0.0"),
    ...chart("owl", "1.0.0"),
  });
  expect(await indexed(w.charts)).toEqual(["elk-1.0.0", "owl-1.0.0", "zoo-1.0.0"]);
  expect(`sha256:${(await indexOf(w.charts)).elk?.[0]?.digest}`).toBe(sha256(same));
  expect(archiveOf(w.charts, "fox-1.0.0")).toEqual(other);
  expect(one(botComments(pull))).toMatch(
    /fox 1.0.0 is already in GitHub releases with another values.yaml/,
  );
});

test("the latest badge is not taken from an application, nor by an old branch", async () => {
  const w = await world({
    ...ZOO,
    ...publishing(RELEASE_AND_INDEX, { branches: ["main", "old"] }),
  });
  const latest = () => w.charts.releases.find(({ id }) => id === w.charts.latestReleaseId)?.tag;
  await w.after(w.charts.commit("old", { "README.md": "" }));
  await mergeEdits(w, chart("zoo", "2.0.0"));
  await w.after(w.charts.commit("old", chart("zoo", "1.0.1")));
  expect([tags(w.charts).at(-1), latest()]).toEqual(["zoo-1.0.1", "zoo-2.0.0"]);
  await w.release(w.charts, "v5.0.0");
  await mergeEdits(w, chart("zoo", "2.0.1"));
  expect([tags(w.charts).at(-1), latest()]).toEqual(["zoo-2.0.1", "v5.0.0"]);
});

test("a chart-releaser history is kept as it is, and a new registry gets its very archive", async () => {
  const [w, registry] = [
    await world({ ...config({}), ...chart("zoo", "1.0.0") }),
    await startWritableRegistry(),
  ];
  const archive = packedElsewhere("zoo", "1.0.0", { "zoo/values.yaml": "from: another commit\n" });
  await w.charts.release("zoo-1.0.0", { assets: { "zoo-1.0.0.tgz": archive } });
  const entry = {
    annotations: { licensed: "yes", at: "1:20" },
    appVersion: "1.10",
    created: "2021-02-03T04:05:06.123456789Z",
    digest: sha256(archive).slice(7),
    name: "zoo",
    urls: [`${w.github.url}/acme/charts/releases/download/zoo-1.0.0/zoo-1.0.0.tgz`],
    version: "1.0.0",
  };
  const index = stringify({ apiVersion: "v1", entries: { zoo: [entry] } }, { version: "1.1" });
  const pages = await w.charts.commit("gh-pages", {
    "index.yaml": index,
    CNAME: "charts.example.com",
  });
  await mergeEdits(w, publishing({ ...RELEASE_AND_INDEX, oci: `${registry.host}/acme` }));
  expect(w.charts.tip("gh-pages")).toBe(pages);
  expect(registry.stored.get(`/v2/acme/zoo/blobs/${sha256(archive)}`)).toEqual(archive);
  await mergeEdits(w, chart("zoo", "1.1.0"));
  const [added, kept] = (await indexOf(w.charts)).zoo ?? [];
  expect(kept).toEqual(entry);
  expect(added?.urls).toEqual(entry.urls.map((url) => url.replaceAll("1.0.0", "1.1.0")));
  // Helm reads YAML 1.1, where a bare yes is no string.
  expect(await w.charts.read("gh-pages", "index.yaml")).toMatch(/licensed: ["']yes["']/);
  expect(await w.charts.read("gh-pages", "CNAME")).toBe("charts.example.com");
});

test.each([
  ["acme/charts", ["acme/zoo:1.0.0"]],
  ["acme/other", []],
])("a login for %s pushes %j", async (user, pushed) => {
  const registry = await startWritableRegistry("s3cret");
  const login = { url: registry.host, username: "bot", password: "s3cret", for: [user] };
  const w = await world(
    { ...ZOO, ...publishing({ oci: `${registry.host}/acme` }) },
    { CHARTWRIGHT_CREDENTIALS: JSON.stringify([login]) },
  );
  expect(registry.pushed()).toEqual(pushed);
  expect(registry.traffic.requests.some(({ headers }) => headers.authorization)).toBe(
    pushed.length > 0,
  );
  expect(w.dashboard().body.includes("was not published")).toBe(pushed.length === 0);
});
