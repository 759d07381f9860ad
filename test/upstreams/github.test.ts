import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { Http } from "../../src/net/http.ts";
import { Caches } from "../../src/server/cache-store.ts";
import { httpMemory } from "../../src/server/shared-cache.ts";
import { GitHubSource } from "../../src/upstreams/github.ts";
import { githubApiUrl } from "../../src/upstreams/network.ts";
import type { GitHub } from "../stand-in/github.ts";
import { owlOnGitHub, patches } from "../support/owl.ts";
import { expectRefusal } from "../support/workspace.ts";

function sourceOn({ apiUrl }: GitHub, http = new Http()): GitHubSource {
  return new GitHubSource(http, { apiUrl, token: async () => undefined }, "acme/owl");
}

describe("listing", () => {
  it("reads every page, and takes the highest version wherever it is listed", async () => {
    const { github, follow } = await owlOnGitHub(patches(230));
    const listed = (await sourceOn(github).list()).map(({ tag }) => tag);
    expect(listed.toSorted()).toEqual(patches(230).sort());
    const last = listed.at(-1);
    expect(await follow("v0.9.0", { versions: `<=${last}` }).bumped()).toBe(last);
    expect(await follow("v0.9.0").bumped()).toBe("v1.0.229");
  });

  it("fails when page two does, rather than choose from page one", async () => {
    const { github, follow } = await owlOnGitHub(patches(101));
    github.intercept(({ query }) => (query.page === "2" ? { status: 502 } : undefined));
    expectRefusal(await follow("v0.9.0").bump(), /acme\/owl\/releases answered 502/);
  });

  it.for([502, 504])("starts again with smaller pages where a long one gets %i", async (status) => {
    const { github, follow } = await owlOnGitHub(patches(12));
    const cutOff: unknown[] = [];
    github.intercept(({ query }) => {
      if (!(Number(query.per_page) > 10)) return undefined;
      cutOff.push(query.per_page);
      return { status };
    });
    expect(await follow("v0.9.0").bumped()).toBe("v1.0.11");
    expect(cutOff).toEqual(["100", "25"]);
  });

  it("keeps an ETag for each token, since it holds for no other", async () => {
    const { github } = await owlOnGitHub(["v1.0.0"]);
    const http = new Http({}, httpMemory(new Caches().open()));
    const statuses: number[] = [];
    github.intercept(({ headers }) => {
      const etag = `"for ${headers.authorization}"`;
      const status = headers["if-none-match"] === etag ? 304 : 200;
      statuses.push(status);
      return { status, headers: { etag }, ...(status === 200 && { body: { archived: true } }) };
    });
    for (const token of ["owl", "fox", "owl", "fox"]) {
      const access = { apiUrl: github.apiUrl, token: async () => token };
      expect(await new GitHubSource(http, access, "acme/owl").isArchived()).toBe(true);
    }
    expect(statuses).toEqual([200, 200, 304, 304]);
  });

  it("uses tags only where a repository has no releases", async () => {
    const { owl, follow } = await owlOnGitHub();
    for (const tag of ["v1.9.0", "v1.10.0", "nightly"]) await owl.tag(tag);
    expect(await follow("v1.0.0").bumped()).toBe("v1.10.0");
    await owl.release("v1.9.0");
    expect(await follow("v1.0.0").bumped()).toBe("v1.9.0");
    expect(await follow("v1.0.0").bumped("owl@v1.10.0")).toBe("v1.10.0");
  });

  it("adds the tags where GitHub stops listing at 1,000 releases", async () => {
    const { github, owl, follow } = await owlOnGitHub();
    await owl.tag("v2.0.0");
    const rest = { draft: false, prerelease: false, html_url: "", assets: [] };
    const all = patches(1000).map((tag_name) => ({ tag_name, ...rest }));
    github.intercept(({ path, query }) => {
      if (!path.endsWith("/releases")) return undefined;
      const body = all.slice(Number(query.page ?? 1) * 100 - 100).slice(0, 100);
      return body.length > 0 ? { status: 200, body } : { status: 422 };
    });
    expect(await follow("v0.9.0").bumped()).toBe("v2.0.0");
  });

  it("passes over drafts, and releases that are marked as prereleases", async () => {
    const { github, owl, follow } = await owlOnGitHub(["v1.1.0"]);
    await owl.release("v1.2.0", { prerelease: true });
    await owl.release("v1.3.0", { draft: true });
    const follower = follow("v1.0.0");
    follower.env.GITHUB_TOKEN = github.personalToken("maintainer");
    expect(await follower.bumped()).toBe("v1.1.0");
    expect(JSON.stringify(github.requests[0]?.response)).toContain("v1.3.0");
  });

  it("follows one of many things by its tag pattern, and a renamed repository", async () => {
    const { owl, follow } = await owlOnGitHub(["charts/owl-1.1.0", "charts/lark-3.0.0", "v4.0.0"]);
    await owl.rename("acme/birds");
    const upstream = { tag: "charts/owl-{{version}}" };
    expect(await follow("1.0.0", upstream).bumped()).toBe("1.1.0");
    expect(await follow("1.0.0", upstream).bumped("owl@1.1.0")).toBe("1.1.0");
    expectRefusal(
      await follow("1.0.0", upstream).bump("owl@v4.0.0"),
      "newest are charts/owl-1.1.0",
    );
  });
});

describe("polling", () => {
  it("asks conditionally, and sees a new release", async () => {
    const { github, owl } = await owlOnGitHub(["v1.0.0"]);
    const http = new Http({}, httpMemory(new Caches().open()));
    const poll = async () => (await sourceOn(github, http).list()).length;
    expect([await poll(), await poll()]).toEqual([1, 1]);
    await owl.release("v1.1.0");
    expect(await poll()).toBe(2);
    expect(github.requests.map(({ status }) => status)).toEqual([200, 304, 200]);
  });

  it("sees a release that lands after a full page which has not changed", async () => {
    const { github, owl } = await owlOnGitHub();
    for (const tag of patches(100)) await owl.tag(tag);
    const http = new Http({}, httpMemory(new Caches().open()));
    await sourceOn(github, http).list();
    await owl.tag("2.0.0");
    expect(await sourceOn(github, http).list()).toContainEqual({ tag: "2.0.0" });
    const firstPages = github.requests.filter(
      ({ path, query }) => /tags$/.test(path) && !query.page,
    );
    expect(firstPages.map(({ status }) => status)).toEqual([200, 304]);
  });
});

describe("assets and source files", () => {
  const METADATA = "releaseSeries: [{ major: 1, minor: 1, contract: v1beta1 }]\n";
  const COMPONENTS = "apiVersion: v1\nkind: Namespace\n";
  const upstream = { updates: [{ provider: "cm.yaml", asset: "core.yaml" }] };
  const files = {
    "cm.yaml":
      "kind: ConfigMap\nmetadata:\n  name: v1.0.0\ndata:\n  components: a\n  metadata: b\n",
  };

  it.for([
    ["a sound asset", COMPONENTS, {}, undefined],
    ["an asset with no digest", COMPONENTS, { digest: null }, undefined],
    ["another digest", COMPONENTS, { digest: `sha256:${"0".repeat(64)}` }, "[digest-mismatch]"],
    ["an unfinished upload", COMPONENTS, { state: "starter" }, "it has: metadata.yaml."],
    ["an error page as the asset", "Not Found", {}, 'it begins "Not Found"'],
  ] as const)("checks %s before it is used", async ([, content, options, cause]) => {
    const { owl, follow } = await owlOnGitHub();
    const release = await owl.release("v1.1.0", { assets: { "metadata.yaml": METADATA } });
    release.addAsset("core.yaml", content, options);
    const run = await follow("v1.0.0", upstream, files).bump();
    if (cause) expectRefusal(run, cause);
    else expect(run.changed["cm.yaml"]).toContain("    kind: Namespace\n");
  });

  it("keeps an asset as it was sent, where its server labels it as gzipped", async () => {
    const { github, owl } = await owlOnGitHub();
    const body = gzipSync("owl");
    await owl.release("v1.0.0", { assets: { "owl.tgz": body } });
    const labelled = { status: 200, body, headers: { "content-encoding": "gzip" } };
    github.intercept(({ path }) => (path.includes("/assets/") ? labelled : undefined));
    expect(await sourceOn(github, new Http()).asset("v1.0.0", "owl.tgz")).toEqual(body);
  });

  it("downloads an asset once, however often it is wanted", async () => {
    const { github, owl } = await owlOnGitHub();
    const bytes = Buffer.from([0x1f, 0x8b, 0xff, 0]);
    await owl.release("v1.0.0", { assets: { "owl.tgz": bytes } });
    const source = sourceOn(github);
    expect(await source.asset("v1.0.0", "owl.tgz")).toEqual(bytes);
    expect(await source.asset("v1.0.0", "owl.tgz")).toEqual(bytes);
    expect(github.requests.filter(({ download }) => download)).toHaveLength(1);
  });

  it("reads a source file as it was at a tag, and takes no folder for one", async () => {
    const { github, owl } = await owlOnGitHub();
    await owl.tag("v1.0.0+up1", { source: { "pins/a #1.json": "[]" } });
    await owl.commit("main", { "pins/a #1.json": "later" });
    const read = async (path: string) =>
      (await sourceOn(github).file("v1.0.0+up1", path))?.toString();
    expect(await read("pins/a #1.json")).toBe("[]");
    expect(await read("pins/b.json")).toBeUndefined();
    expect(await read("pins")).toBeUndefined();
  });
});

describe("access", () => {
  it("reads a private repository on GitHub Enterprise with its token", async () => {
    const { github, follow } = await owlOnGitHub(["v1.1.0"], { private: true });
    const follower = follow("v1.0.0");
    follower.env = { GHE_HOST: github.host, GHE_PROTOCOL: "http" };
    expectRefusal(await follower.bump(), /answered 404.*if it is private/);
    follower.env.GH_TOKEN = "stale";
    expectRefusal(await follower.bump(), "the token is wrong or has expired");
    follower.env.GITHUB_TOKEN = github.personalToken("maintainer");
    expect(await follower.bumped()).toBe("v1.1.0");
  });

  it("sends the token to its own GitHub only", async () => {
    const [own, other] = [await owlOnGitHub(["v1.1.0"]), await owlOnGitHub(["v1.2.0"])];
    const token = own.github.personalToken("maintainer");
    for (const [{ github }, version, sent] of [
      [own, "v1.1.0", token],
      [other, "v1.2.0", undefined],
    ] as const) {
      const follower = own.follow("v1.0.0", { github: `${github.host}/acme/owl` });
      follower.env.GITHUB_TOKEN = token;
      expect(await follower.bumped()).toBe(version);
      expect(github.requests[0]?.token).toBe(sent);
    }
  });

  it("reads a public repository with no token where an IP allow list refuses one", async () => {
    const { github, follow } = await owlOnGitHub(["v1.1.0"]);
    const body = { message: "the `acme` organization has an IP allow list enabled" };
    github.intercept(({ token }) => (token ? { status: 403, body } : undefined));
    const follower = follow("v1.0.0");
    follower.env.GITHUB_TOKEN = github.personalToken("maintainer");
    expect(await follower.bumped()).toBe("v1.1.0");
  });

  it.for([403, 429])("says when a rate limit ends, and asks no more (%i)", async (status) => {
    const { github, follow } = await owlOnGitHub();
    const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "3723" };
    github.intercept(() => ({ status, headers }));
    const cause = "rate limit; try again after 01:02:03 UTC, or set GITHUB_TOKEN";
    expectRefusal(await follow("v1.0.0").bump(), cause);
    expect(github.requests).toHaveLength(1);
  });

  it.for([
    { status: 429, headers: { "x-ratelimit-remaining": "4000" } },
    { status: 403, headers: { "retry-after": "60" } },
  ])("asks no more after the secondary rate limit %j", async (limit) => {
    const { github, follow } = await owlOnGitHub();
    github.intercept(() => limit);
    expectRefusal(await follow("v1.0.0").bump(), "rate limit; try again later");
    expect(github.requests).toHaveLength(1);
  });

  it("refuses a sign-in page in place of the list", async () => {
    const { github, follow } = await owlOnGitHub();
    github.intercept(() => ({ status: 200, body: Buffer.from("<html>Sign in</html>") }));
    expectRefusal(await follow("v1.0.0").bump(), "did not answer with the JSON");
  });

  it.for([
    [{}, "https://api.github.com"],
    [{ GHE_HOST: "git.example.com" }, "https://git.example.com/api/v3"],
    [{ GITHUB_API_URL: "https://git.example.com/api/v3/" }, "https://git.example.com/api/v3"],
  ] as const)("finds the API from %j", ([env, url]) => {
    expect(githubApiUrl(env)).toBe(url);
  });
});

it("asks for a fresh token when GitHub turns one away", async () => {
  const { github } = await owlOnGitHub(["v1.0.0"], { private: true });
  const token = async (_repository: string, fresh?: boolean) =>
    fresh ? github.personalToken("maintainer") : "expired";
  const source = new GitHubSource(new Http(), { apiUrl: github.apiUrl, token }, "acme/owl");
  expect(await source.list()).toMatchObject([{ tag: "v1.0.0" }]);
});
