import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, chown, copyFile, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const execute = promisify(execFile);

export const BOT_SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"];

export interface Account {
  login: string;
  password: string;
  token: string;
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = probe.address();
  await once(probe.close(), "close");
  if (!address || typeof address === "string") throw new Error("There is no free port");
  return address.port;
}

/** Gitea takes in a push after it has answered it, so most things are waited for. */
export async function until<Value>(
  what: string,
  look: () => Promise<Value>,
): Promise<Exclude<NonNullable<Value>, false>> {
  for (let turn = 0; turn < 600; turn += 1) {
    const value = await look();
    if (value) return value as Exclude<NonNullable<Value>, false>;
    await sleep(Math.min(50 + turn * 25, 200));
  }
  throw new Error(`Waited in vain for ${what}`);
}

export function giteaOnPath(): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => join(folder, "gitea")).find(existsSync);
}

/** A real, empty Gitea on loopback. `more` is added to its app.ini. */
export async function startGitea(more = ""): Promise<Gitea> {
  const installed = giteaOnPath();
  if (!installed) throw new Error("gitea is not on PATH");
  const folder = await mkdtemp(join(tmpdir(), "chartwright-gitea-"));
  const [home, port] = [join(folder, "server"), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  await mkdir(home);
  await writeFile(join(home, "app.ini"), appIni(home, port) + more);
  const { program = installed, ...user } = await leaveRoot(folder, home, installed);
  const options = { ...user, cwd: home, env: { PATH: process.env.PATH, HOME: home } };
  const config = ["--config", join(home, "app.ini")];
  await execute(program, [...config, "migrate"], options);
  const password = randomBytes(9).toString("hex");
  const { stdout } = await execute(
    program,
    [
      ...[...config, "admin", "user", "create", "--admin", "--username", "keeper"],
      ...["--password", password, "--email", "keeper@example.invalid"],
      ...["--must-change-password=false", "--access-token", "--access-token-scopes", "all"],
    ],
    options,
  );
  const server = spawn(program, [...config, "web"], { ...options, stdio: "ignore" });
  const ended = once(server, "close");
  const close = async () => {
    server.kill("SIGKILL");
    await ended;
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  await until("Gitea to start", async () => {
    if (server.exitCode !== null) throw new Error(`Gitea ended with status ${server.exitCode}`);
    return (await fetch(`${url}/api/v1/version`).catch(() => undefined))?.ok;
  }).catch(async (error) => {
    await close();
    throw error;
  });
  const token = /[0-9a-f]{40}/.exec(stdout)?.[0] ?? "";
  return new Gitea(url, folder, { login: "keeper", password, token }, close);
}

/** Gitea refuses to run as root. `nobody` may not reach the program where it is, and so gets a copy. */
async function leaveRoot(folder: string, home: string, installed: string) {
  if (process.getuid?.() !== 0) return {};
  const idOf = async (flag: string) => Number((await execute("id", [flag, "nobody"])).stdout);
  const [uid, gid, program] = [await idOf("-u"), await idOf("-g"), join(folder, "gitea")];
  await copyFile(installed, program);
  for (const path of [folder, program]) await chmod(path, 0o755);
  for (const path of [home, join(home, "app.ini")]) await chown(path, uid, gid);
  return { uid, gid, program };
}

function appIni(home: string, port: number): string {
  return `WORK_PATH = ${home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
`;
}

export class Gitea {
  constructor(
    readonly url: string,
    /** It is deleted with the server. */
    readonly folder: string,
    readonly admin: Account,
    readonly close: () => Promise<void>,
  ) {}

  /** A route below /api/v1. It throws unless that succeeds. */
  async call(method: string, route: string, body?: object, by: Account | string = this.admin) {
    const isBytes = Buffer.isBuffer(body);
    const response = await fetch(`${this.url}/api/v1${route}`, {
      method,
      headers: {
        authorization: typeof by === "string" ? by : `token ${by.token}`,
        "content-type": isBytes ? "application/octet-stream" : "application/json",
      },
      body: isBytes ? new Uint8Array(body) : JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${route} answered ${response.status}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  async user(login: string, scopes = ["all"]): Promise<Account> {
    const password = randomBytes(9).toString("hex");
    const fields = { username: login, password, email: `${login}@example.invalid` };
    await this.call("POST", "/admin/users", { ...fields, must_change_password: false });
    return { login, password, token: await this.token({ login, password }, scopes) };
  }

  async token({ login, password }: Omit<Account, "token">, scopes: string[]): Promise<string> {
    const basic = `Basic ${Buffer.from(`${login}:${password}`).toString("base64")}`;
    const fields = { name: randomBytes(4).toString("hex"), scopes };
    return (await this.call("POST", `/users/${login}/tokens`, fields, basic)).sha1;
  }

  async organisation(username: string, visibility = "public"): Promise<void> {
    await this.call("POST", "/orgs", { username, visibility });
  }

  /** A team for all of an organisation's repositories. `rights` are its fields. Gives its id. */
  async team(owner: string, name: string, rights: object, members: Account[]): Promise<number> {
    const fields = { name, includes_all_repositories: true, ...rights };
    const { id } = await this.call("POST", `/orgs/${owner}/teams`, fields);
    for (const { login } of members) await this.call("PUT", `/teams/${id}/members/${login}`);
    return id;
  }

  /** With the events that the manual names. */
  async webhook(owner: string, url: string, secret: string): Promise<void> {
    const events = ["push", "delete", "repository", "release", "status"];
    await this.call("POST", `/orgs/${owner}/hooks`, {
      type: "gitea",
      active: true,
      events: [...events, "issue_comment", "pull_request"],
      config: { url, content_type: "json", secret },
    });
  }
}
