import { posix } from "node:path";
import { changesFolder, listOf, type Package, unsupported } from "../../charts/package-file.ts";
import { Refusal } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import { type FileTree, isWithin, type TreeFile } from "../../model/tree.ts";
import { isRecord, loadDocuments } from "../../text/yaml/data.ts";
import { writeGoYaml } from "../../text/yaml/go-yaml.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { fetchChart } from "../fetch-chart.ts";
import type { TargetContext } from "../target.ts";
import type { PackagePin } from "./pin.ts";

type Fields = Record<string, unknown>;

/** The upstream's chart as charts-build-scripts has it just before it patches. */
export interface Original {
  /** By their paths from the chart's folder. */
  files: Map<string, Buffer>;
  /** The version of each dependency, as the upstream declares it. */
  dependencies: Map<string, string>;
  /** Its `charts/` is pulled from elsewhere, by each dependency.yaml, and is not among `files`. */
  pullsSubcharts: boolean;
}

// Helm keeps only the fields that it knows.
const CHART_FIELDS =
  "name home sources version description keywords maintainers icon apiVersion condition tags appVersion deprecated annotations kubeVersion dependencies type";
const DEPENDENCY_FIELDS = "name version repository condition tags enabled import-values alias";

export async function fetchOriginal(
  { tree, upstream }: TargetContext,
  found: Package,
  pin: PackagePin,
  release?: Release,
): Promise<Original> {
  const fetched = await pinnedChart(upstream, found, pin, release);
  const files = new Map([...fetched].map(([path, { bytes }]) => [path, bytes]));
  const read = (path: string): Fields => {
    const text = files.get(path)?.toString() ?? "";
    const [data] = loadDocuments(text, `${upstream.name} ${pin.ref}/${path}`, "strings");
    return isRecord(data) ? data : {};
  };
  const chart = known(read("Chart.yaml"), CHART_FIELDS);
  const isV2 = chart.apiVersion === "v2";
  const declared = records((isV2 ? chart : read("requirements.yaml")).dependencies);
  const locked = records(read(isV2 ? "Chart.lock" : "requirements.lock").dependencies);
  const versions = versionsOf(declared, locked);
  const beside = declared.filter(({ repository }) => `${repository}`.startsWith("file://"));
  const ignored = listOf(found, "ignoreDependencies");
  const names = [...locked, ...beside].map(({ name }) => `${name}`);
  const pulled = [...new Set([...dependencyFiles(tree, found).keys(), ...names])].filter(
    (name) => !ignored.includes(name),
  );
  const write = (path: string, data: Fields): unknown =>
    files.set(path, Buffer.from(writeGoYaml(data)));
  write("Chart.yaml", chart);
  if (pulled.length > 0) {
    for (const path of files.keys()) if (isWithin(path, "charts")) files.delete(path);
    const dependencies = pointAtSubcharts(declared, pulled, versions);
    if (isV2) write("Chart.yaml", { ...chart, dependencies });
    else write("requirements.yaml", { dependencies });
  }
  return { files, dependencies: versions, pullsSubcharts: pulled.length > 0 };
}

/** The path of each dependency.yaml, by the dependency's name. */
export function dependencyFiles(tree: FileTree, { folder }: Package): Map<string, string> {
  const home = posix.join(changesFolder(folder), "dependencies");
  return new Map(
    tree
      .paths()
      .filter((path) => path.endsWith("/dependency.yaml"))
      .filter((path) => posix.dirname(posix.dirname(path)) === home)
      .map((path) => [posix.basename(posix.dirname(path)), path]),
  );
}

async function pinnedChart(
  upstream: Upstream,
  found: Package,
  { ref, asset, folder }: PackagePin,
  next: Release | undefined,
): Promise<Map<string, TreeFile>> {
  if (folder) {
    const files = await fetchChart(upstream, { tag: ref, folder });
    if (files.has("Chart.yaml")) return files;
    const reason = `${upstream.name} ${ref} has no ${posix.join(folder, "Chart.yaml")}; only a chart can be followed.`;
    throw unsupported(found, "subdirectory", reason);
  }
  try {
    const release = next ?? (await upstream.require(ref));
    return await fetchChart(upstream, { release, asset });
  } catch (error) {
    // A held release that lacks its chart is not one that will be there later.
    if (next || !(error instanceof Refusal) || !error.rule.endsWith("-missing")) throw error;
    const reason = `the chart that its patches are for cannot be had: ${error.reason}`;
    throw new Refusal("base-missing", reason, { file: found.file });
  }
}

function pointAtSubcharts(
  declared: readonly Fields[],
  pulled: readonly string[],
  versions: ReadonlyMap<string, string>,
): Fields[] {
  const added = pulled
    .filter((name) => !versions.has(name))
    .map((name) => ({ name, condition: `${name}.enabled` }));
  const pointed = (entry: Fields): Fields => {
    const name = `${entry.name}`;
    const own = { repository: `file://./charts/${name}`, version: versions.get(name) };
    return known({ ...entry, ...(pulled.includes(name) && own) }, DEPENDENCY_FIELDS);
  };
  return [...declared, ...added]
    .map(pointed)
    .sort((a, b) => Number(`${a.name}` > `${b.name}`) - Number(`${a.name}` < `${b.name}`));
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

function known(data: Fields, names: string): Fields {
  const read = (name: string, value: unknown): unknown => {
    if (name === "deprecated" || name === "enabled") return /^(true|yes|on)$/i.test(`${value}`);
    if (name === "maintainers") return records(value).map((one) => known(one, "name email url"));
    if (name !== "dependencies") return value === "null" || value === "~" ? "" : value;
    return records(value).map((one) => ({ repository: "", ...known(one, DEPENDENCY_FIELDS) }));
  };
  const isEmpty = (value: unknown): boolean =>
    !value || (typeof value === "object" && Object.keys(value).length === 0);
  const entries = names.split(" ").map((name) => [name, read(name, data[name])]);
  return Object.fromEntries(entries.filter(([, value]) => !isEmpty(value)));
}

function records(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}
