import { chartFile } from "../charts/chart.ts";
import { chartFiles } from "../charts/repack.ts";
import { checkTree } from "../check/check.ts";
import { sameFile } from "../model/draft.ts";
import { type Finding, finding, ifReadable } from "../model/finding.ts";
import type { CommittedVersion, ReleaseBranch } from "./history.ts";

/** A chart that has changed since the commit from which its present version is packed. */
export interface LaterEdit {
  name: string;
  version: string;
  commit: string;
  folder: string;
  /** From the chart's folder. */
  files: string[];
}

export async function laterEdits(
  { clone, tip }: ReleaseBranch,
  { name, version, folder, commit, movedTo = folder }: CommittedVersion,
): Promise<LaterEdit[]> {
  const [then, now] = [await clone.tree(commit), await clone.tree(tip)];
  if (!now.differences(then).some((path) => folder === "." || path.startsWith(`${folder}/`)))
    return [];
  const [before, after] = await Promise.all(
    [chartFiles(then, folder), chartFiles(now, movedTo)].map((files) => ifReadable(() => files)),
  );
  if (!before || !after) return [];
  const files = [...new Set([...before.keys(), ...after.keys()])].filter(
    (path) => !sameFile(before.get(path), after.get(path)),
  );
  return files.length > 0 ? [{ name, version, commit, folder: movedTo, files }] : [];
}

export function laterEditFinding({ name, version, commit, folder, files }: LaterEdit): Finding {
  const message = `${name} has changed (${files[0]}) since ${commit.slice(0, 7)} made it ${version}, and that is not published; raise the version.`;
  return finding("version-not-bumped", "warning", message, { file: chartFile(folder) });
}

/** Not where the config lets such a change keep its version. */
export async function needsVersion(
  { clone, tip, config }: ReleaseBranch,
  { commit, folder }: LaterEdit,
): Promise<boolean> {
  const options = { base: await clone.tree(commit), within: [folder] };
  const findings = await checkTree(await clone.tree(tip), config, options);
  return findings.some(({ rule }) => rule === "version-not-bumped");
}
