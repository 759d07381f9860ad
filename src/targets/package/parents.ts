import { declaredDependencies } from "../../charts/dependencies.ts";
import { type LockTime, updateLock } from "../../charts/lock.ts";
import {
  containedPackage,
  type Package,
  packageSubcharts,
  readPackage,
} from "../../charts/package-file.ts";
import { helmMetadata } from "../../charts/package-metadata.ts";
import { movedPin } from "../../charts/pin.ts";
import type { Draft } from "../../model/draft.ts";
import type { Finding } from "../../model/finding.ts";
import type { Move } from "../../model/plan.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import { CopyMerge } from "../copies.ts";
import { carryChanges } from "./carry.ts";
import { readChanges } from "./changes.ts";
import type { ChangedPackage } from "./follow.ts";
import { type Preparing, preparePackage, pullOriginal, requireChart } from "./prepare.ts";

/** Moves the pins in a local Chart.yaml, and its lock, to the versions of its changed subcharts. */
export async function followPins(
  draft: Draft,
  scope: Preparing,
  { folder, files, contains }: ChangedPackage,
  time: LockTime,
): Promise<void> {
  const found = await readPackage(draft, folder);
  const { file, dependencies } = await declaredDependencies(draft, found.chart);
  const versions = new Map<string, string>();
  for (const [name, subchart] of await packageSubcharts(scope.tree, found)) {
    const inner = containedPackage(subchart.url) ?? "";
    const isPinned = dependencies.some((own) => own.name === name && own.version);
    if (!isPinned || !(contains.includes(inner) || files.includes(subchart.file))) continue;
    const chart = await requireChart({ ...scope, contained: scope.tree }, subchart);
    versions.set(name, `${helmMetadata(chart, subchart.url).version}`);
  }
  const edits = dependencies.flatMap((dependency) => {
    const [node, version] = [dependency.node.get("version"), versions.get(dependency.name)];
    const pin = node?.text && version && movedPin(dependency, version);
    return node && pin && pin !== node.text ? [setScalar(node, pin)] : [];
  });
  if (await draft.edit(file, edits))
    await updateLock(draft, found.chart, time, ({ name }) => versions.get(name));
}

/** Carries a fetched chart's patches onto the packages that it contains, as the plan has left them. */
export async function refit(
  draft: Draft,
  scope: Preparing,
  found: Package,
  { upstream, release }: Move,
): Promise<Finding[]> {
  const { paths } = await readChanges(scope.tree, found);
  const mayReach = (path: string): boolean => /^(charts\/|(Chart|requirements)\.yaml$)/.test(path);
  if (!paths.some((path) => containedPackage(found.url) || mayReach(path))) return [];
  const prepared = await preparePackage(scope, found);
  const next = await pullOriginal({ ...scope, contained: scope.tree }, found, paths);
  const isChanged = (path: string): boolean => {
    const [old, now] = [prepared.original.files.get(path), next.files.get(path)];
    return old && now ? !old.equals(now) : old !== now;
  };
  const merge = new CopyMerge({ name: upstream }, release, release);
  for (const [file, content] of carryChanges(prepared, next, merge, isChanged))
    await draft.put(file, content);
  return merge.findings;
}
