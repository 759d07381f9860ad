import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { TestContext } from "vitest";

const execute = promisify(execFile);

interface Description {
  command: string;
  /** Names the program's path, where the one on PATH will not do. */
  variable?: string;
  versionArguments: string[];
  version?: RegExp;
}

const helm = { command: "helm", versionArguments: ["version", "--short"] };
const PROGRAMS = {
  helm3: { ...helm, variable: "HELM3", version: /^v3\./ },
  helm4: { ...helm, variable: "HELM4", version: /^v4\./ },
  etcd: { command: "etcd", versionArguments: ["--version"] },
  "kube-apiserver": { command: "kube-apiserver", versionArguments: ["--version"] },
  gitea: { command: "gitea", versionArguments: ["--version"] },
  patch: { command: "patch", versionArguments: ["--version"], version: /^GNU patch/ },
  openssl: { command: "openssl", versionArguments: ["version"] },
  unshare: { command: "unshare", versionArguments: ["--map-root-user", "--mount", "true"] },
  sops: { command: "sops", versionArguments: ["--help"] },
  "docker-registry": { command: "docker-registry", versionArguments: ["--version"] },
  "redis-server": { command: "redis-server", versionArguments: ["--version"] },
} satisfies Record<string, Description>;

export type ProgramName = keyof typeof PROGRAMS;

/** The command that runs a real program, or nothing if it is not installed. */
export async function findProgram(name: ProgramName): Promise<string | undefined> {
  const { command, variable, versionArguments, version }: Description = PROGRAMS[name];
  const path = (variable && process.env[variable]) || command;
  const answer = await execute(path, versionArguments).catch(() => undefined);
  return answer && (version?.test(answer.stdout) ?? true) ? path : undefined;
}

/** Without the program the test is skipped or, with CHARTWRIGHT_REQUIRE_PROGRAMS=1, fails. */
export async function needProgram(context: TestContext, name: ProgramName): Promise<string> {
  const path = await findProgram(name);
  if (path) return path;
  const { variable }: Description = PROGRAMS[name];
  const reason = `${name} is not on PATH${variable ? `, and ${variable} does not name it` : ""}`;
  if (process.env.CHARTWRIGHT_REQUIRE_PROGRAMS === "1") throw new Error(reason);
  process.stderr.write(`Skipped "${context.task.name}": ${reason}.\n`);
  return context.skip(reason);
}

/** Runs an empty Distribution registry on loopback until the test ends, and gives its host. */
export async function startRealRegistry(context: TestContext, settings = {}): Promise<string> {
  const program = await needProgram(context, "docker-registry");
  const folder = await mkdtemp(join(tmpdir(), "registry-"));
  const config = {
    version: "0.1",
    storage: { filesystem: { rootdirectory: join(folder, "data") } },
    http: { addr: "127.0.0.1:0" },
    ...settings,
  };
  await writeFile(join(folder, "config.yml"), JSON.stringify(config));
  const registry = spawn(program, ["serve", join(folder, "config.yml")], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const ended = once(registry, "close");
  context.onTestFinished(async () => {
    registry.kill();
    await ended;
    await rm(folder, { recursive: true });
  });
  return new Promise((resolve, reject) => {
    let log = "";
    registry.stderr.on("data", (chunk) => {
      log += chunk;
      const [, host] = /listening on (127\.0\.0\.1:\d+)\D/.exec(log) ?? [];
      if (host) resolve(host);
    });
    ended.then(() => reject(new Error(`The registry ended before it listened:\n${log}`)), reject);
  });
}

/** Runs an empty Redis on loopback. With a folder, it keeps there all that it acknowledges. */
export async function startRedis(program: string, folder?: string) {
  // Redis takes port 0 to mean no TCP at all.
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = probe.address();
  const port = typeof address === "object" ? address?.port : undefined;
  await once(probe.close(), "close");
  const options = ["--bind", "127.0.0.1", "--port", `${port}`, "--save", ""];
  if (folder) options.push("--appendonly", "yes", "--appendfsync", "always");
  let stop = async (): Promise<void> => {};
  const start = () => {
    const redis = spawn(program, options, {
      cwd: folder ?? tmpdir(),
      stdio: ["ignore", "pipe", "ignore"],
    });
    const ended = once(redis, "close");
    stop = async () => {
      redis.kill("SIGKILL");
      await ended;
    };
    return new Promise<void>((resolve, reject) => {
      let log = "";
      redis.stdout.on("data", (chunk) => {
        log += chunk;
        if (/Ready to accept/i.test(log)) resolve();
      });
      ended.then(() => reject(new Error(`Redis ended before it listened:\n${log}`)), reject);
    });
  };
  await start();
  return { url: `redis://127.0.0.1:${port}`, start, stop: () => stop() };
}

export type RealRedis = Awaited<ReturnType<typeof startRedis>>;

/** A Redis that runs until the test ends. */
export async function startRealRedis(context: TestContext, folder?: string): Promise<RealRedis> {
  const redis = await startRedis(await needProgram(context, "redis-server"), folder);
  context.onTestFinished(redis.stop);
  return redis;
}
