import { gzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { Http } from "../../src/net/http.ts";
import { Caches } from "../../src/server/cache-store.ts";
import { httpMemory } from "../../src/server/shared-cache.ts";
import { type Incoming, listen, type Outcome } from "../stand-in/http/listener.ts";

const OK = { status: 200, body: Buffer.from("owl") };
const GZIP = { "content-encoding": "gzip" };
const impatient = { retryDelaysMs: [0, 0] };

/** A server that gives these answers in turn, and then the last one again. */
async function serve(...outcomes: [Outcome, ...Outcome[]]) {
  const heard: Incoming[] = [];
  const { host, close } = await listen(async (incoming) => {
    heard.push(incoming);
    return outcomes.slice(0, heard.length).at(-1) ?? outcomes[0];
  });
  onTestFinished(close);
  return { url: `http://${host}/owl`, heard, close };
}

it("tries again after a dropped connection and a 503", async () => {
  const { url } = await serve("drop", { status: 503 }, OK);
  expect(await new Http(impatient).get(url)).toMatchObject(OK);
});

it.for([
  [404, {}, 1],
  [500, {}, 3],
  [429, { "retry-after": "3600" }, 1],
  [503, { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" }, 1],
] as const)("gives up on %i %j after %i tries", async ([status, headers, tries]) => {
  const { url, heard } = await serve({ status, headers });
  expect((await new Http(impatient).get(url)).status).toBe(status);
  expect(heard).toHaveLength(tries);
});

it("gives up on a server that never answers", async () => {
  const { url } = await serve("hang");
  await expect(new Http({ timeoutMs: 50 }).get(url)).rejects.toThrow(
    "did not answer within 0.05 s",
  );
});

it("names the cause when it cannot connect, but no query and no token", async () => {
  const { url } = await serve("drop");
  const http = new Http(impatient);
  await expect(http.get(`${url}?signature=secret`)).rejects.toThrow(
    `${url} could not be reached (`,
  );
  const headers = { authorization: "Bearer se\ncret" };
  await expect(http.get(url, { headers })).rejects.toThrow(
    /Invalid character in header content \["authorization"\]\)/,
  );
});

it.for(["http://127.0.0.1:99999/v2", "git.example.com/api"])(
  "refuses the address %s",
  async (url) => {
    await expect(new Http().get(url)).rejects.toThrow(`${url} is not a valid HTTP address`);
  },
);

it("stops at its limit of size", async () => {
  const { url } = await serve(OK);
  await expect(new Http({ maxBytes: 2 }).get(url)).rejects.toMatchObject({ rule: "too-large" });
});

it("unpacks a gzipped answer, and holds it to the limit as unpacked", async () => {
  const body = Buffer.alloc(100_000, "owl");
  const { url } = await serve({ ...OK, headers: GZIP, body: gzipSync(body) });
  expect((await new Http().get(url)).body.equals(body)).toBe(true);
  expect((await new Http().get(url, { method: "HEAD" })).status).toBe(200);
  await expect(new Http({ maxBytes: 50_000 }).get(url)).rejects.toMatchObject({
    rule: "too-large",
  });
});

it.for([
  ["breaks off", { "content-length": "100", connection: "close" }, "could not be reached"],
  ["stalls", { "content-length": "100" }, "did not answer within"],
  ["is not the gzip that it claims", GZIP, "could not be reached"],
] as const)("gives nothing of a body that %s", async ([what, headers, cause]) => {
  const { url } = await serve({ ...OK, headers });
  const http = new Http({ ...impatient, ...(what === "stalls" && { timeoutMs: 100 }) });
  await expect(http.get(url)).rejects.toThrow(cause);
});

it("takes its token along a redirect only within the origin", async () => {
  const storage = await serve(OK);
  const redirect = (location: string) => ({ status: 302, headers: { location } });
  const api = await serve(redirect("/moved"), redirect(storage.url));
  expect(await new Http().get(api.url, { headers: { authorization: "t" } })).toMatchObject(OK);
  const sent = [...api.heard, ...storage.heard].map(({ headers }) => headers.authorization);
  expect(sent).toEqual(["t", "t", undefined]);
});

it("refuses a redirect that goes round in a circle", async () => {
  const { url } = await serve({ status: 302, headers: { location: "/owl" } });
  await expect(new Http().get(url)).rejects.toThrow("redirects without end");
});

it.for([
  ["etag", "if-none-match", '"1"'],
  ["last-modified", "if-modified-since", "Mon, 01 Jan 2024 00:00:00 GMT"],
] as const)(
  "gives a kept answer only once its %s is confirmed",
  async ([name, condition, value]) => {
    const link = '<?page=2>; rel="next"';
    const { url, heard } = await serve(
      { ...OK, headers: { [name]: value } },
      { status: 304, headers: { link } },
      { status: 404 },
    );
    const http = new Http({}, httpMemory(new Caches().open()));
    await http.get(url);
    const again = await http.get(url);
    expect(heard[1]?.headers[condition]).toBe(value);
    expect(again).toMatchObject(OK);
    expect(again.headers.get("link")).toBe(link);
    expect((await http.get(url)).status).toBe(404);
  },
);

it("gives a silent host up for all that wait on it, and tries it again later", async () => {
  let outcome: Outcome = "hang";
  const paths: string[] = [];
  const { host, close } = await listen(async ({ url }) => {
    paths.push(url.pathname);
    return outcome;
  });
  onTestFinished(close);
  const http = new Http({ timeoutMs: 300, perHost: 2 });
  const ask = (path: string) =>
    http.get(`http://${host}/${path}`).then(({ status }) => status, String);
  for (const answer of await Promise.all([..."abcdef"].map(ask)))
    expect(answer).toContain("did not answer within");
  expect(paths.filter((path) => path > "/b")).toEqual([]);
  outcome = OK;
  await expect.poll(() => ask("g"), { timeout: 10_000 }).toBe(200);
});

it("goes on asking a host that hangs on one path and answers another", async () => {
  const { host, close } = await listen(async ({ url }) => (url.pathname === "/slow" ? "hang" : OK));
  onTestFinished(close);
  const http = new Http({ timeoutMs: 1000 });
  await Promise.allSettled(["slow", "owl"].map((path) => http.get(`http://${host}/${path}`)));
  expect(await http.get(`http://${host}/owl`)).toMatchObject(OK);
});
