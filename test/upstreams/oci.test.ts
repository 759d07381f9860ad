import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { Http } from "../../src/net/http.ts";
import { apiUrl, Registry } from "../../src/net/registry.ts";
import { Follower, owlInRegistry, owlOnGitHub } from "../support/owl.ts";
import { needProgram, startRealRegistry } from "../support/programs.ts";
import { expectRefusal, Workspace } from "../support/workspace.ts";

const TAGS = ["1.0.0", "1.1.0", "1.2.0", "1.3.0", "2.0.0"];

it.for([
  ["redis", "https://registry-1.docker.io/v2/library/redis"],
  ["docker.io/redis", "https://registry-1.docker.io/v2/library/redis"],
  ["acme/owl", "https://registry-1.docker.io/v2/acme/owl"],
  ["index.docker.io/acme/owl", "https://registry-1.docker.io/v2/acme/owl"],
  ["registry.example.com:5000/owl", "https://registry.example.com:5000/v2/owl"],
  ["localhost.example.com/owl", "https://localhost.example.com/v2/owl"],
  ["127.0.0.1.example.com/owl", "https://127.0.0.1.example.com/v2/owl"],
  ["localhost:5000/owl", "http://localhost:5000/v2/owl"],
  ["127.0.0.1:5000/acme/owl", "http://127.0.0.1:5000/v2/acme/owl"],
] as const)("%s is at %s", ([name, url]) => {
  expect(apiUrl(name)).toBe(url);
});

describe("tags", () => {
  it("reads every page with one token", async () => {
    const { registry, oci } = await owlInRegistry(TAGS, { token: true, pageSize: 2 });
    expect(await new Follower("1.0.0", { oci }).bumped()).toBe("2.0.0");
    expect(registry.requests.map(({ status }) => status)).toEqual([401, 200, 200, 200, 200]);
  });

  it("gets a new token when the old one has expired", async () => {
    const { registry, oci } = await owlInRegistry(TAGS, { token: true });
    const client = new Registry(new Http());
    await client.tags(oci);
    registry.expireTokens();
    expect(await client.tags(oci)).toEqual(TAGS);
  });

  it.for([
    ["fails", { status: 500 }, "answered 500"],
    ["is no JSON", { status: 200, body: Buffer.from("Not Found") }, "did not answer with the JSON"],
    [
      "links back",
      { status: 200, body: {}, headers: { link: '<?n=1000>; type="json"; rel="next"' } },
      "links back to an earlier page",
    ],
  ] as const)("writes nothing when page two %s", async ([, reply, cause]) => {
    const { registry, oci } = await owlInRegistry(TAGS, { pageSize: 2 });
    registry.intercept(({ query }) => (query.last ? reply : undefined));
    expectRefusal(await new Follower("1.0.0", { oci }).bump(), cause);
  });

  it("follows no link to another host", async () => {
    const [{ registry, oci }, other] = [await owlInRegistry([]), await owlInRegistry(TAGS)];
    const link = `<${other.registry.url}/v2/acme/owl/tags/list>; rel="next"`;
    registry.intercept(() => ({ status: 200, body: {}, headers: { link } }));
    expectRefusal(await new Follower("1.0.0", { oci }).bump(), "links to another host");
    expect(other.registry.requests).toEqual([]);
  });
});

describe("tokens", () => {
  it("reads a challenge with bare values and no scope", async () => {
    const { registry, oci } = await owlInRegistry(TAGS, { token: true });
    const challenge = `bearer Realm="${registry.url}/token", service=stand-in-registry`;
    registry.intercept(({ path, headers }) =>
      path === "/token" || headers.authorization
        ? undefined
        : { status: 401, headers: { "www-authenticate": challenge } },
    );
    expect(await new Follower("1.0.0", { oci }).bumped()).toBe("2.0.0");
  });

  it("refuses a token service that gives no token", async () => {
    const { registry, oci } = await owlInRegistry(TAGS, { token: true });
    registry.intercept(({ path }) => (path === "/token" ? { status: 200, body: {} } : undefined));
    expectRefusal(
      await new Follower("1.0.0", { oci }).bump(),
      "/token did not answer with the JSON",
    );
  });

  it.for([true, false])("names the repository that needs a password (token: %s)", async (token) => {
    const credentials = { username: "u", password: "p" };
    const { oci } = await owlInRegistry(TAGS, { token, credentials });
    expectRefusal(await new Follower("1.0.0", { oci }).bump(), "acme/owl/tags/list answered 401");
  });
});

describe("images", () => {
  it("writes the index's digest for a multi-platform image, and pulls no manifest", async () => {
    const { registry, oci } = await owlInRegistry([], { token: true });
    const old = registry.addImage("acme/owl", "1.0.0");
    const index = registry.addImage("acme/owl", "1.1.0", { multiPlatform: true });
    const follower = new Follower(`${oci}:1.0.0@${old}`, { oci, updates: [{ image: oci }] });
    expect(await follower.bumped()).toBe(`${oci}:1.1.0@${index}`);
    const manifests = registry.requests.filter(({ path }) => path.includes("/manifests/"));
    expect(manifests.map(({ method }) => method)).toEqual(["HEAD"]);
  });

  it("works a digest out where the registry names none, but only of a manifest", async () => {
    const { registry, oci } = await owlInRegistry([]);
    const digest = registry.addImage("acme/owl", "1.0.0", { multiPlatform: true });
    const client = new Registry(new Http());
    registry.intercept(({ method }) => (method === "HEAD" ? { status: 200 } : undefined));
    expect(await client.digest(oci, "1.0.0")).toBe(digest);
    registry.intercept(() => ({ status: 200, body: Buffer.from("<html>Welcome</html>") }));
    await expect(client.digest(oci, "9.9.9")).rejects.toThrow("did not answer with the JSON");
  });

  it("waits until the registry has the very tag, suffix and all", async () => {
    const { follow } = await owlOnGitHub(["v1.1.0"]);
    const { registry, oci } = await owlInRegistry(["1.1.0"]);
    const follower = follow(`${oci}:1.0.0-alpine`, { updates: [{ image: oci }] });
    expectRefusal(await follower.bump(), `no image ${oci}:1.1.0-alpine; try again`);
    registry.addImage("acme/owl", "1.1.0-alpine");
    expect(await follower.bumped()).toBe(`${oci}:1.1.0-alpine`);
  });
});

it.for(["helm3", "helm4"] as const)(
  "follows what %s pushed to a real registry",
  async (name, test) => {
    const helm = await needProgram(test, name);
    const host = await startRealRegistry(test);
    const { root, folder } = new Workspace({
      "Chart.yaml": "apiVersion: v2\nname: owl\nversion: 0.0.0\n",
    });
    const run = (...args: string[]) =>
      promisify(execFile)(helm, args, {
        cwd: folder,
        env: { PATH: process.env.PATH, HOME: folder },
      });
    const oci = `${host}/charts/owl`;
    for (const version of ["7.0.0+up2.9.0", "7.0.0+up2.10.0", "7.1.0-rc.1"]) {
      await run("package", root, "--version", version);
      const archive = join(folder, `owl-${version}.tgz`);
      const { stdout, stderr } = await run("push", archive, `oci://${host}/charts`, "--plain-http");
      const digest = await new Registry(new Http()).digest(oci, version.replace("+", "_"));
      expect(stdout + stderr).toContain(`Digest: ${digest}`);
    }
    const follower = new Follower("6.0.0+up2.8.0", { oci: `oci://${oci}` });
    expect(await follower.bumped()).toBe("7.0.0+up2.10.0");
    expect(await follower.bumped("owl@7.0.0+up2.9.0")).toBe("7.0.0+up2.9.0");
    expectRefusal(await follower.bump("owl@7.0.0+up2.11.0"), "has no release 7.0.0+up2.11.0");
  },
);
