import { createHmac } from "node:crypto";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { App, Octokit } from "octokit";
import { expect, onTestFinished } from "vitest";
import { git } from "./git/run.ts";
import { startGitHub } from "./github.ts";
import { listen } from "./http/listener.ts";

const permissions = {
  contents: "write",
  pull_requests: "write",
  issues: "write",
  checks: "write",
  statuses: "read",
};
const events = ["push", "release", "pull_request", "issue_comment", "check_suite", "status"];
export const at = { owner: "acme", repo: "charts" };

export async function setUp() {
  const github = await startGitHub({ permissions, events });
  const heard: string[] = [];
  const receiver = await listen(async ({ headers, bytes }) => {
    const digest = createHmac("sha256", github.app.webhookSecret).update(bytes).digest("hex");
    if (headers["x-hub-signature-256"] !== `sha256=${digest}`) return { status: 400 };
    const { action, ref, sender } = JSON.parse(bytes.toString());
    heard.push(`${headers["x-github-event"]} ${action ?? ref} by ${sender.login}`);
    return { status: 200 };
  });
  const work = await mkdtemp(join(tmpdir(), "stand-in-clone-"));
  onTestFinished(async () => {
    await Promise.all([github.close(), receiver.close(), rm(work, { recursive: true })]);
  });
  github.webhookUrl = `http://${receiver.host}/`;
  const files = { "a.txt": "a\n", "chart/b.txt": "b\n", "chart.txt": "c\n" };
  const repo = await github.createRepository("acme/charts", { files, private: true });
  const { id } = await github.install("acme", [repo]);
  const Client = Octokit.defaults({
    baseUrl: github.apiUrl,
    throttle: { enabled: false },
    retry: { enabled: false },
  });
  const app = new App({ appId: github.app.id, privateKey: github.app.privateKey, Octokit: Client });
  const mint = async (narrowing = {}) => {
    const request = { installation_id: id, ...narrowing };
    return (await app.octokit.rest.apps.createInstallationAccessToken(request)).data.token;
  };
  const token = await mint();
  const remote = (secret = token) => repo.cloneUrl.replace("//", `//x-access-token:${secret}@`);
  const commit = async (path: string) => {
    await mkdir(dirname(join(work, path)), { recursive: true });
    await writeFile(join(work, path), "new\n");
    await git(work, "add", path);
    await git(work, "commit", "-m", `Change ${path}`);
    return git(work, "rev-parse", "HEAD");
  };
  const bot = new Client({ auth: token });
  return { github, repo, heard, work, Client, app, mint, remote, commit, bot, rest: bot.rest };
}

export const refused = (request: Promise<unknown>, status: number) =>
  expect(request).rejects.toMatchObject({ status });
