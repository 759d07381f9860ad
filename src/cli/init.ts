import { CONFIG_PATH, CONFIG_PATHS, MAX_CONFIG_LENGTH } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { configText } from "../discover/config-text.ts";
import { TRUST } from "../discover/confirm.ts";
import { isUnfollowed } from "../discover/resolution.ts";
import { finding, Refusal } from "../model/finding.ts";
import { sourceOf } from "../model/origin.ts";
import { discoveringConfig, resolveRepository } from "../plan/open.ts";
import { NO_UPSTREAMS } from "../upstreams/offline.ts";
import { type CliContext, type CommandResult, columns, EXIT, printable } from "./context.ts";
import { openTree, openUpstreams } from "./workspace.ts";
import { undoKilledWrites, writeChanges } from "./write-changes.ts";

export async function init(
  cli: CliContext,
  { dryRun = false, all = false },
): Promise<CommandResult> {
  if (!dryRun) undoKilledWrites(cli.cwd);
  const tree = openTree(cli);
  for (const file of dryRun ? [] : CONFIG_PATHS) {
    if (!(await tree.read(file))) continue;
    const reason = "is there already, and is left as it is; `init --dry-run` prints a fresh one.";
    throw new Refusal("config-exists", reason, { file });
  }
  // Only a list that is written down must have its guesses confirmed now.
  const client = all ? await openUpstreams(cli) : NO_UPSTREAMS;
  const options = all ? {} : { confirm: TRUST };
  const { context, seen, unread } = await resolveRepository(
    tree,
    discoveringConfig(),
    client,
    options,
  );
  const { upstreams } = context.config;
  const text = configText({ upstreams, seen }, unread, all);
  if (text.length > MAX_CONFIG_LENGTH) {
    const reason =
      "would be larger than 512 KiB, the most that a config may be. `discover: true`, which `init` writes without --all, follows the same in one line.";
    throw new Refusal("too-large", reason, { file: CONFIG_PATH });
  }
  const after = { bytes: Buffer.from(text), executable: false };
  if (!dryRun) writeChanges(cli.cwd, [{ path: CONFIG_PATH, before: undefined, after }]);
  const skipped = seen.filter(isUnfollowed);
  const summary = summaryOf(upstreams, dryRun ? "This" : `Wrote ${CONFIG_PATH}, which`);
  return {
    exit: EXIT.done,
    json: { file: CONFIG_PATH, written: !dryRun, upstreams: [...upstreams.keys()], text },
    text: printable(dryRun ? text + (all ? "" : summary.replace(/^(?=.)/gm, "# ")) : summary),
    findings: [
      ...unread,
      ...skipped.map(({ name, file, line, skipReason }) =>
        finding("not-followed", "note", `${name} is left as a comment: ${skipReason}.`, {
          file,
          line,
        }),
      ),
    ],
  };
}

function summaryOf(upstreams: Config["upstreams"], subject: string): string {
  if (upstreams.size === 0) return `${subject} follows no upstream yet.\n`;
  const rows = columns([...upstreams].map(([name, { origin }]) => [name, sourceOf(origin)]));
  return [
    `${subject} follows ${upstreams.size} upstream${upstreams.size === 1 ? "" : "s"}:`,
    ...rows.map((row) => `  ${row}`),
    "`chartwright outdated` shows what is out.\n",
  ].join("\n");
}
