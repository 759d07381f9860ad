import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { AddressGuard, allowedHost } from "../../src/net/address-guard.ts";
import { fetchOnce } from "../../src/net/fetch.ts";
import { Http } from "../../src/net/http.ts";

/** A proxy that forwards nothing: it answers requests itself, and gives no tunnel. */
async function startProxy({ noProxy = "", isSilent = false } = {}) {
  const heard: string[] = [];
  const server = createServer(async (request, response) => {
    heard.push(`${request.method} ${request.url} ${await text(request)}`.trim());
    response.end("owl");
  }).on("connect", (request, socket) => {
    heard.push(`CONNECT ${request.url}`);
    socket
      .on("error", () => {})
      .on("end", () => socket.destroy())
      .resume();
    if (!isSilent) socket.end("HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  const port = typeof address === "object" ? address?.port : 0;
  const settings = {
    http_proxy: `http://127.0.0.1:${port}`,
    https_proxy: `127.0.0.1:${port}`,
    no_proxy: noProxy,
  };
  for (const [name, value] of Object.entries(settings)) {
    vi.stubEnv(name, undefined);
    vi.stubEnv(name.toUpperCase(), value);
  }
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return { heard, port };
}

const guarded = (allowed: string, limits = {}) =>
  new Http(limits).behind(
    new AddressGuard([allowedHost.parse(allowed)], async () => [
      { address: "127.0.0.1", family: 4 },
    ]),
  );

it("reads and writes go through the proxy", async () => {
  const { heard } = await startProxy();
  expect(String((await new Http().get("http://owl.test/a")).body)).toBe("owl");
  expect((await new Http().get("https://owl.test/a")).status).toBe(403);
  await fetchOnce()("http://owl.test/b", { method: "DELETE", body: "{}" });
  expect(heard).toEqual([
    "GET http://owl.test/a",
    "CONNECT owl.test:443",
    "DELETE http://owl.test/b {}",
  ]);
});

it("loopback and the hosts of NO_PROXY are reached directly", async () => {
  const { heard, port } = await startProxy({ noProxy: "fox.test,.owl.test,elk.test" });
  await new Http().get(`http://127.0.0.1:${port}/a`);
  await guarded("*.owl.test").get(`http://charts.owl.test:${port}/b`);
  await guarded("*.elk.test").get(`http://eu.charts.elk.test:${port}/c`);
  await guarded("whelk.test").get(`http://whelk.test:${port}/d`);
  expect(heard).toEqual(["GET /a", "GET /b", "GET /c", `GET http://whelk.test:${port}/d`]);
});

it("the guard judges the target, not the proxy", async () => {
  const { heard, port } = await startProxy();
  await guarded("owl.test").get(`http://owl.test:${port}/`);
  await expect(guarded("owl.test").get(`http://fox.test:${port}/`)).rejects.toMatchObject({
    rule: "address-refused",
  });
  expect(heard).toEqual([`GET http://owl.test:${port}/`]);
});

it("a proxy that never opens the tunnel is given up", async () => {
  const { port } = await startProxy({ isSilent: true });
  await expect(
    guarded("owl.test", { timeoutMs: 100 }).get(`https://owl.test:${port}/`),
  ).rejects.toThrow("did not answer within");
});
