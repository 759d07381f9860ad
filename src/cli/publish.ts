import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { told } from "../bot/publish-on-merge.ts";
import { CONFIG_PATH } from "../config/load.ts";
import { Clone } from "../git/clone.ts";
import { Templates } from "../messages/templates.ts";
import { isError } from "../model/finding.ts";
import { Http } from "../net/http.ts";
import { Registry } from "../net/registry.ts";
import { type Published, publishLine } from "../publish/publish.ts";
import { nameMatcher } from "../text/glob.ts";
import { type Checkout, readCheckout } from "./checkout.ts";
import { EXIT, type Outcome, printable, type Terminal, WrongCall } from "./context.ts";
import { openOutside, operatorLogins, requireConfig } from "./workspace.ts";

export async function publish(terminal: Terminal, { dryRun = false }): Promise<Outcome> {
  const { cwd, env } = terminal;
  const http = new Http();
  const checkout = await readCheckout(terminal, http);
  const { head, branch, defaultBranch, remote, repository, us, token } = checkout;
  const clone = new Clone(cwd, remote, token);
  const folder = await mkdtemp(join(tmpdir(), "chartwright-"));
  // The index is written in a clone of its own, so the checkout is only ever read.
  const pages = new Clone(join(folder, "pages"), remote, token);
  try {
    const config = await requireConfig(await clone.tree(head));
    if (!config.publish)
      throw new WrongCall(`Publishing is off: the committed ${CONFIG_PATH} has no \`publish\`.`);
    if (!dryRun) requireMerged(checkout, config.branches);
    const press = {
      repository,
      pages,
      us,
      http,
      registry: new Registry(http, await operatorLogins(terminal)),
      outside: await openOutside(terminal),
      templates: new Templates(
        env.CHARTWRIGHT_TEMPLATES && resolve(cwd, env.CHARTWRIGHT_TEMPLATES),
      ),
      helm: env.CHARTWRIGHT_HELM || "helm",
    };
    const line = { clone, tip: head, config, isMainLine: branch === (defaultBranch ?? branch) };
    return outcomeOf(await publishLine(press, line, { dryRun }));
  } finally {
    await Promise.all([clone.close(), pages.close()]);
    await rm(folder, { recursive: true, force: true });
  }
}

function requireMerged(checkout: Checkout, named: string[] | undefined): void {
  const { head, branch, defaultBranch, hasOrigin, isPushed } = checkout;
  const branches = named ?? (defaultBranch ? [defaultBranch] : undefined);
  if (hasOrigin && !branches)
    throw new WrongCall(
      "origin's default branch is not known; run `git remote set-head origin --auto`, or set `branches`.",
    );
  if (branches && !nameMatcher(branches)(branch))
    throw new WrongCall(
      `Charts are published from ${branches.join(", ")}, and this checkout is on ${branch || "no branch"}.`,
    );
  if (hasOrigin && !isPushed)
    throw new WrongCall(
      `origin/${branch} does not have ${head.slice(0, 7)}, and a published version is never replaced; push it first.`,
    );
}

function outcomeOf({ shipped, findings: others }: Published): Outcome {
  const findings = [...shipped.flatMap(told), ...others];
  const charts = shipped.map(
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
      ({ name, version, commit, state, added }) =>
        `${state === "due" ? "Would publish" : "Published"} ${name} ${version} (${commit.slice(0, 7)}) to ${added.join(", ")}.\n`,
    );
  const hasFailed = findings.some(isError);
  return {
    exit: hasFailed ? EXIT.failed : EXIT.done,
    json: { charts },
    text: printable(lines.join("") || (hasFailed ? "" : "Every version is published.\n")),
    findings,
  };
}
