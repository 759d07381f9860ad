import { findingOf } from "../../model/finding.ts";
import type { FileTree } from "../../model/tree.ts";
import { missingFinding } from "../../plan/ensure.ts";
import { ensuredFiles, gapsIn } from "../../targets/ensure.ts";
import type { Check, CheckContext } from "../context.ts";

export const ensureMissing: Check = async (context) => {
  const { tree, config } = context;
  const findings = [];
  for (const file of await filesPastFaults(context)) {
    if (!context.covers(file)) continue;
    const gaps = await context.attempt(file, () => gapsIn(tree, file, config.ensure));
    findings.push(...(gaps ?? []).map(missingFinding));
  }
  return findings;
};

/** The search stops at a file that it cannot read, so it starts again without that one. */
async function filesPastFaults(context: CheckContext): Promise<string[]> {
  const { tree, config } = context;
  let paths = tree.paths();
  const rest: FileTree = { paths: () => paths, read: (path) => tree.read(path) };
  for (;;) {
    try {
      return await ensuredFiles(rest, config.ensure);
    } catch (error) {
      const fault = findingOf(error);
      if (!fault.file || !paths.includes(fault.file)) throw error;
      if (context.covers(fault.file)) context.faults.push(fault);
      paths = paths.filter((path) => path !== fault.file);
    }
  }
}
