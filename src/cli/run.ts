import { resolve } from "node:path";
import { Templates } from "../messages/templates.ts";
import { finding, isError, isWaiting, messageOf, Refusal } from "../model/finding.ts";
import { Http } from "../net/http.ts";
import { runOnce } from "../server/run-once.ts";
import { type CliContext, type CommandResult, EXIT, printable, UsageError } from "./context.ts";
import { missingToken, tokenForges } from "./forge.ts";
import { httpTimeout, openUpstreams, operatorKeys, operatorLogins } from "./workspace.ts";

export async function run(cli: CliContext, fullName: string): Promise<CommandResult> {
  const { env, cwd } = cli;
  const [, owner, repo] = /^([\w-][\w.-]*)\/([\w.-]+)$/.exec(fullName) ?? [];
  if (!owner || !repo) throw new UsageError(`${fullName} is not of the form OWNER/REPO.`);
  const http = new Http({ timeoutMs: httpTimeout(cli) });
  const [chosen] = tokenForges(cli, http);
  if (!chosen) throw missingToken(cli);
  const [logins, signingKeys] = [await operatorLogins(cli), await operatorKeys(cli)];
  const { forge, reach } = (await chosen.connect(owner, repo)) ?? {};
  if (!forge) {
    const reason = `${owner}/${repo} does not exist, or the token is not valid for it.`;
    throw new Refusal("repository-missing", reason);
  }
  const report = await runOnce({
    forge,
    http,
    mayShow: (other) => reach?.mayShow(other) ?? forge.repo.isPrivate,
    helm: env.CHARTWRIGHT_HELM || "helm",
    logins,
    signingKeys,
    upstreamClient: await openUpstreams(cli, reach),
    templates: new Templates(
      env.CHARTWRIGHT_TEMPLATES && resolve(cwd, env.CHARTWRIGHT_TEMPLATES),
      forge,
    ),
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
