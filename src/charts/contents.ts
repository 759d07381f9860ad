import { isUtf8 } from "node:buffer";
import { Refusal } from "../model/finding.ts";
import type { TreeFile } from "../model/tree.ts";
import { FileError } from "../text/file-error.ts";
import { withoutBom } from "../text/lines.ts";
import { isRecord, loadDocuments } from "../text/yaml/data.ts";
import { readArchive } from "./archive.ts";
import { helmignore } from "./helmignore.ts";
import { fillMacros, type Macros } from "./macros.ts";

export type Files = ReadonlyMap<string, TreeFile>;

const MAX_CHART_BYTES = 100 * 1024 * 1024;
const MAX_DEPTH = 10;
const SUBCHART_ARCHIVE = /^(?:charts\/[^/]+\/)*charts\/[^/]+\.tgz$/;

/** A chart or one of its subcharts. */
export interface ChartNode {
  /** Empty for the chart itself, else as in `charts/owl/`. */
  prefix: string;
  name: string;
  metadata: Record<string, unknown>;
  dependencies: Record<string, unknown>[];
  subcharts: ChartNode[];
}

/** The files that Helm would load: none that is ignored, macros filled in, subcharts unpacked. */
export async function chartContents(files: Files, macros: Macros): Promise<Files> {
  const isIgnored = helmignore(textOf(files, ".helmignore"), ".helmignore");
  const contents = new Map<string, TreeFile>();
  let size = 0;
  const add = async (path: string, file: TreeFile): Promise<void> => {
    size += file.bytes.length;
    if (size > MAX_CHART_BYTES || path.split("charts/").length > MAX_DEPTH + 1) {
      const reason = `The chart has more than 100 MiB, or subcharts more than ${MAX_DEPTH} deep.`;
      throw new Refusal("too-large", reason);
    }
    if (/^(?:charts\/[^/]+\/)*charts\/[._]/.test(path)) return;
    if (!SUBCHART_ARCHIVE.test(path)) return void contents.set(path, withMacros(file, macros));
    const packed = await readArchive(file.bytes, path);
    // Named without its version, a file has the same path in both versions of the chart.
    const plain = path.replace(/(?:-v?\d+\.\d+\.\d+[^/]*)?\.tgz$/, "");
    const isTaken = files.has(`${plain}/Chart.yaml`) || contents.has(`${plain}/Chart.yaml`);
    const folder = isTaken ? `${path}.d` : plain;
    for (const [inner, member] of packed) await add(`${folder}/${inner}`, member);
  };
  for (const [path, file] of files) if (!isIgnored(path)) await add(path, file);
  return contents;
}

function withMacros(file: TreeFile, macros: Macros): TreeFile {
  const { bytes } = file;
  if (!(bytes.includes("%%") || bytes.includes("%RELEASE%")) || !isUtf8(bytes)) return file;
  return { ...file, bytes: Buffer.from(fillMacros(bytes.toString(), macros)) };
}

export function textOf(files: Files, path: string): string {
  return withoutBom(files.get(path)?.bytes.toString() ?? "");
}

/** A file such as values.yaml as data. An absent or empty file is an empty map. */
export function mapIn(text: string, path: string): Record<string, unknown> {
  const [data = {}] = loadDocuments(fillMacros(text), path);
  if (isRecord(data)) return data;
  throw new FileError("must be a YAML map of keys and values.", path);
}

export function readChartNode(files: Files, prefix = ""): ChartNode {
  const read = (name: string): Record<string, unknown> =>
    mapIn(textOf(files, prefix + name), prefix + name);
  const metadata = read("Chart.yaml");
  const declared = read("requirements.yaml").dependencies ?? metadata.dependencies;
  const subcharts = [...files.keys()]
    .filter((path) => path.startsWith(prefix))
    .filter((path) => /^charts\/[^/]+\/Chart\.yaml$/.test(path.slice(prefix.length)))
    .map((path) => readChartNode(files, path.slice(0, -"Chart.yaml".length)));
  const dependencies = Array.isArray(declared) ? declared.filter(isRecord) : [];
  return { prefix, name: String(metadata.name ?? ""), metadata, dependencies, subcharts };
}

export function allChartNodes(node: ChartNode): ChartNode[] {
  return [node, ...node.subcharts.flatMap(allChartNodes)];
}

/** The keys of its parent's values that a subchart reads: its name, or each of its aliases. */
export function keysOf(subchart: ChartNode, parent: ChartNode): string[] {
  const declared = parent.dependencies.filter(({ name }) => name === subchart.name);
  return declared.length > 0
    ? declared.map(({ alias }) => String(alias ?? subchart.name))
    : [subchart.name];
}

export function isVendored(dependency: Record<string, unknown>, node: ChartNode): boolean {
  return node.subcharts.some(({ name }) => name === dependency.name);
}

/** A chart's own files under `templates/`, partials included. */
export function templatesOf(files: Files, { prefix }: ChartNode): string[] {
  return [...files.keys()].filter((path) => path.startsWith(`${prefix}templates/`));
}
