import { createHash } from "node:crypto";
import { posix } from "node:path";
import { packArchive, readArchive } from "../../charts/archive.ts";
import { chartFile } from "../../charts/chart.ts";
import type { LockTime } from "../../charts/lock.ts";
import { goTime, helmPackage, plainChartName } from "../../charts/package-export.ts";
import {
  additionalCharts,
  crdCharts,
  isSet,
  type Package,
  unsupported,
} from "../../charts/package-file.ts";
import { indexEntries, putIndexEntry } from "../../charts/package-index.ts";
import { buildScripts } from "../../charts/package-layout.ts";
import { type ChartBytes, helmMetadata, plainFiles } from "../../charts/package-metadata.ts";
import { builtVersion } from "../../charts/package-version.ts";
import type { Draft } from "../../model/draft.ts";
import { ifReadable, Refusal } from "../../model/finding.ts";
import { type FileTree, isWithin, readYaml } from "../../model/tree.ts";
import { shorten } from "../../text/lines.ts";
import { crdChartFiles, mainChart, releasedValidation } from "./crd-chart.ts";
import { type Preparing, preparePackage } from "./prepare.ts";

export interface Building {
  released: FileTree;
  time: LockTime;
  /** Whether the package was given a version for this change, which must then be a new one. */
  isRaised: boolean;
}

/** A chart of a package, ready to be packed. */
interface Exported {
  files: ChartBytes;
  /** The version of the chart that it was made from, unless it is local. */
  up: string | undefined;
}

/** Writes what `make charts` does for a package. Returns whether there was anything to write. */
export async function buildPackage(
  draft: Draft,
  scope: Preparing,
  found: Package,
  building: Building,
): Promise<boolean> {
  const validation = releasedValidation(building.released, found);
  const scripts = await buildScripts(draft);
  const hasUp = !scripts.isFirstGeneration && !(await omitsBuildMetadata(draft));
  let isBuiltNow = false;
  const charts = await exportedCharts({ ...scope, validation }, found);
  for (const [at, { files, up }] of charts.entries()) {
    const metadata = helmMetadata(files, found.chart);
    const name = plainChartName(metadata, found.chart);
    const own = builtVersion(found, `${metadata.version}`, scripts);
    const suffix = hasUp && up && up !== own ? `${own.includes("+") ? "." : "+"}up${up}` : "";
    const version = own + suffix;
    if (!/^v?\d+\.\d+[\w.+-]*$/.test(version))
      throw unsupported(
        found,
        "url",
        `${shorten(version, 80)} is no version that Helm takes for ${name}; correct it.`,
      );
    const home = posix.relative("packages", found.folder);
    const places = placesFor(scripts.isFirstGeneration ? home : undefined, name);
    const isTaken = await isReleased(building.released, name, version, places);
    if (isTaken && !building.isRaised) continue;
    const shipped = [...files].filter(([path]) => scripts.shipsBackups || !path.endsWith(".orig"));
    const packed = await helmPackage(new Map(shipped), version, found.chart);
    if (isTaken) {
      // An additional chart with a version of its own may be untouched by the change.
      if (at > 0 && (await sameArchive(building.released, places(version).archive, packed)))
        continue;
      const reason = `${name} ${version} is released already, and a released chart is never built again; give the package a version above it.`;
      throw new Refusal("version-taken", reason, { file: found.file });
    }
    await writeChart(draft, { name, version, files: packed, places }, building);
    isBuiltNow = true;
  }
  return isBuiltNow;
}

async function exportedCharts(scope: Preparing, found: Package): Promise<Exported[]> {
  const exported = async (chart: Package): Promise<Exported> => {
    const prepared = await preparePackage(scope, chart);
    return { files: prepared.shipped(), up: chart.isLocal ? undefined : prepared.original.version };
  };
  const { files, up } = await exported(found);
  const charts: Exported[] = [];
  for (const crds of crdCharts(found))
    charts.push({ files: await crdChartFiles(scope.tree, found, crds, files), up });
  for (const chart of additionalCharts(found)) charts.push(await exported(chart));
  return [{ files: await mainChart(found, files, scope.validation), up }, ...charts];
}

async function omitsBuildMetadata(tree: FileTree): Promise<boolean> {
  const file = "configuration.yaml";
  const [root] = (await tree.read(file)) ? (await readYaml(tree, file)).documents : [];
  return !!root && isSet(root, "omitBuildMetadataOnExport");
}

type Places = (version: string) => { archive: string; folder: string };

/** The first generation sorts charts by their package. */
function placesFor(home: string | undefined, name: string): Places {
  return (version) => ({
    archive: `assets/${home ?? name}/${name}-${version}.tgz`,
    folder: posix.join("charts", home ?? "", name, version),
  });
}

async function isReleased(
  tree: FileTree,
  name: string,
  version: string,
  places: Places,
): Promise<boolean> {
  const { archive, folder } = places(version);
  const isListed = (await indexEntries(tree, name)).some(
    (entry) => entry.textAt("version") === version,
  );
  return isListed || !!(await tree.read(archive)) || !!(await tree.read(chartFile(folder)));
}

async function writeChart(
  draft: Draft,
  {
    name,
    version,
    files,
    places,
  }: { name: string; version: string; files: ChartBytes; places: Places },
  { released, time }: Building,
): Promise<void> {
  const { archive, folder } = places(version);
  const bytes = (await sameArchive(draft, archive, files)) ?? packArchive(name, plainFiles(files));
  const digest = createHash("sha256").update(bytes).digest("hex");
  const created =
    (await createdBefore([draft.base, time.proposed], name, digest)) ??
    goTime(time.now.toISOString());
  // What a branch has built of this chart before was never released, and gives way.
  const versionsIn = async (tree: FileTree): Promise<string[]> =>
    (await indexEntries(tree, name)).flatMap((entry) => entry.textAt("version") ?? []);
  const kept = new Set(await versionsIn(released));
  const stale = [version, ...(await versionsIn(draft)).filter((own) => !kept.has(own))];
  const frozen = new Set(released.paths());
  for (const old of stale.map(places)) {
    for (const path of draft
      .paths()
      .filter((own) => own === old.archive || isWithin(own, old.folder)))
      if (!frozen.has(path)) await draft.put(path, undefined);
  }
  await draft.put(archive, { bytes, executable: false });
  for (const [path, file] of plainFiles(files)) await draft.put(posix.join(folder, path), file);
  const entry = { ...helmMetadata(files, folder), created, digest, urls: [archive] };
  await putIndexEntry(draft, entry, (old) => stale.includes(old.textAt("version") ?? ""));
}

/** An archive that holds these very files is kept, whoever packed it. */
async function sameArchive(
  tree: FileTree,
  path: string,
  files: ChartBytes,
): Promise<Buffer | undefined> {
  const bytes = (await tree.read(path))?.bytes;
  const held = bytes && (await ifReadable(() => readArchive(bytes, path)));
  const isSame =
    held?.size === files.size &&
    [...held].every(([name, file]) => files.get(name)?.equals(file.bytes));
  return isSame ? bytes : undefined;
}

async function createdBefore(
  trees: readonly (FileTree | undefined)[],
  name: string,
  digest: string,
): Promise<string | undefined> {
  for (const tree of trees) {
    const entries = tree && (await ifReadable(() => indexEntries(tree, name)));
    const created = entries?.find((entry) => entry.textAt("digest") === digest)?.textAt("created");
    if (created) return created;
  }
  return undefined;
}
