import { checkTree } from "../check/check.ts";
import { loadConfig } from "../config/load.ts";
import { configSchema } from "../config/schema.ts";
import { type Finding, isError } from "../model/finding.ts";
import { withBase } from "./base.ts";
import { type CliContext, type CommandResult, EXIT } from "./context.ts";
import { openTree } from "./workspace.ts";

export async function check(cli: CliContext, { base }: { base?: string }): Promise<CommandResult> {
  const tree = openTree(cli);
  const config = (await loadConfig(tree)) ?? configSchema.parse({});
  const findings = await withBase(cli.cwd, base, (change) => checkTree(tree, config, change));
  const exit = findings.some(isError) ? EXIT.failed : EXIT.done;
  return { exit, json: {}, text: summary(findings), findings };
}

function summary(findings: readonly Finding[]): string {
  const counts = ["error", "warning", "note"].flatMap((severity) => {
    const { length } = findings.filter((found) => found.severity === severity);
    return length === 0 ? [] : `${length} ${severity}${length === 1 ? "" : "s"}`;
  });
  return counts.length === 0 ? "Nothing is out of line.\n" : `Found ${counts.join(", ")}.\n`;
}
