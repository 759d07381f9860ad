import { Refusal } from "../model/finding.ts";
import { isLiteral, isTemplatePath, unescapeBraces } from "../text/go-template.ts";
import { shorten } from "../text/lines.ts";
import { answerCapabilities } from "./capabilities.ts";
import {
  allChartNodes,
  type ChartNode,
  type Files,
  isVendored,
  keysOf,
  templatesOf,
  textOf,
} from "./contents.ts";
import { makeDeterministic, type Seed } from "./deterministic.ts";
import { helmTemplate } from "./helm.ts";

export const RELEASE_NAMESPACE = "release-namespace";

/** YAML that a chart gives to a cluster, and the path of its file in the chart. */
export interface RenderedManifest {
  file: string;
  text: string;
}

export interface Rendering {
  manifests: RenderedManifest[];
  /** The files that needed helm, if it is missing or failed. */
  unread: string[];
  /** What helm said, if it failed. */
  failure?: string;
  isByHelm?: boolean;
}

export interface RenderOptions {
  /** The path of the program, if it is installed. */
  helm: string | undefined;
  release: string;
  kubeVersion: string;
  /** YAML to lay over the chart's defaults. */
  values: string;
  seed: Seed;
  isUpgrade: boolean;
  /** What `.Capabilities.APIVersions` has: Kubernetes' own APIs, and those of other projects. */
  builtInApis: readonly string[];
  apiVersions: readonly string[];
}

/** `files` are a chart's contents. Helm is started only if some file needs it. */
export async function render(
  files: Files,
  chart: ChartNode,
  how: RenderOptions,
): Promise<Rendering> {
  const plain = readPlain(files, chart, false);
  if (plain.unread.length === 0 || !how.helm) return plain;
  const args = [
    "--include-crds",
    `--namespace=${RELEASE_NAMESPACE}`,
    `--kube-version=${how.kubeVersion}`,
    `--is-upgrade=${how.isUpgrade}`,
    ...[...how.builtInApis, ...how.apiVersions].map((version) => `--api-versions=${version}`),
    how.release,
  ];
  try {
    const values = makeDeterministic(how.values, how.seed);
    const output = await helmTemplate(how.helm, forHelm(files, chart, how), values, args);
    return { manifests: splitOutput(output, chart), unread: [], isByHelm: true };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { ...plain, failure: inOneSentence(error.reason, chart) };
  }
}

/** `isOptional`: values decide whether, or how often, this chart is installed. */
function readPlain(files: Files, node: ChartNode, isOptional: boolean): Rendering {
  const rendering: Rendering = { manifests: [], unread: [] };
  if (node.metadata.type === "library") return rendering;
  const crds = [...files.keys()].filter(
    (path) => path.startsWith(`${node.prefix}crds/`) && /\.(ya?ml|json)$/i.test(path),
  );
  const templates = templatesOf(files, node).filter((path) => !/\/_[^/]*$|NOTES\.txt$/.test(path));
  for (const file of [...crds, ...templates]) {
    const text = textOf(files, file);
    const isCrd = file.startsWith(`${node.prefix}crds/`);
    if (isOptional || !(isCrd || isLiteral(text))) rendering.unread.push(file);
    else rendering.manifests.push({ file, text: isCrd ? text : unescapeBraces(text) });
  }
  for (const subchart of node.subcharts) {
    const isSwitched = node.dependencies.some(
      ({ name, condition, tags }) => name === subchart.name && (condition || tags),
    );
    const inner = readPlain(files, subchart, isOptional || isSwitched);
    rendering.manifests.push(...inner.manifests);
    rendering.unread.push(...inner.unread);
  }
  return rendering;
}

/** Whether another `seed` could render differently. */
export function leavesToChance(files: Files, values: string): boolean {
  const texts = [...files.keys()].filter(isCode).map((path) => textOf(files, path));
  return [values, ...texts].some((text) => makeDeterministic(text, 1) !== text);
}

/** Values may hold templates too, for `tpl`. */
function isCode(path: string): boolean {
  return isTemplatePath(path) || /(^|\/)values\.yaml$/.test(path);
}

function forHelm(files: Files, chart: ChartNode, how: RenderOptions): Map<string, Buffer | string> {
  const apis = [...how.builtInApis, ...how.apiVersions];
  const fixed = (code: string): string =>
    answerCapabilities(makeDeterministic(code, how.seed), apis);
  const copy = new Map<string, Buffer | string>();
  for (const [path, { bytes }] of files) {
    copy.set(path, isCode(path) ? fixed(bytes.toString()) : bytes);
  }
  for (const node of allChartNodes(chart)) {
    // Helm would fetch the URLs that a schema names.
    for (const name of ["values.schema.json", "requirements.yaml", ".helmignore"]) {
      copy.delete(node.prefix + name);
    }
    const dependencies = node.dependencies.filter((dependency) => isVendored(dependency, node));
    const metadata = { ...node.metadata, dependencies, kubeVersion: undefined };
    copy.set(`${node.prefix}Chart.yaml`, JSON.stringify(metadata));
  }
  return copy;
}

export function splitOutput(output: string, chart: ChartNode): RenderedManifest[] {
  const [, ...pieces] = output.split(/^---\n# Source: (.*)\n/m);
  return pieces.flatMap((source, index) => {
    if (index % 2 === 1) return [];
    const path = source.startsWith(`${chart.name}/`) ? source.slice(chart.name.length + 1) : source;
    return { file: fileOf(path, chart), text: pieces[index + 1] ?? "" };
  });
}

/** Helm names a subchart by its alias or its name, which need not be its folder's. */
function fileOf(source: string, node: ChartNode): string {
  const [, key = "", rest = ""] = /^charts\/([^/]+)\/(.*)/.exec(source) ?? [];
  const subchart = node.subcharts.find(
    (inner) => inner.name === key || keysOf(inner, node).includes(key),
  );
  return subchart ? fileOf(rest, subchart) : node.prefix + source;
}

/** Helm names each template on the way to a fault. Only the last one is of use. */
function inOneSentence(complaint: string, chart: ChartNode): string {
  const steps = [...complaint.matchAll(/([^\s:]+:\d+)(?::\d+)?:? executing "[^"]*" at <(.*?)>: /g)];
  const last = steps.at(-1);
  const text = last
    ? `${last[1]}: ${complaint.slice(last.index + last[0].length)} (at ${shorten(last[2] ?? "", 80)})`
    : complaint
        .replace(/^(?:execution|parse) error (?:at|in) \(([^\s:]+(?::\d+)?)[^)]*\):/, "$1:")
        .replace(
          /^YAML parse error on (\S+): (?:error converting YAML to JSON: yaml: )?/,
          "$1 renders as invalid YAML: ",
        );
  const inner = text.startsWith(`${chart.name}/`) ? text.slice(chart.name.length + 1) : text;
  return inner.replace(/error calling \w+: /g, "");
}
