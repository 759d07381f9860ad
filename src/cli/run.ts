import { resolve } from "node:path";
import { Templates } from "../messages/templates.ts";
import { finding, isError, isWaiting, messageOf } from "../model/finding.ts";
import { runOnce } from "../server/run-once.ts";
import { githubApiUrl } from "../upstreams/network.ts";
import { type CliContext, type CommandResult, EXIT, printable, UsageError } from "./context.ts";
import { openUpstreams, operatorKeys, operatorLogins, writeInterval } from "./workspace.ts";

export async function run(cli: CliContext, fullName: string): Promise<CommandResult> {
  const { env, cwd } = cli;
  const [, owner, repo] = /^([\w-]+)\/([\w.-]+)$/.exec(fullName) ?? [];
  const token = env.GITHUB_TOKEN || env.GH_TOKEN;
  if (!owner || !repo) throw new UsageError(`${fullName} is not of the form OWNER/REPO.`);
  if (!token) throw new UsageError("Set GITHUB_TOKEN to a token that may write to the repository.");
  const report = await runOnce({
    owner,
    repo,
    token,
    helm: env.CHARTWRIGHT_HELM || "helm",
    apiUrl: githubApiUrl(env),
    writeIntervalMs: writeInterval(cli),
    logins: await operatorLogins(cli),
    signingKeys: await operatorKeys(cli),
    upstreamClient: await openUpstreams(cli),
    templates: new Templates(env.CHARTWRIGHT_TEMPLATES && resolve(cwd, env.CHARTWRIGHT_TEMPLATES)),
  });
  const findings = [
    // A release that is not all there yet is the next run's work, and no failure of this one.
    ...report.findings.map((found) =>
      isWaiting(found) ? { ...found, severity: "note" as const } : found,
    ),
    ...report.failures.map((error) => finding("failed", "error", messageOf(error))),
  ];
  const pullRequests = report.pulls.map(({ number, url, title, state, draft, base }) => ({
    number,
    url,
    title,
    state,
    draft,
    base,
  }));
  const lines = pullRequests.map(({ url, title, state }) => `${url} (${state}) ${title}\n`);
  const failed = findings.some(({ rule }) => rule === "config-invalid") ? EXIT.usage : EXIT.failed;
  return {
    exit: findings.some(isError) ? failed : EXIT.done,
    json: { pullRequests },
    text: printable(lines.join("") || "No pull request is needed.\n"),
    findings,
  };
}
