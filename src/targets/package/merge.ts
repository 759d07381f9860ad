import {
  additionalCharts,
  type Package,
  packageSubcharts,
  readPackage,
  readPart,
} from "../../charts/package-file.ts";
import { committed } from "../../charts/package-layout.ts";
import { sharesRelease } from "../../charts/package-url.ts";
import { Draft } from "../../model/draft.ts";
import type { Finding } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import { isWithin } from "../../model/tree.ts";
import type { Edit } from "../../text/edits.ts";
import { CopyMerge } from "../copies.ts";
import type { Rewrite, TargetContext } from "../target.ts";
import { carryChanges } from "./carry.ts";
import type { PreparedPackage } from "./changes.ts";
import { followDependencies, requireSubcharts } from "./dependencies.ts";
import { fetchPinned } from "./fetch.ts";
import type { Original } from "./original.ts";
import { pinEdits, readPackagePin } from "./pin.ts";
import { type Preparing, preparePackage, pullOriginal } from "./prepare.ts";

/** Moves a chart of a package to a release, and carries its generated-changes onto that release's. */
export async function mergePackage(
  { tree, upstream, upstreamOf = async () => undefined }: TargetContext,
  found: Package,
  release: Release,
): Promise<Rewrite> {
  const pin = await readPackagePin(found, upstream);
  const main = await readPackage(tree, found.folder);
  const isAlike = (other: Package): boolean => !found.part && sharesRelease(other, found);
  const charts = [main, ...additionalCharts(main)];
  const subcharts: Package[] = [];
  for (const chart of charts) subcharts.push(...(await packageSubcharts(tree, chart)).values());
  const moving = [found, ...[...charts.slice(1), ...subcharts].filter(isAlike)];
  const isMoving = (one: Package): boolean =>
    moving.some(({ file, part }) => file === one.file && part === one.part);
  const scope: Preparing = {
    tree,
    contained: committed(tree),
    upstreamOf: async (one) => (isMoving(one) ? upstream : upstreamOf(one)),
  };
  const draft = new Draft(tree);
  const edits = new Map<string, Edit[]>();
  for (const one of moving) {
    const own = pinEdits(await readPackagePin(one, upstream), release);
    edits.set(one.file, [...(edits.get(one.file) ?? []), ...own]);
  }
  for (const [file, own] of edits) await draft.edit(file, own);

  const held = await preparing(scope, charts, moving);
  const merge = new CopyMerge(upstream, await upstream.require(pin.ref), release);
  const findings: Finding[] = [];
  for (const prepared of held) findings.push(...(await carry(scope, draft, prepared, merge)));
  // A chart that nothing patches must be there all the same.
  if (held.length === 0)
    await fetchPinned(await readPart(draft.snapshot(), found.folder, found.part), upstream);
  const changes = (await draft.changes()).filter(({ path }) => path !== found.file);
  return {
    edits: edits.get(found.file) ?? [],
    files: new Map(changes.map(({ path, after }) => [path, after])),
    findings: [...merge.findings, ...findings],
    carried: merge.carried,
  };
}

/** The fetched charts that are, or hold, one of those that move. */
async function preparing(
  scope: Preparing,
  charts: readonly Package[],
  moving: readonly Package[],
): Promise<PreparedPackage[]> {
  const held: PreparedPackage[] = [];
  for (const chart of charts.filter(({ isLocal }) => !isLocal)) {
    const isConcerned = moving.some(
      (one) => one.chart === chart.chart || isWithin(one.file, `${chart.changes}/dependencies`),
    );
    if (isConcerned) held.push(await preparePackage(scope, chart));
  }
  return held;
}

async function carry(
  scope: Preparing,
  draft: Draft,
  prepared: PreparedPackage,
  merge: CopyMerge,
): Promise<Finding[]> {
  const pull = async (paths: readonly string[]): Promise<Original> => {
    const tree = draft.snapshot();
    return pullOriginal(
      { ...scope, tree },
      await readPart(tree, prepared.found.folder, prepared.found.part),
      paths,
    );
  };
  const findings = await followDependencies(draft, prepared, await pull([]));
  const next = await pull(prepared.changes.paths);
  await requireSubcharts(draft, prepared, next);
  for (const [file, content] of carryChanges(prepared, next, merge)) await draft.put(file, content);
  return findings;
}
