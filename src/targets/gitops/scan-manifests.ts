import { type FileTree, readYaml } from "../../model/tree.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { type Manifest, manifestOf, type Wanted } from "./manifests.ts";
import { mayHoldPatches, patchesIn } from "./patches.ts";
import { type Scanned, scanFiles } from "./scan.ts";

const MANIFEST_PATH = /\.(ya?ml(\.j2)?|json)$|(^|\/)Kustomization$/i;

/** What `read` makes of each resource of the wanted kinds, and of each patch of one. */
export function scanManifests<Item>(
  tree: FileTree,
  { group, kinds }: Wanted,
  read: (manifest: Manifest) => Item[],
): Promise<Scanned<Item>> {
  const apiVersion = new RegExp(`apiVersion[^]{1,80}?${group.source}`);
  const kind = new RegExp(String.raw`kind[^]{1,80}?\b(${kinds.join("|")})\b`);
  // A patch's `target` need not name the API group.
  const hasClue = (text: string, file: string): boolean =>
    kind.test(text) && (apiVersion.test(text) || mayHoldPatches(file, text));
  return scanFiles(tree, MANIFEST_PATH, hasClue, async ({ path, text, documents }) => {
    const chartValues = text.includes(".Values.") ? await valuesFor(tree, path) : undefined;
    const manifests: Manifest[][] = [];
    for (const node of documents.flatMap(withoutLists)) {
      if (group.test(node.textAt("apiVersion") ?? ""))
        manifests.push([manifestOf(node, chartValues)]);
      else manifests.push(await patchesIn(tree, node, { group, kinds }));
    }
    return manifests
      .flat()
      .filter((manifest) => kinds.includes(manifest.kind))
      .flatMap(read);
  });
}

export function withoutLists(node: YamlNode): YamlNode[] {
  const items = node.isList ? node : node.textAt("kind")?.endsWith("List") && node.get("items");
  return items ? items.items.flatMap(withoutLists) : [node];
}

async function valuesFor(tree: FileTree, template: string): Promise<YamlNode | undefined> {
  if (!isTemplatePath(template)) return undefined;
  const path = template.replace(/^(.*\/)?templates\/.*$/, "$1values.yaml");
  return (await tree.read(path)) && (await readYaml(tree, path)).documents[0];
}
