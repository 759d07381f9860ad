import { type Finding, findingOf } from "../../model/finding.ts";
import { type FileTree, readYaml } from "../../model/tree.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import type { YamlNode } from "../../text/yaml/node.ts";

/** One Kubernetes resource of the repository. */
export interface Manifest {
  kind: string;
  name: string;
  /** Missing where Kustomize or a template gives it. */
  namespace: string | undefined;
  file: string;
  node: YamlNode;
  /** For a Helm template, its chart's values. */
  chartValues: YamlNode | undefined;
}

/** A file that may hold such resources, but does not yield them. */
export interface Unreadable {
  file: string;
  /** Missing where not even that could be had. */
  text: string | undefined;
  fault: Finding;
}

export interface Wanted {
  /** Matches the API groups. */
  group: RegExp;
  kinds: readonly string[];
}

/** What `read` makes of each resource of the wanted kinds. Files that name none are not parsed. */
export async function scanManifests<Item>(
  tree: FileTree,
  { group, kinds }: Wanted,
  read: (manifest: Manifest) => Item[],
): Promise<{ items: Item[]; unreadable: Unreadable[] }> {
  const clues = [
    new RegExp(`apiVersion[^]{1,80}?${group.source}`),
    new RegExp(String.raw`kind[^]{1,80}?\b(${kinds.join("|")})\b`),
  ];
  const items: Item[][] = [];
  const unreadable: Unreadable[] = [];
  for (const file of tree.paths().filter((path) => /\.ya?ml$/i.test(path))) {
    let text: string | undefined;
    try {
      // Without its NULs UTF-16 shows the clues too, and so is refused rather than overlooked.
      text = (await tree.read(file))?.bytes.toString("latin1").replaceAll("\0", "") ?? "";
      if (!clues.every((clue) => clue.test(text ?? ""))) continue;
      const chartValues = text.includes(".Values.") ? await valuesFor(tree, file) : undefined;
      const manifests = (await readYaml(tree, file)).documents
        .flatMap((node) =>
          node.textAt("kind") === "List" ? (node.get("items")?.items ?? []) : node,
        )
        .filter((node) => group.test(node.textAt("apiVersion") ?? ""))
        .map((node) => manifestOf(node, chartValues));
      items.push(manifests.filter(({ kind }) => kinds.includes(kind)).flatMap(read));
    } catch (error) {
      unreadable.push({ file, text, fault: findingOf(error, { file }) });
    }
  }
  return { items: items.flat(), unreadable };
}

function manifestOf(node: YamlNode, chartValues: YamlNode | undefined): Manifest {
  return {
    kind: node.textAt("kind") ?? "",
    name: node.get("metadata", "name")?.text ?? "",
    namespace: literal(node.get("metadata", "namespace")),
    file: node.file.path,
    node,
    chartValues,
  };
}

async function valuesFor(tree: FileTree, template: string): Promise<YamlNode | undefined> {
  if (!isTemplatePath(template)) return undefined;
  const path = template.replace(/^(.*\/)?templates\/.*$/, "$1values.yaml");
  return (await tree.read(path)) && (await readYaml(tree, path)).documents[0];
}

/** Whether Helm, an ApplicationSet or Flux's `${…}` fills the value in. */
export function isComputed(node: YamlNode): boolean {
  return node.text === undefined ? node.isMap && node.isFlow : /\{\{|\$\{/.test(node.text);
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
