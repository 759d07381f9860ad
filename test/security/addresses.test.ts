import { describe, expect, onTestFinished, test } from "vitest";
import { AddressGuard, allowedHost, isPublicAddress } from "../../src/net/address-guard.ts";
import { Http } from "../../src/net/http.ts";
import { Registry } from "../../src/net/registry.ts";
import { network } from "../../src/upstreams/network.ts";
import { listen } from "../stand-in/http/listener.ts";
import type { Reply } from "../stand-in/http/reply.ts";
import { chartFiles, world } from "../support/app.ts";
import { owlInIndex } from "../support/helm-repository.ts";

// Every name and address that is requested here leads to a server of the test's own.
async function serve(reply: Reply = { status: 200 }) {
  const heard: string[] = [];
  const { host, close } = await listen(async ({ url }) => {
    heard.push(url.pathname);
    return reply;
  });
  onTestFinished(close);
  return { host, port: new URL(`http://${host}`).port, heard };
}

const LOOPBACK = { address: "127.0.0.1", family: 4 };
const REFUSED = /is not at a public address.*CHARTWRIGHT_ALLOWED_HOSTS/;
const guard = (...hosts: string[]) =>
  new AddressGuard(
    hosts.map((host) => allowedHost.parse(host)),
    async () => [LOOPBACK],
  );
const guarded = (...hosts: string[]) => new Http().behind(guard(...hosts));

test("addresses are told apart by their range, with no connection", () => {
  const inner = `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.168.0.1 198.18.0.1
    224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::
    2001::1 fd00::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 nonsense`.split(/\s+/);
  const outer = ["140.82.112.3", "172.32.0.1", "2606:50c0:8000::153", "64:ff9b::8c52:7003"];
  expect([...inner, ...outer].filter(isPublicAddress)).toEqual(outer);
});

describe("a guarded request", () => {
  test.each(["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a.test", "u@a.test"])(
    "does not reach %s",
    async (name) => {
      const { port, heard } = await serve();
      for (const scheme of ["http", "https"])
        await expect(guarded().get(`${scheme}://${name}:${port}/`)).rejects.toThrow(REFUSED);
      expect(heard).toEqual([]);
    },
  );

  test.each([
    ["Charts.Corp.test", true],
    ["charts.corp.test:PORT", true],
    ["*.corp.test", true],
    ["charts.corp.test:1", false],
    ["corp.test", false],
    ["*.orp.test", false],
    ["127.0.0.1", false],
  ])("with %s allowed reaches charts.corp.test: %s", async (host, isReached) => {
    const { port, heard } = await serve();
    const http = guarded(host.replace("PORT", port));
    await Promise.allSettled([http.get(`http://charts.corp.test:${port}/`)]);
    expect(heard).toEqual(isReached ? ["/"] : []);
  });

  test("does not take over the open socket of one that was allowed", async () => {
    const { port, heard } = await serve();
    const [http, url] = [new Http(), `http://inner.test:${port}/`];
    await http.behind(guard("inner.test")).get(url);
    await expect(http.behind(guard()).get(url)).rejects.toThrow(REFUSED);
    expect(heard).toHaveLength(1);
  });

  test.each(["127.0.0.1", "inner.test"])("is not led to %s by an allowed host", async (name) => {
    const { port, heard } = await serve();
    const location = `http://${name}:${port}/inner`;
    const realm = `Bearer realm="https://${name}:${port}/token"`;
    const [redirect, challenge, upload] = await Promise.all([
      serve({ status: 302, headers: { location } }),
      serve({ status: 401, headers: { "www-authenticate": realm } }),
      serve({ status: 202, headers: { location } }),
    ]);
    const index = await owlInIndex(["1.0.0"], { urls: [location] });
    const http = guarded(redirect.host, challenge.host, upload.host, new URL(index.url).host);
    const outside = network({ http, github: { apiUrl: "", token: async () => undefined } });
    const chart = { config: Buffer.from("{}"), archive: Buffer.from("") };
    for (const attempt of [
      () => http.get(`http://${redirect.host}/`),
      () => new Registry(http).tags(`${challenge.host}/owl`),
      () => new Registry(http).pushChart(`${upload.host}/owl`, "1.0.0", chart),
      () =>
        outside.source("owl", { kind: "helm", repository: index.url, chart: "owl" }).chart("1.0.0"),
    ])
      await expect(attempt()).rejects.toThrow(REFUSED);
    expect(heard).toEqual([]);
  });
});

test("the App reaches its own GitHub as GitHub, and under no other key of a config", async () => {
  const w = await world(chartFiles(), { CHARTWRIGHT_ALLOWED_HOSTS: "" });
  await w.owl.release("v1.1.0");
  const { host } = w.github;
  const other = await serve();
  const origins = [
    { helm: `http://${host}/api/v3/inner`, chart: "fox" },
    { oci: `${host}/inner` },
    { github: `${other.host}/acme/inner` },
  ];
  for (const [index, fox] of origins.entries()) {
    const files = chartFiles({}, { fox });
    const repository = await w.after(w.github.createRepository(`acme/r${index}`, { files }));
    expect(w.dashboard(repository).body).toMatch(REFUSED);
    expect(w.open(repository)).toHaveLength(1);
  }
  expect(w.github.requests.filter(({ path }) => path.includes("inner"))).toEqual([]);
  expect(other.heard).toEqual([]);
});

test.each(["https://a.test", "a.test/charts", "*", "10.0.0.0/8"])(
  "%s is no allowed host",
  (text) => {
    expect(allowedHost.safeParse(text).error?.message).toContain("must be a host");
  },
);
