import { findingOf } from "../../model/finding.ts";
import type { FileTree } from "../../model/tree.ts";
import { missingFinding } from "../../plan/ensure.ts";
import { ensuredFiles, gapsIn } from "../../targets/ensure.ts";
import type { Check, Inspection } from "../context.ts";

export const ensureMissing: Check = async (inspection) => {
  const { tree, config } = inspection;
  const findings = [];
  for (const file of await filesPastFaults(inspection)) {
    if (!inspection.covers(file)) continue;
    const gaps = await inspection.attempt(file, () => gapsIn(tree, file, config.ensure));
    findings.push(...(gaps ?? []).map(missingFinding));
  }
  return findings;
};

/** The search stops at a file that it cannot read, so it starts again without that one. */
async function filesPastFaults(inspection: Inspection): Promise<string[]> {
  const { tree, config } = inspection;
  let paths = tree.paths();
  const rest: FileTree = { paths: () => paths, read: (path) => tree.read(path) };
  for (;;) {
    try {
      return await ensuredFiles(rest, config.ensure);
    } catch (error) {
      const fault = findingOf(error);
      if (!fault.file || !paths.includes(fault.file)) throw error;
      if (inspection.covers(fault.file)) inspection.faults.push(fault);
      paths = paths.filter((path) => path !== fault.file);
    }
  }
}
