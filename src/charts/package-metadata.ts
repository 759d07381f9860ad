import { isWithin, type TreeFile } from "../model/tree.ts";
import { withoutBom } from "../text/lines.ts";
import { isRecord, loadDocuments } from "../text/yaml/data.ts";
import { writeGoYaml } from "../text/yaml/go-yaml.ts";

export type Fields = Record<string, unknown>;

/** A chart's files, by their paths from its folder. */
export type ChartBytes = Map<string, Buffer>;

// Helm keeps only the fields that it knows.
const CHART_FIELDS =
  "name home sources version description keywords maintainers icon apiVersion condition tags appVersion deprecated annotations kubeVersion dependencies type";
const DEPENDENCY_FIELDS = "name version repository condition tags enabled import-values alias";

/** A YAML file of a chart as data. `label` names the chart in refusals. */
export function fieldsOf(files: ChartBytes, path: string, label: string): Fields {
  const text = withoutBom(files.get(path)?.toString() ?? "");
  const [data] = loadDocuments(text, `${label}/${path}`, "strings");
  return isRecord(data) ? data : {};
}

/** Chart.yaml as Helm holds it, which has the dependencies of requirements.yaml too. */
export function helmMetadata(files: ChartBytes, label: string): Fields {
  const { dependencies } = fieldsOf(files, "requirements.yaml", label);
  const chart = { apiVersion: "v1", ...fieldsOf(files, "Chart.yaml", label) };
  return known({ ...chart, ...(dependencies ? { dependencies } : {}) }, CHART_FIELDS);
}

export function helmDependencies(list: unknown): Fields[] {
  return records(list).map((one) => ({ repository: "", ...known(one, DEPENDENCY_FIELDS) }));
}

export function helmYaml(data: Fields): Buffer {
  return Buffer.from(writeGoYaml(data));
}

export function filesWithin<File>(
  files: ReadonlyMap<string, File>,
  folder: string,
): Map<string, File> {
  const start = folder === "." ? 0 : folder.length + 1;
  return new Map(
    [...files].flatMap(([path, file]) =>
      isWithin(path, folder) ? [[path.slice(start), file]] : [],
    ),
  );
}

export function bytesOf(files: ReadonlyMap<string, TreeFile>): ChartBytes {
  return new Map([...files].map(([path, { bytes }]) => [path, bytes]));
}

export function plainFiles(files: ChartBytes): Map<string, TreeFile> {
  return new Map([...files].map(([path, bytes]) => [path, { bytes, executable: false }]));
}

function known(data: Fields, names: string): Fields {
  const read = (name: string, value: unknown): unknown => {
    if (name === "deprecated" || name === "enabled") return /^(true|yes|on)$/i.test(`${value}`);
    if (name === "maintainers") return records(value).map((one) => known(one, "name email url"));
    if (name === "dependencies") return helmDependencies(value);
    if (value === "null" || value === "~") return "";
    // Helm makes each line break or tab in a field a space.
    return typeof value === "string" ? value.replace(/[^\S\uFEFF]/g, " ") : value;
  };
  const isEmpty = (value: unknown): boolean =>
    !value || (typeof value === "object" && Object.keys(value).length === 0);
  const entries = names.split(" ").map((name) => [name, read(name, data[name])]);
  return Object.fromEntries(entries.filter(([, value]) => !isEmpty(value)));
}

function records(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}
