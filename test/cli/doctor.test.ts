import { generateKeyPairSync } from "node:crypto";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, onTestFinished, test } from "vitest";
import { appEnvironment, connectApp } from "../stand-in/connect.ts";
import { startGitHub } from "../stand-in/github.ts";
import { startRealRedis } from "../support/programs.ts";
import { EXPIRED, newKey, QUICK, signingKeys } from "../support/signing.ts";
import { Workspace } from "../support/workspace.ts";

/** An installed App, on a machine whose git and helm say that they are these versions. */
async function patient({ git = "2.39.5 (Apple Git-154)", helm = "v3.19.0+g3d8990f" } = {}) {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  await github.install("acme");
  const workspace = new Workspace();
  for (const [name, version] of Object.entries({ git, helm }).filter(([, said]) => said)) {
    workspace.write({ [`bin/${name}`]: `#!/bin/sh\necho "${name} version ${version}"\n` });
    chmodSync(join(workspace.root, "bin", name), 0o755);
  }
  workspace.env = { ...appEnvironment(github, "data"), PATH: join(workspace.root, "bin") };
  const doctor = (env = {}) => {
    Object.assign(workspace.env, env);
    return workspace.runWithoutMirror("doctor");
  };
  return { github, workspace, doctor };
}

test("a sound set-up passes, and nothing is made", async () => {
  const { workspace, doctor } = await patient();
  const { exit, stdout, stderr } = await doctor();
  expect([exit, stderr, existsSync(join(workspace.root, "data"))]).toEqual([0, "", false]);
  expect(stdout.match(/(?<=^ok +)\w+/gm)?.join(" ")).toBe(
    "git helm rehearsal settings key permissions installations data queue",
  );
});

test.each([
  [{ git: "2.37.9" }, 1, "git 2.37.9 is too old; install git 2.38 or later"],
  [{ git: "" }, 1, "No git runs from PATH"],
  [{ helm: "" }, 0, "helm cannot be run, so reviews leave out templated files"],
])("with the programs %j it exits with %i", async (programs, exit, advice) => {
  const { doctor } = await patient(programs);
  expect(await doctor()).toMatchObject({ exit, stderr: expect.stringContaining(advice) });
});

test("the programs of a rehearsal are missed only once it is turned on", async () => {
  const { workspace, doctor } = await patient();
  expect((await doctor()).stdout).toMatch(
    /rehearsal +off\. .*: etcd, kube-apiserver\. conda-forge/,
  );
  expect(await doctor({ CHARTWRIGHT_REHEARSE: "true" })).toMatchObject({
    exit: 1,
    stderr: expect.stringContaining("[rehearsal-unusable]"),
  });
  for (const [name, version] of Object.entries({ etcd: "3.4.16", "kube-apiserver": "v1.34.3" })) {
    workspace.write({ [`bin/${name}`]: `#!/bin/sh\necho ${version}\n` });
    chmodSync(join(workspace.root, "bin", name), 0o755);
  }
  expect(await doctor()).toMatchObject({
    exit: 0,
    stdout: expect.stringContaining("kube-apiserver 1.34.3, etcd 3.4.16"),
  });
});

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

test.each([
  ["a current key of App 42", { PRIVATE_KEY: privateKey.export({ type: "pkcs1", format: "pem" }) }],
  ["a current key of App 7", { APP_ID: "7" }],
  ["WEBHOOK_SECRET is not set", { WEBHOOK_SECRET: "" }],
  ["folder of templates", { CHARTWRIGHT_TEMPLATES: "none" }],
  ["is a file). Set CHARTWRIGHT_DATA", { CHARTWRIGHT_DATA: "bin/git/data" }],
])("a wrong setting is told: %s", async (advice, env) => {
  const { doctor } = await patient();
  expect(await doctor(env)).toMatchObject({ exit: 1, stderr: expect.stringContaining(advice) });
});

test("an App that was registered for 0.1.0 is sound, and is told what it goes without", async () => {
  const { github, doctor } = await patient();
  github.app.events = github.app.events.filter(
    (event) => !/review_comment|merge_group/.test(event),
  );
  delete github.app.permissions.merge_queues;
  expect(await doctor()).toMatchObject({
    exit: 0,
    stderr: "",
    stdout: expect.stringMatching(/comments on lines are not read.*merge queue gets no check run/),
  });
});

test("what the App lacks is told once, and not again for each installation", async () => {
  const { github, doctor } = await patient();
  Object.assign(github.app.permissions, { checks: "read", statuses: "write" });
  github.app.events = github.app.events.filter((event) => event !== "release");
  const { exit, stderr } = await doctor();
  expect(exit).toBe(1);
  expect(stderr).toMatch(
    /^error The App lacks the permission checks: write, the event release\. .*\n$/,
  );
});

test.each([
  [0, "installed nowhere", undefined],
  [0, "on acme is suspended", { suspended_at: "2025-01-01T00:00:00Z" }],
  [1, "on acme has not accepted the permission checks: write", { permissions: {} }],
])("installations: exits with %i and says %s", async (exit, advice, change) => {
  const { github, doctor } = await patient();
  const { permissions, events } = github.app;
  const sound = { account: { login: "acme" }, html_url: github.url, permissions, events };
  const body = change ? [{ ...sound, ...change }] : [];
  github.intercept(({ path }) =>
    path === "/app/installations" ? { status: 200, body } : undefined,
  );
  expect(await doctor()).toMatchObject({ exit, stderr: expect.stringContaining(advice) });
});

test("an outage of GitHub is not blamed on the key", async () => {
  const { github, doctor } = await patient();
  github.intercept(() => "drop");
  expect((await doctor()).stderr).toContain("did not confirm App 42");
});

test("a queue that a server holds is sound, and a damaged one is not", async () => {
  const { github, workspace, doctor } = await patient();
  const app = await connectApp(github, join(workspace.folder, "held"));
  const held = await doctor({ CHARTWRIGHT_DATA: "../held" }).finally(() => app.close());
  expect(held).toMatchObject({ exit: 0, stdout: expect.stringContaining("a running server") });
  expect((await doctor()).stdout).toContain("not in use");
  workspace.write({ "data/queue.db": "This is no database. ".repeat(50) });
  const damaged = await doctor({ CHARTWRIGHT_DATA: "data" });
  expect(damaged).toMatchObject({ exit: 1, stderr: expect.stringContaining("move it away") });
});

test("a Redis that could lose jobs is a warning, and one that is away an error", async (context) => {
  const { url, stop } = await startRealRedis(context);
  const { doctor } = await patient();
  const client = new Redis(url);
  await client.config("SET", "maxmemory-policy", "allkeys-lru").finally(() => client.disconnect());
  const risky = await doctor({ REDIS_URL: url.replace("//", "//:hunter2@") });
  expect(risky).toMatchObject({
    exit: 0,
    stderr: expect.stringMatching(/noeviction.*appendonly/s),
  });
  await stop();
  const away = await doctor();
  expect(away).toMatchObject({ exit: 1, stderr: expect.stringContaining("ECONNREFUSED") });
  expect(JSON.stringify([risky, away])).not.toContain("hunter2");
});

test("each signing key is tried, and one that Helm 3 cannot verify or that soon expires warns", async () => {
  const { doctor } = await patient();
  const keys = await Promise.all(
    [
      {},
      { type: "ecc" },
      { subkeys: [{ type: "ecc", curve: "curve25519Legacy" }] },
      { ...QUICK, keyExpirationTime: 86_400 },
      EXPIRED,
      { ...QUICK, passphrase: "s3cret" },
    ].map(async (options) => ({ key: (await newKey(options)).key, for: ["acme"] })),
  );
  const { exit, stdout, stderr } = await doctor(signingKeys(...keys));
  expect(exit).toBe(1);
  expect(stdout.match(/^\w+(?= +signing key)/gm)?.join(" ")).toBe(
    "ok warning warning warning error error",
  );
  expect(stderr).toMatch(/\.1 .*Helm 3.*\.2 .*Helm 3.*\.3 .*expires on/s);
  expect(stderr).toMatch(/\.4 .*expired on.*\.5 .*is locked/s);
  const forAll = await doctor(signingKeys({ key: keys[0].key }));
  expect(forAll.stderr).toContain("CHARTWRIGHT_SIGNING_KEYS.0.for must list who may use it");
});
