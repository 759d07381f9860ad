import { CONFIG_PATH, CONFIG_PATHS } from "../config/load.ts";
import { discoverConfig } from "../discover/discover.ts";
import { finding, Refusal } from "../model/finding.ts";
import { type CliContext, type CommandResult, EXIT, printable } from "./context.ts";
import { openTree } from "./workspace.ts";
import { writeChanges } from "./write-changes.ts";

export async function init(cli: CliContext, dryRun: boolean): Promise<CommandResult> {
  const tree = openTree(cli);
  for (const file of dryRun ? [] : CONFIG_PATHS) {
    if (!(await tree.read(file))) continue;
    const reason = "is there already, and is left as it is; `init --dry-run` prints a fresh one.";
    throw new Refusal("config-exists", reason, { file });
  }
  const { text, config, skipReasons, unread } = await discoverConfig(tree);
  const after = { bytes: Buffer.from(text), executable: false };
  if (!dryRun) writeChanges(cli.cwd, [{ path: CONFIG_PATH, before: undefined, after }]);
  const upstreams = [...config.upstreams.keys()];
  const count = `${upstreams.length} upstream${upstreams.length === 1 ? "" : "s"}`;
  const next = upstreams.length > 0 ? " `chartwright outdated` shows what is out." : "";
  return {
    exit: EXIT.done,
    json: { file: CONFIG_PATH, written: !dryRun, upstreams, text },
    text: dryRun ? printable(text) : `Wrote ${CONFIG_PATH}, which follows ${count}.${next}\n`,
    findings: [
      ...unread,
      ...skipReasons.map(({ name, file, skipReason }) =>
        finding("not-followed", "note", `${name} is left as a comment: ${skipReason}`, { file }),
      ),
    ],
  };
}
