import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { CONFIG_PATH } from "../config/load.ts";
import { Clone } from "../git/clone.ts";
import { Templates } from "../messages/templates.ts";
import { isError } from "../model/finding.ts";
import { Http } from "../net/http.ts";
import { Registry } from "../net/registry.ts";
import { publishBranch } from "../publish/publish.ts";
import { type PublishReport, publishFindings } from "../publish/result.ts";
import type { SigningKey } from "../signing/keys.ts";
import { type Sign, signerFor } from "../signing/sign.ts";
import { nameMatcher } from "../text/glob.ts";
import { type Checkout, readCheckout } from "./checkout.ts";
import { type CliContext, type CommandResult, EXIT, printable, UsageError } from "./context.ts";
import {
  httpTimeout,
  openUpstreams,
  operatorKeys,
  operatorLogins,
  requireConfig,
} from "./workspace.ts";

export async function publish(cli: CliContext, { dryRun = false }): Promise<CommandResult> {
  const { cwd, env } = cli;
  const http = new Http({ timeoutMs: httpTimeout(cli) });
  const checkout = await readCheckout(cli, http);
  const { head, branch, defaultBranch, remote, forge, botUser, token } = checkout;
  const clone = new Clone(cwd, remote, token);
  const folder = await mkdtemp(join(tmpdir(), "chartwright-"));
  // The index is written in a clone of its own, so the checkout is only ever read.
  const pages = new Clone(join(folder, "pages"), remote, token);
  try {
    const config = await requireConfig(await clone.tree(head));
    if (!config.publish)
      throw new UsageError(`Publishing is off: the committed ${CONFIG_PATH} has no \`publish\`.`);
    if (!dryRun) requireMerged(checkout, config.branches);
    const publishServices = {
      forge,
      pages,
      botUser,
      http,
      registry: new Registry(http, await operatorLogins(cli)),
      sign: checkoutSigner(await operatorKeys(cli), checkout),
      upstreamClient: await openUpstreams(cli),
      templates: new Templates(
        env.CHARTWRIGHT_TEMPLATES && resolve(cwd, env.CHARTWRIGHT_TEMPLATES),
        forge,
      ),
      helm: env.CHARTWRIGHT_HELM || "helm",
    };
    const releaseBranch = {
      clone,
      tip: head,
      config,
      isDefaultBranch: branch === (defaultBranch ?? branch),
    };
    return resultOf(await publishBranch(publishServices, releaseBranch, { dryRun }), dryRun);
  } finally {
    await Promise.all([clone.close(), pages.close()]);
    await rm(folder, { recursive: true, force: true });
  }
}

/** A remote that is a folder has no owner, so a lone key serves it whatever its `for` says. */
function checkoutSigner(keys: SigningKey[], { forge, remote }: Checkout): Sign {
  const [, named] = /^[^/]{2,}:(?:.*\/)?([\w-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(remote) ?? [];
  const fullName = forge?.repo.fullName ?? named;
  const isLone = !fullName && keys.length === 1;
  return signerFor(isLone ? keys.map((key) => ({ ...key, for: undefined })) : keys, fullName);
}

function requireMerged(checkout: Checkout, named: string[] | undefined): void {
  const { head, branch, defaultBranch, hasOrigin, isPushed } = checkout;
  const branches = named ?? (defaultBranch ? [defaultBranch] : undefined);
  if (hasOrigin && !branches)
    throw new UsageError(
      "origin's default branch is not known; run `git remote set-head origin --auto`, or set `branches`.",
    );
  if (branches && !nameMatcher(branches)(branch))
    throw new UsageError(
      `Charts are published from ${branches.join(", ")}, and this checkout is on ${branch || "no branch"}.`,
    );
  if (hasOrigin && !isPushed)
    throw new UsageError(
      `origin/${branch} does not have ${head.slice(0, 7)}, and a published version is never replaced; push it first.`,
    );
}

function resultOf({ results, findings: others }: PublishReport, dryRun: boolean): CommandResult {
  const findings = [...results.flatMap(publishFindings), ...others];
  const charts = results.map(
    ({ chart: { name, version, folder, commit }, state, added, install }) => ({
      name,
      version,
      path: folder,
      commit,
      state,
      added,
      install,
    }),
  );
  const lines = charts
    .filter(({ added }) => added.length > 0)
    .map(
      ({ name, version, commit, added }) =>
        `${dryRun ? "Would publish" : "Published"} ${name} ${version} (${commit.slice(0, 7)}) to ${added.join(", ")}.\n`,
    );
  const hasFailed = findings.some(isError);
  return {
    exit: hasFailed ? EXIT.failed : EXIT.done,
    json: { charts },
    text: printable(lines.join("") || (hasFailed ? "" : "Every version is published.\n")),
    findings,
  };
}
