import { listOf, type Package } from "../../charts/package-file.ts";
import type { BuildScripts } from "../../charts/package-layout.ts";
import {
  type ChartBytes,
  type Fields,
  fieldsOf,
  helmDependencies,
  helmMetadata,
  helmYaml,
} from "../../charts/package-metadata.ts";
import { isWithin } from "../../model/tree.ts";
import { compareCodeUnits } from "../../text/order.ts";

/** The upstream's chart as charts-build-scripts has it just before it patches. */
export interface Original {
  files: ChartBytes;
  /** The version in its Chart.yaml. */
  version: string;
  /** The version of each dependency, as the upstream declares it. */
  dependencies: Map<string, string>;
  /** The subcharts that take the place of its `charts/`. Only those that were needed are in `files`. */
  pulled: string[];
}

/** Gives the files of a subchart, or nothing if they are not needed. */
export type PullSubchart = (name: string, declared?: string) => Promise<ChartBytes | undefined>;

export async function originalOf(
  found: Package,
  files: ChartBytes,
  subcharts: { names: Iterable<string>; pull: PullSubchart },
  { isFirstGeneration }: BuildScripts,
): Promise<Original> {
  const label = found.isLocal ? found.chart : found.url;
  const chart = helmMetadata(files, label);
  const isV2 = chart.apiVersion === "v2";
  const declared = helmDependencies(chart.dependencies);
  const lock = fieldsOf(files, isV2 ? "Chart.lock" : "requirements.lock", label);
  const locked = helmDependencies(lock.dependencies);
  const dependencies = versionsOf(declared, locked);
  const beside = declared.filter(({ repository }) => `${repository}`.startsWith("file://"));
  const ignored = listOf(found, "ignoreDependencies");
  const implied = [...locked, ...beside].map(({ name }) => `${name}`);
  const pulled = [
    ...new Set([...subcharts.names, ...implied.filter((name) => !ignored.includes(name))]),
  ];
  if (!isFirstGeneration) files.set("Chart.yaml", helmYaml(chart));
  const original = { files, version: `${chart.version}`, dependencies, pulled };
  if (pulled.length === 0) return original;

  for (const path of files.keys()) if (isWithin(path, "charts")) files.delete(path);
  const versions = new Map(dependencies);
  for (const name of pulled) {
    const subchart = await subcharts.pull(name, dependencies.get(name));
    if (!subchart) continue;
    const metadata = helmMetadata(subchart, `${found.chart}/charts/${name}`);
    for (const [path, bytes] of subchart) files.set(`charts/${name}/${path}`, bytes);
    files.set(`charts/${name}/Chart.yaml`, helmYaml({ ...metadata, name }));
    versions.set(name, `${metadata.version}`);
  }
  const entries = pointAtSubcharts(declared, pulled, isFirstGeneration ? new Map() : versions);
  if (isV2) files.set("Chart.yaml", helmYaml({ ...chart, dependencies: entries }));
  else files.set("requirements.yaml", helmYaml({ dependencies: entries }));
  return original;
}

/** Whether a path is in a subchart that was not fetched, so that nothing can be said of it. */
export function isUnfetched({ files, pulled }: Original, path: string): boolean {
  const [, name = ""] = /^charts\/([^/]+)\//.exec(path) ?? [];
  return pulled.includes(name) && !files.has(`charts/${name}/Chart.yaml`);
}

function pointAtSubcharts(
  declared: readonly Fields[],
  pulled: readonly string[],
  versions: ReadonlyMap<string, string>,
): Fields[] {
  const added = pulled
    .filter((name) => !declared.some((entry) => entry.name === name))
    .map((name) => ({ name, condition: `${name}.enabled` }));
  const pointed = (entry: Fields): Fields => {
    const name = `${entry.name}`;
    const own = { repository: `file://./charts/${name}`, version: versions.get(name) };
    return { ...entry, ...(pulled.includes(name) && own) };
  };
  return helmDependencies([...declared, ...added].map(pointed)).sort((a, b) =>
    compareCodeUnits(`${a.name}`, `${b.name}`),
  );
}

/** A range stands for the version that the lock gives it. */
function versionsOf(declared: readonly Fields[], locked: readonly Fields[]): Map<string, string> {
  return new Map(
    declared.map(({ name, version = "" }) => {
      const isExact = /^v?\d+\.\d+\.\d\S*$/.test(`${version}`);
      const lock = isExact ? undefined : locked.find((entry) => entry.name === name);
      return [`${name}`, `${lock?.version ?? version}`];
    }),
  );
}
