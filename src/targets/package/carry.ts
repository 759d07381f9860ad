import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import { type ChartBytes, plainFiles } from "../../charts/package-metadata.ts";
import type { TreeFile } from "../../model/tree.ts";
import { each } from "../../text/merge/by-key.ts";
import type { Sides } from "../../text/merge/lines.ts";
import type { CopyMerge } from "../copies.ts";
import { isYamlPath } from "../image/references.ts";
import type { PreparedPackage } from "./changes.ts";
import { isUnfetched, type Original } from "./original.ts";
import { settleValues } from "./own-values.ts";

/**
 * The files of generated-changes, to put or remove, that make of `next` what the package made of
 * its former chart. `merge` gathers what was kept and what was lost.
 */
export function carryChanges(
  prepared: PreparedPackage,
  next: Original,
  merge: CopyMerge,
  isWanted: (path: string) => boolean = () => true,
): Map<string, TreeFile | undefined> {
  const { found, original, changes } = prepared;
  const placed = (path: string): string => posix.join(found.chart, path);
  const sides = each(
    { base: original.files, ours: prepared.files, theirs: next.files },
    (files) => new Map(files),
  );
  const versions = { from: original.version, to: next.version };
  for (const path of new Set(changes.paths)) settle(sides, path, versions);
  for (const path of changes.excluded.keys()) {
    // An exclusion is of the file, whatever the upstream comes to write in it.
    if (sides.ours.has(path) || !sides.theirs.delete(path)) continue;
    sides.base.delete(path);
    const removed = `${next.files.get(path)}`.match(/.*\n|.+/g)?.length ?? 0;
    merge.carried.push({ file: placed(path), kind: "removed", added: 0, removed });
  }
  merge.mergeFolders(
    each(sides, (side) =>
      plainFiles(new Map([...side].map(([path, bytes]) => [placed(path), bytes]))),
    ),
  );
  const files = new Map<string, TreeFile | undefined>();
  for (const path of new Set([...next.files.keys(), ...changes.paths])) {
    if (isUnfetched(original, path) || isUnfetched(next, path) || !isWanted(path)) continue;
    const isMerged = merge.files.has(placed(path));
    const wanted = isMerged ? merge.files.get(placed(path))?.bytes : sides.ours.get(path);
    for (const [file, content] of prepared.record(path, next.files.get(path), wanted))
      files.set(file, content);
  }
  return files;
}

function settle(
  sides: Sides<ChartBytes>,
  path: string,
  versions: { from: string; to: string },
): void {
  const files = each(sides, (side) => side.get(path));
  const isText = Object.values(files).every((bytes) => bytes && isUtf8(bytes));
  if (!isText || !isYamlPath(path) || path.includes("crds/")) return;
  const texts = each(files, String);
  if (texts.base === texts.theirs) return;
  const { ours, theirs } = settleValues(path, texts, versions);
  sides.ours.set(path, Buffer.from(ours));
  sides.theirs.set(path, Buffer.from(theirs));
}
