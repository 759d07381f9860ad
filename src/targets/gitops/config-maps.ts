import { posix } from "node:path";
import { type FileTree, perTree } from "../../model/tree.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { ObjectLookup, type ObjectRef } from "./flux-lookup.ts";
import { type Manifest, manifestOf } from "./manifests.ts";
import { besideFile, scanFiles } from "./scan.ts";
import { withoutLists } from "./scan-manifests.ts";

interface ConfigMap {
  manifest: Pick<Manifest, "kind" | "name" | "namespace" | "file">;
  /** A key's text, or the path of the file that Kustomize fills it from. */
  entry(key: string): YamlNode | string | undefined;
}

const configMaps = perTree(async (tree) => {
  const hasClue = (text: string): boolean => /ConfigMap|configMapGenerator/.test(text);
  const { items } = await scanFiles(tree, /\.(ya?ml|json)$/i, hasClue, ({ documents }) =>
    documents.flatMap(withoutLists).flatMap(configMapsIn),
  );
  return new ObjectLookup(items, (item) => item);
});

/** What a ConfigMap of the repository has under a key, if it can be told which one `from` means. */
export async function configMapEntry(
  tree: FileTree,
  ref: ObjectRef,
  key: string,
  from: string,
): Promise<YamlNode | string | undefined> {
  const [found, rival] = (await configMaps(tree)).find(ref, from);
  return rival ? undefined : found?.entry(key);
}

function configMapsIn(root: YamlNode): ConfigMap[] {
  if (root.textAt("kind") === "ConfigMap")
    return [{ manifest: manifestOf(root), entry: (key) => root.get("data", key) }];
  const file = root.file.path;
  return (root.get("configMapGenerator")?.items ?? []).map((generator) => ({
    manifest: {
      kind: "ConfigMap",
      name: generator.textAt("name") ?? "",
      namespace: generator.textAt("namespace"),
      file,
    },
    entry(key) {
      // An item is `key=path`, or a path whose last part is the key.
      const found = generator
        .get("files")
        ?.items.map(({ text = "" }) => text.split("="))
        .find(([name = ""]) => posix.basename(name) === key);
      return besideFile(file, found?.at(-1));
    },
  }));
}
