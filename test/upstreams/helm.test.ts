import { describe, expect, it } from "vitest";
import { parse, stringify } from "yaml";
import {
  basicAuthorization,
  loginsFor,
  ownLogins,
  sharedLogins,
} from "../../src/net/credentials.ts";
import { Http } from "../../src/net/http.ts";
import { network } from "../../src/upstreams/network.ts";
import type { Source } from "../../src/upstreams/source.ts";
import { chartArchive, owlInIndex, startHelmRepository } from "../support/helm-repository.ts";
import { Follower, owlInRegistry } from "../support/owl.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const LOGIN = { username: "u", password: "s3cret" };
const BASIC = `Basic ${btoa("u:s3cret")}`;
const ARCHIVE = chartArchive("owl", "1.1.0");

function owlAt(repository: string, ...places: string[]): Source {
  const logins = ownLogins.parse(JSON.stringify(places.map((url) => ({ url, ...LOGIN }))));
  const github = { apiUrl: "", token: async () => undefined };
  return network({ http: new Http(), github, logins }).source(
    "owl",
    repository.startsWith("http")
      ? { kind: "helm", repository, chart: "owl" }
      : { kind: "oci", repository },
  );
}

describe("an index", () => {
  const INDEX = `apiVersion: v1
entries:
  empty: []
  owl:
  - annotations:
      changes: |
        - version: 9.0.0
        owl:
    created: "2024-05-06T09:08:09.123456789+02:00"
    dependencies:
    - name: owl
      version: 8.0.0
    description: An owl, whose
      version is long
    version: 1.10.0
  - created: "0001-01-01T00:00:00Z"
    version: "1.10"
  owl-crds:
  - version: 7.0.0
generated: "2024-05-06T07:08:09Z"
`;

  it.for<[string, string]>([
    ["as Helm writes it", INDEX],
    ["with CRLF and a BOM", `\uFEFF${INDEX.replaceAll("\n", "\r\n")}`],
    ["with no final newline", INDEX.replace(/\n {2}owl-crds.*/s, "")],
    [
      "with comments",
      INDEX.replace("  - created", "# old\n\n  - created").replace("0\n  -", "0 # new\n  -"),
    ],
    ["with indented lists", stringify(parse(INDEX), { indent: 4 })],
    ["with a dash on its own line", INDEX.replace("  - created", "  -\n    created")],
    [
      "with an entry in flow style",
      INDEX.replace(/- created: (.*)\n +(.*)/, "- { created: $1, $2 }"),
    ],
    ["with an entry that has no version", INDEX.replace("  owl-crds", "  - name: owl\n  owl-crds")],
    [
      "with an anchor",
      INDEX.replace("[]", '\n  - version: &v "1.10"').replace('version: "1.10"', "version: *v"),
    ],
    ["as JSON", JSON.stringify(parse(INDEX), null, 2)],
  ])("is read %s", async ([, text]) => {
    const { url, files } = await startHelmRepository({});
    files.set("index.yaml", Buffer.from(text));
    expect(await owlAt(url).list()).toEqual([
      { tag: "1.10.0", publishedAt: "2024-05-06T09:08:09.123456789+02:00" },
      { tag: "1.10" },
    ]);
  });

  it("is fetched once for all of its charts, however its URL ends", async () => {
    const { url, heard } = await startHelmRepository({ a: ["1.1.0"], b: ["1.2.0"] });
    const follow = (helm: string, chart: string) => ({
      helm,
      chart,
      updates: [{ value: "v.yaml", path: chart }],
    });
    const files = config({ a: follow(url, "a"), b: follow(`${url}/`, "b") });
    const workspace = new Workspace({ ...files, "v.yaml": "a: 1.0.0\nb: 1.0.0\n" });
    const { changed } = await workspace.runWithoutMirror("bump");
    expect([changed, heard.length]).toEqual([{ "v.yaml": "a: 1.1.0\nb: 1.2.0\n" }, 1]);
  });

  it.for([
    ["<html>Welcome</html>", "is not a Helm repository's index"],
    ["", "is not a Helm repository's index"],
    ['entries:\n  owl:\n  - version: "1.', "index.yaml is not valid YAML (line"],
    ["entries:\n  owls:\n  - version: 1.0.0\n", "lists no chart owl. Did you mean owls?"],
    ["entries: {}\n", "lists no chart owl"],
  ] as const)("of %j is refused", async ([text, cause]) => {
    const { origin, files } = await owlInIndex([]);
    files.set("index.yaml", Buffer.from(text));
    expectRefusal(await new Follower("1.0.0", origin).bump(), cause);
  });
});

describe("a chart's archive", () => {
  it("is found by a relative URL, and checked against its digest", async () => {
    const { url, files } = await owlInIndex(["1.1.0"]);
    expect(await owlAt(url).chart("1.1.0")).toEqual(ARCHIVE);
    expect(await owlAt(url).chart("1.2.0")).toBeUndefined();
    files.set("owl-1.1.0.tgz", Buffer.from("other"));
    await expect(owlAt(url).chart("1.1.0")).rejects.toMatchObject({ rule: "digest-mismatch" });
  });

  it("is used with a warning where the index's digest is stale, unless it is another chart", async () => {
    const { url, origin, files } = await owlInIndex(["1.0.0", "1.1.0"], { digest: "0".repeat(64) });
    const bump = () =>
      new Workspace({
        ...config({ owl: { ...origin, updates: [{ dependency: "zoo" }] } }),
        "zoo/Chart.yaml": `apiVersion: v2\nname: zoo\nversion: 1.0.0\ndependencies:\n  - name: owl\n    version: 1.0.0\n    repository: ${url}\n`,
        "zoo/charts/owl-1.0.0.tgz": "old",
      }).runWithoutMirror("bump");
    const { exit, stdout, stderr, changed } = await bump();
    expect(stdout + stderr).toContain("has another digest than its index lists");
    expect([exit, "zoo/charts/owl-1.1.0.tgz" in changed]).toEqual([0, true]);
    files.set("owl-1.1.0.tgz", chartArchive("owl", "1.0.0"));
    expectRefusal(await bump(), "but its publisher lists");
  });

  it("is kept as it was sent, where its server labels it as gzipped", async () => {
    const labelled = { status: 200, body: ARCHIVE, headers: { "content-encoding": "gzip" } };
    const { url, files } = await owlInIndex(["1.1.0"]);
    files.set("owl-1.1.0.tgz", labelled);
    expect(await owlAt(url).chart("1.1.0")).toEqual(ARCHIVE);
    const { registry, oci } = await owlInRegistry([]);
    registry.addChart("acme/owl", "1.1.0", ARCHIVE);
    registry.intercept(({ path }) => (path.includes("/blobs/") ? labelled : undefined));
    expect(await owlAt(oci).chart("1.1.0")).toEqual(ARCHIVE);
  });

  it("is found in a registry, by itself or through an index; an image is none", async () => {
    const { registry, oci } = await owlInRegistry(["1.0.0"], { token: true });
    registry.addChart("acme/owl", "1.1.0+up2", ARCHIVE);
    const { url } = await owlInIndex(["1.1.0"], { urls: [`oci://${oci}:1.1.0_up2`] });
    expect(await owlAt(oci).chart("1.1.0+up2")).toEqual(ARCHIVE);
    expect(await owlAt(url).chart("1.1.0")).toEqual(ARCHIVE);
    await expect(owlAt(oci).chart("1.0.0")).rejects.toThrow("is not a Helm chart");
  });
});

describe("a login", () => {
  const sent = ({ heard }: { heard: { headers: { authorization?: string } }[] }) =>
    heard.map(({ headers }) => headers.authorization);

  it.for(["its URL", "a redirect"])("stays behind where %s leads to another host", async (way) => {
    const other = await owlInIndex(["1.1.0"]);
    const location = `${other.url}/owl-1.1.0.tgz`;
    const own = await owlInIndex(["1.1.0"], way === "its URL" ? { urls: [location] } : {});
    own.files.set("owl-1.1.0.tgz", { status: 302, headers: { location } });
    expect(await owlAt(own.url, own.url).chart("1.1.0")).toEqual(ARCHIVE);
    expect([new Set(sent(own)), sent(other)]).toEqual([new Set([BASIC]), [undefined]]);
  });

  it("goes to no token service that another host names", async () => {
    const [{ registry, oci }, other] = [await owlInRegistry([]), await owlInIndex([])];
    const headers = { "www-authenticate": `Bearer realm="${other.url}/token"` };
    other.files.set("tags", { status: 401, headers });
    registry.intercept(() => ({ status: 307, headers: { location: `${other.url}/tags` } }));
    await expect(owlAt(oci, registry.host).list()).rejects.toThrow("token answered 404");
    expect(new Set(sent(other))).toEqual(new Set([undefined]));
  });

  it.for([true, false])("opens a registry (token: %s), and is never shown", async (token) => {
    const { oci, registry } = await owlInRegistry(["1.1.0"], { token, credentials: LOGIN });
    const follower = new Follower("1.0.0", { oci });
    const give = (password: string) =>
      JSON.stringify([{ url: registry.host, username: "u", password }]);
    for (const [given, cause, exit] of [
      [give("s3cret!"), "its login in CHARTWRIGHT_CREDENTIALS", 1],
      [give("s3cret").slice(0, -3), "CHARTWRIGHT_CREDENTIALS must be a JSON list", 2],
      ['[{"url":"https://u:s3cret@a.test"}]', "CHARTWRIGHT_CREDENTIALS.0.url must be a host", 2],
    ] as const) {
      follower.env = { CHARTWRIGHT_CREDENTIALS: given };
      const run = await follower.bump();
      expectRefusal(run, cause, exit);
      expect(run.stdout + run.stderr).not.toContain("s3cret");
    }
    follower.env = { CHARTWRIGHT_CREDENTIALS: give("s3cret") };
    expect(await follower.bumped()).toBe("1.1.0");
  });

  it.for([
    ["a.test", "https://A.test:443/x", true],
    ["oci://a.test/team/", "a.test/team/owl", true],
    ["index.docker.io", "docker.io/acme/owl", true],
    ["a.test", "http://a.test/x", false],
    ["a.test", "https://a.test.b.test", false],
    ["a.test", "https://a.test:8443", false],
    ["https://a.test/team", "https://a.test/team-b", false],
    ["https://a.test/team", "https://a.test/team/../b", false],
    ["https://a.test/team", "https://a.test/team/..%2Fb", false],
  ] as const)("for %s, at %s, is used: %s", ([url, address, isUsed]) => {
    const logins = ownLogins.parse(JSON.stringify([{ url, ...LOGIN }]));
    expect(basicAuthorization(logins, address)).toBe(isUsed ? BASIC : undefined);
  });

  it("of the App must name who may use it, and serves only those", () => {
    const given = (users?: string[]) => JSON.stringify([{ url: "a.test", ...LOGIN, for: users }]);
    expect(sharedLogins.safeParse(given()).error?.issues).toMatchObject([{ path: [0, "for"] }]);
    const logins = sharedLogins.parse(given(["Acme", "other/charts"]));
    const names = ["acme/x", "Other/Charts", "acme-b/x", "other/charts-b", "b/acme"];
    expect(names.map((name) => loginsFor(logins, name).length)).toEqual([1, 1, 0, 0, 0]);
  });
});
