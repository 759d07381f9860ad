import type { BumpOptions } from "../charts/bump.ts";
import { readChart } from "../charts/chart.ts";
import { additionalCharts, isSet, type Package, readPackage } from "../charts/package-file.ts";
import { INDEX_FILE } from "../charts/package-index.ts";
import { type ChartBytes, type Fields, helmMetadata } from "../charts/package-metadata.ts";
import { revisePackage } from "../charts/package-version.ts";
import type { Draft } from "../model/draft.ts";
import { type Finding, finding } from "../model/finding.ts";
import type { ChartChange } from "../model/plan.ts";
import { type FileTree, isWithin } from "../model/tree.ts";
import { buildPackage } from "../targets/package/build.ts";
import {
  type ChangedPackage,
  followImages,
  followMainChart,
  followOwnVersion,
} from "../targets/package/follow.ts";
import type { Packages } from "../targets/package/packages.ts";
import { followPins, refit } from "../targets/package/parents.ts";
import { preparePackage } from "../targets/package/prepare.ts";
import { followInReadmes } from "../targets/package/readme.ts";

/** What the steps for packages are given. They are loaded only for a plan that changes one. */
export interface PackageStepContext extends BumpOptions {
  packages: Packages;
  changedPackages: readonly ChangedPackage[];
  /** Takes the warnings and notes of a step. */
  findings: Finding[];
}

/** Returns the folders of the local charts whose version is now an image's. */
export async function takeImageVersions(
  draft: Draft,
  { changedPackages, released, bumpOf }: PackageStepContext,
): Promise<Set<string>> {
  const settled = new Set<string>();
  for (const changed of changedPackages) {
    const { chart } = await readPackage(draft, changed.folder);
    const mayMove =
      !bumpOf(chart) && !bumpOf(changed.folder) && changed.why.some(({ bump }) => bump !== "none");
    if (await followImages(draft, released, changed, mayMove)) settled.add(chart);
  }
  return settled;
}

export async function followLocalCharts(
  draft: Draft,
  { changedPackages, packages, released, time }: PackageStepContext,
): Promise<void> {
  for (const changed of changedPackages) {
    const found = await readPackage(draft, changed.folder);
    if (!found.isLocal) continue;
    await followOwnVersion(draft, released, found);
    await followPins(draft, packages.preparing(draft.snapshot()), changed, time);
  }
}

/** Carries patches onto changed inner packages, and gives each package its version. */
export async function revisePackages(
  draft: Draft,
  context: PackageStepContext,
): Promise<ChartChange[]> {
  const { packages, released, findings } = context;
  const chartIn = async (tree: FileTree, folder: string): Promise<ChartBytes> =>
    (await preparePackage(packages.preparing(tree, tree), await readPackage(tree, folder))).files;
  const metadataIn = async (tree: FileTree, folder: string): Promise<Fields> => {
    const found = await readPackage(tree, folder);
    if (found.isLocal) return { ...(await readChart(tree, found.chart)) };
    return helmMetadata(await chartIn(tree, folder), found.url);
  };
  const chartVersion = async (tree: FileTree, { folder }: Package): Promise<string> =>
    `${(await metadataIn(tree, folder)).version}`;
  const changes: ChartChange[] = [];
  for (const { folder, why, files, contains } of context.changedPackages) {
    const found = await readPackage(draft, folder);
    const move = why.find((reason) => reason.move)?.move;
    for (const chart of move && contains.length > 0 ? [found, ...additionalCharts(found)] : []) {
      if (move)
        findings.push(...(await refit(draft, packages.preparing(draft.snapshot()), chart, move)));
    }
    if (!found.isLocal) await followInReadmes(draft, found, files, (tree) => chartIn(tree, folder));
    // A patch that was edited in place has not been tried yet.
    const isPatched = move && files.some((file) => isWithin(file, found.changes));
    if (isPatched) await metadataIn(draft.snapshot(), folder);
    await followMainChart(draft, released, found, (tree) => metadataIn(tree, folder));
    changes.push(...(await revisePackage(draft, folder, why, { ...context, chartVersion })));
  }
  return changes;
}

/** Where the repository commits what `make charts` writes, writes that. */
export async function buildPackages(
  draft: Draft,
  changed: readonly ChartChange[],
  { changedPackages, packages, released, time, findings }: PackageStepContext,
): Promise<void> {
  const hasAssets = draft.paths().some((path) => isWithin(path, "assets"));
  if (!(await draft.read(INDEX_FILE)) || !(hasAssets || draft.hides("assets/chart/chart.tgz")))
    return;
  const isHidden = ["assets/chart/chart.tgz", "charts/chart/0.0.0/Chart.yaml"].some((path) =>
    draft.hides(path),
  );
  const tree = draft.snapshot();
  for (const { folder } of changedPackages.filter((one) => isWithin(one.folder, "packages"))) {
    const found = await readPackage(tree, folder);
    if (isSet(found.root, "doNotRelease")) continue;
    const isRaised = changed.some(
      ({ path, from, to }) => [folder, found.chart].includes(path) && from !== to,
    );
    if (isHidden) {
      const message =
        "`ignore` hides the built charts, so this package was not built; run `make charts`.";
      findings.push(finding("script-needed", "note", message, { file: found.file }));
    } else if (
      await buildPackage(draft, packages.preparing(tree, tree), found, { released, time, isRaised })
    ) {
      if (await draft.read("index.html")) findings.push(HTML_LEFT);
    }
  }
}

const HTML_LEFT = finding(
  "script-needed",
  "note",
  "is rendered from index.yaml by a script of this repository, and none is run here; run `make html`.",
  { file: "index.html" },
);
