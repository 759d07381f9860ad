import { expect, onTestFinished, test } from "vitest";
import { Http } from "../../src/net/http.ts";
import { network } from "../../src/upstreams/network.ts";
import { readNotes } from "../../src/upstreams/notes/read.ts";
import { Upstream } from "../../src/upstreams/upstream.ts";
import { listen } from "../stand-in/http/listener.ts";
import { images } from "../support/discovering.ts";
import { chartArchive, owlInIndex } from "../support/helm-repository.ts";

/** A GitHub whose repositories have these releases, each with its tag as its notes. */
async function withReleases(repositories: Record<string, string[]>) {
  const heard: string[] = [];
  const { host, close } = await listen(async ({ url }) => {
    heard.push(url.pathname);
    const tags = repositories[url.pathname.replace(/^\/repos\/|\/releases$/g, "")];
    const body = tags?.map((tag) => ({
      tag_name: tag,
      body: tag,
      html_url: "",
      draft: false,
      prerelease: false,
      assets: [],
    }));
    return body ? { status: 200, body } : { status: 404 };
  });
  onTestFinished(close);
  const githubUrl = `http://${host}`;
  const read = async (origin, from: string, to: string) => {
    const github = { apiUrl: githubUrl, token: async () => undefined };
    const upstreamClient = network({ http: new Http({ retryDelaysMs: [] }), github });
    const upstream = new Upstream("owl", origin, undefined, upstreamClient);
    const release = await upstream.require(to);
    const move = { upstream: "owl", from: upstream.readVersion(from), release };
    const notes = await readNotes(upstream, move, { upstreamClient, githubUrl });
    const compared = notes.comparison?.url.replace(githubUrl, "");
    return { ...notes, compared, texts: notes.versions.map(({ text }) => text) };
  };
  return { githubUrl, heard, read };
}

async function chartsIn(versions: Record<string, object>) {
  const { registry } = await images({});
  for (const [version, fields] of Object.entries(versions))
    registry.addChart("charts/owl", version, chartArchive("owl", version), fields);
  return { kind: "oci", repository: `${registry.host}/charts/owl` };
}

const changes = (text: string) => ({ annotations: { "artifacthub.io/changes": text } });

test("a GitHub upstream's notes come from its listing alone", async () => {
  const tags = ["v1.2.0", "v1.1.1", "v1.1.0", "v1.1.0-rc.1", "v1.0.0"];
  const { read, heard } = await withReleases({ "acme/owl": tags });
  expect(await read({ kind: "github", repository: "acme/owl" }, "1.0.0", "1.1.1")).toMatchObject({
    texts: ["v1.1.1", "v1.1.0"],
    compared: "/acme/owl/compare/v1.0.0...v1.1.1",
  });
  expect(heard.filter((path) => !path.includes("/tags/"))).toEqual(["/repos/acme/owl/releases"]);
});

test("a chart's annotation counts for the version that wrote it", async () => {
  const { read } = await withReleases({});
  const origin = await chartsIn({
    "1.0.0": changes("- BREAKING, long ago"),
    "1.0.1": changes("- BREAKING, long ago"),
    "1.1.0": changes("- kind: changed\n  description: A breaking change"),
    "1.1.1": changes("- Mends it"),
  });
  expect(await read(origin, "1.0.0", "1.1.1")).toMatchObject({
    texts: ["- Mends it", "- **Changed:** A breaking change"],
    breaking: ["1.1.0"],
    unread: undefined,
  });
});

test("a registry is asked about no more than 30 versions, and that is said", async () => {
  const { read } = await withReleases({});
  const versions = Array.from({ length: 33 }, (_, at) => [`1.${at}.0`, changes(`- Step ${at}`)]);
  const notes = await read(await chartsIn(Object.fromEntries(versions)), "1.0.0", "1.32.0");
  expect([notes.texts.length, notes.more, notes.unread]).toEqual([20, 10, "too-many"]);
});

test.each([
  ["its own", ["owl-1.1.0", "fox-1.1.0", "v1.1.0", "owl-1.0.0"], ["owl-1.1.0"]],
  ["plain", ["v1.1.0", "v1.0.0"], ["v1.1.0"]],
  ["its application's", ["v5.2.0", "v5.1.0", "v5.0.0", "v1.1.0"], ["v5.2.0", "v5.1.0"]],
  ["others'", ["fox-1.1.0"], []],
])("a chart whose source has %s tags", async (_, tags, texts) => {
  const { read, githubUrl } = await withReleases({ "acme/owl": tags });
  const sources = [`${githubUrl}/acme/private`, `${githubUrl}/acme/owl/tree/main/charts/owl`];
  const origin = await chartsIn({
    "1.0.0": { appVersion: "5.0.0" },
    "1.1.0": { appVersion: "5.2.0", sources },
  });
  expect(await read(origin, "1.0.0", "1.1.0")).toMatchObject({ texts, unread: undefined });
});

test("an image's label leads to its source, whatever the tag's variant", async () => {
  const { read, githubUrl } = await withReleases({ "acme/owl": ["v1.2.0", "v1.1.0", "v1.0.0"] });
  const { registry } = await images({});
  const labels = { "org.opencontainers.image.source": `${githubUrl}/acme/owl.git` };
  registry.addImage("owl", "1.2.0-alpine", { multiPlatform: true, labels });
  const origin = { kind: "oci", repository: `${registry.host}/owl` };
  expect(await read(origin, "1.0.0-alpine", "1.2.0-alpine")).toMatchObject({
    texts: ["v1.2.0", "v1.1.0"],
    compared: "/acme/owl/compare/v1.0.0...v1.2.0",
  });
});

test("an index gives the annotation, and a source on another host is not asked", async () => {
  const [own, other] = [await withReleases({}), await withReleases({ "acme/owl": ["v1.1.0"] })];
  const fields = { ...changes("- Sees further"), sources: [`${other.githubUrl}/acme/owl`] };
  const { url } = await owlInIndex(["1.1.0"], fields);
  const notes = await own.read({ kind: "helm", repository: url, chart: "owl" }, "1.0.0", "1.1.0");
  expect([notes.texts, own.heard, other.heard]).toEqual([["- Sees further"], [], []]);
});
