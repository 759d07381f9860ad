import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { Http } from "../../src/net/http.ts";
import { Caches } from "../../src/server/cache-store.ts";
import { httpMemory } from "../../src/server/shared-cache.ts";
import { network } from "../../src/upstreams/network.ts";
import { appEnvironment } from "../stand-in/connect.ts";
import { listen } from "../stand-in/http/listener.ts";
import { chartFiles, OWL, world } from "../support/app.ts";
import { owlInIndex } from "../support/helm-repository.ts";
import { owlInRegistry } from "../support/owl.ts";
import { Workspace } from "../support/workspace.ts";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const following = (github: string) => chartFiles({}, { owl: { github } });

/** `acme/inner` has just read the private `acme/secret`, so every cache is warm. */
async function withSecret(env: Record<string, string> = {}) {
  const w = await world(chartFiles(), env);
  const add = (name: string, files: Record<string, string | Buffer>, isPrivate = true) =>
    w.after(w.github.createRepository(name, { files, private: isPrivate }));
  const secret = await add("acme/secret", { a: "" });
  await secret.release("v1.7.7", { notes: "Unannounced" });
  const inner = await add("acme/inner", following("acme/secret"));
  expect(w.pull(OWL, inner).body).toContain("Unannounced");
  return { ...w, add, secret, inner };
}

test("neither another installation nor a public repository reads a private upstream", async () => {
  const w = await withSecret();
  await w.github.install("other");
  for (const [name, isPrivate] of [
    ["other/private", true],
    ["other/public", false],
    ["acme/public", false],
  ] as const) {
    const repository = await w.add(name, following("Acme/Secret"), isPrivate);
    expect(w.open(repository)).toEqual([]);
    expect(w.dashboard(repository).body).toContain("answered 404");
    expect(w.dashboard(repository).body).not.toMatch(/1\.7\.7|Unannounced|inner/);
  }
});

test("what a private repository read of itself is not shared", async () => {
  const w = await withSecret();
  await w.github.install("other");
  await w.after(w.secret.commit("main", following("acme/secret")));
  expect(w.open(w.secret)).toHaveLength(1);
  expect(w.open(await w.add("other/charts", following("acme/secret")))).toEqual([]);
});

test("a clone holds no other repository's commits, and a config cannot name its files", async () => {
  const w = await withSecret();
  await w.github.install("other");
  const clones = join(w.data, "clones");
  const holders = (commit: string) =>
    readdirSync(clones).filter(
      (name) =>
        spawnSync("git", ["--git-dir", join(clones, name), "cat-file", "-e", commit]).status === 0,
    );
  const tip = await w.inner.git("rev-parse", "main");
  const [own] = holders(tip);
  const updates = [{ text: `../${own}/packed-refs`, match: "{{tag}}" }];
  const other = await w.add("other/charts", chartFiles({}, { owl: { updates } }));
  expect(holders(tip)).toEqual([own]);
  expect(w.dashboard(other).body).toMatch(/inside the repository/);
});

test("the operator can let an owner's public repositories read one private one", async () => {
  const env = { CHARTWRIGHT_PUBLIC_MAY_READ: "acme/secret, acme/linked" };
  const w = await withSecret(env);
  await w.github.install("other");
  await w.add("acme/linked", following("acme/secret"));
  const { body } = w.pull(OWL, await w.add("acme/public", following("acme/secret"), false));
  expect(body).toMatch(/Unannounced/);
  expect(body).toContain("acme/linked#");
  expect(body).not.toContain("acme/inner");
  await w.inner.release("v1.1.0");
  expect(w.open(await w.add("acme/more", following("acme/inner"), false))).toEqual([]);
  expect(w.open(await w.add("other/public", following("acme/secret"), false))).toEqual([]);
});

test("a token is for one repository, and only reads where that is an upstream", async () => {
  const w = await withSecret();
  const scopes = w.github.requests.filter(({ path }) => path.endsWith("/access_tokens"));
  const permissions = { contents: "read", pull_requests: "read" };
  expect(scopes.map(({ body }) => body)).toContainEqual({
    repository_ids: [w.secret.id],
    permissions,
  });
  for (const { body } of scopes) {
    expect([
      { permissions: { metadata: "read" } },
      { repository_ids: [expect.any(Number)] },
      { repository_ids: [expect.any(Number)], permissions },
    ]).toContainEqual(body);
  }
});

test("an owner that the operator has not named is not served", async () => {
  const w = await world(chartFiles(), { CHARTWRIGHT_OWNERS: "Acme,others" });
  const other = await w.github.createRepository("other/charts", { files: chartFiles() });
  await w.github.install("other");
  await other.commit("main", { "README.md": "" });
  await w.release(w.owl, "v1.1.0");
  expect(w.open()).toHaveLength(1);
  expect(w.github.requests.filter(({ path }) => path.includes("other/charts"))).toEqual([]);
});

test("a kept answer does not go to another login, though the server would confirm it", async () => {
  const { host, close } = await listen(async ({ headers }) => ({
    status: headers["if-none-match"] ? 304 : 200,
    headers: { etag: '"same"' },
    body: Buffer.from(headers["if-none-match"] ? "" : `for ${headers.authorization}`),
  }));
  onTestFinished(close);
  const http = new Http({}, httpMemory(new Caches().open()));
  for (const authorization of ["Basic a", "Basic b", "", "Basic a"]) {
    const { body } = await http.get(`http://${host}/`, { headers: { authorization } });
    expect(body.toString()).toBe(`for ${authorization}`);
  }
});

test("a tag cannot take a token to another part of GitHub's API", async () => {
  const { url, heard } = await owlInIndex([]);
  const outside = network({ http: new Http(), github: { apiUrl: url, token: async () => "t" } });
  const source = outside.source("owl", { kind: "github", repository: "acme/owl" });
  await expect(source.paths("../../../../user")).rejects.toThrow("is no tag or file");
  expect(heard).toEqual([]);
});

test.skipIf(process.platform === "win32")(
  "no token or login reaches a log, GitHub's pages, git's arguments or the disk",
  async () => {
    const credentials = { username: "u", password: "s3cret-of-the-registry" };
    const { registry, oci } = await owlInRegistry(["1.1.0"], { credentials });
    const w = await world(chartFiles({}, { fox: { oci } }));
    await w.stop();
    const { folder } = new Workspace();
    const bin = join(folder, "bin");
    mkdirSync(bin);
    const recorder = `#!/bin/sh\necho "$@" >> '${folder}/arguments'\nPATH='${process.env.PATH}' exec git "$@"\n`;
    writeFileSync(join(bin, "git"), recorder, { mode: 0o755 });
    await w.owl.release("v1.1.0");
    // Failures are what tends to be logged whole.
    const failing = new Set(["git-receive-pack", "pulls"]);
    w.github.intercept(({ method, path }) =>
      method === "POST" && failing.delete(path.split("/").at(-1) ?? "")
        ? { status: 500 }
        : undefined,
    );
    const env = {
      ...appEnvironment(w.github, join(folder, "data")),
      CHARTWRIGHT_CREDENTIALS: JSON.stringify([
        { url: registry.host, ...credentials, for: ["acme"] },
      ]),
      LOG_LEVEL: "trace",
      PATH: `${bin}:${process.env.PATH}`,
    };
    const app = spawn(process.execPath, [MAIN, "serve"], { cwd: folder, env });
    onTestFinished(() => void app.kill("SIGKILL"));
    let log = "";
    for (const stream of [app.stdout, app.stderr]) stream.on("data", (chunk) => (log += chunk));
    await vi.waitFor(() => expect(w.open()).toHaveLength(2), { timeout: 25_000 });
    app.kill();
    await once(app, "close");

    const files = readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
    const all = [log, ...files, JSON.stringify(w.github.requests.map(({ body }) => body))].join();
    expect(all).toContain("--force-with-lease");
    expect(log).toContain("failed");
    const sent = [...w.github.requests, ...registry.requests].flatMap(({ headers }) =>
      (headers.authorization ?? "").split(" ").slice(1),
    );
    const secrets = [
      ...sent,
      ...w.github.requests.flatMap(({ token }) => token ?? []),
      credentials.password,
      w.github.app.webhookSecret,
      "PRIVATE KEY",
    ];
    expect(secrets.filter((secret) => all.includes(secret))).toEqual([]);
  },
);
