import type { YamlNode } from "../../text/yaml/node.ts";
import type { YamlPath } from "../../text/yaml/path.ts";

/** One Kubernetes resource of the repository. */
export interface Manifest {
  kind: string;
  name: string;
  /** Missing where Kustomize or a template gives it. */
  namespace: string | undefined;
  file: string;
  line: number;
  /** A field below `spec`. */
  spec(...path: YamlPath): YamlNode | undefined;
  /** It stands in a kustomization, and only changes the resource of its name. */
  isInlinePatch?: boolean;
  /** For a Helm template, its chart's values. */
  chartValues: YamlNode | undefined;
}

export interface Wanted {
  /** Matches the API groups. */
  group: RegExp;
  kinds: readonly string[];
}

/** Whether Helm, an ApplicationSet or Flux's `${…}` fills the value in. */
export function isComputed(node: YamlNode): boolean {
  if (node.text === undefined) return node.isMap && node.isFlow;
  return node.isTemplated || /\{\{|\$\{/.test(node.text);
}

/** A scalar's text, unless it is empty or computed. */
export function literal(node: YamlNode | undefined): string | undefined {
  return (node && !isComputed(node) && node.text?.trim()) || undefined;
}

const VALUES_REFERENCE =
  /^["']?\{\{-?\s*\$?\.Values((?:\.\w+)+)(?:\s*\|\s*s?quote)?\s*-?\}\}["']?$/;

/** Where a field is written: `{{ .Values.owl.version }}` leads into the chart's values.yaml. */
export function throughValues(
  node: YamlNode | undefined,
  { chartValues }: Manifest,
): YamlNode | undefined {
  const [, path] = VALUES_REFERENCE.exec(node?.text ?? "") ?? [];
  const value = path ? chartValues?.get(...path.slice(1).split(".")) : undefined;
  return value?.text ? value : node;
}

export function manifestOf(node: YamlNode, chartValues?: YamlNode): Manifest {
  return {
    kind: node.textAt("kind") ?? "",
    name: node.get("metadata", "name")?.text ?? "",
    namespace: literal(node.get("metadata", "namespace")),
    file: node.file.path,
    line: node.line,
    spec: (...path) => node.get("spec", ...path),
    chartValues,
  };
}
