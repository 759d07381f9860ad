import { type FileTree, readYaml } from "../../model/tree.ts";
import { embeddedYaml } from "../../text/yaml/embedded.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { YamlPath } from "../../text/yaml/path.ts";
import { literal, type Manifest, manifestOf, type Wanted } from "./manifests.ts";
import { besideFile } from "./scan.ts";

export const KUSTOMIZATION_PATH = /(^|\/)(kustomization\.ya?ml|Kustomization)$/;
const FLUX_KUSTOMIZATION = "kustomize.toolkit.fluxcd.io/";

export function mayHoldPatches(file: string, text: string): boolean {
  const isKustomization = KUSTOMIZATION_PATH.test(file) || text.includes(FLUX_KUSTOMIZATION);
  return isKustomization && text.includes("patches");
}

/** The patches of a kustomization, or of Flux's resource of that name, as what they change. */
export async function patchesIn(
  tree: FileTree,
  node: YamlNode,
  wanted: Wanted,
): Promise<Manifest[]> {
  const isFlux = node.textAt("apiVersion")?.startsWith(FLUX_KUSTOMIZATION);
  if (!isFlux && !KUSTOMIZATION_PATH.test(node.file.path)) return [];
  const entries = ["patches", "patchesJson6902", "patchesStrategicMerge"].flatMap(
    (key) => (isFlux ? node.get("spec", key) : node.get(key))?.items ?? [],
  );
  const patches: Manifest[][] = [];
  for (const entry of entries) {
    const target = entry.get("target");
    const kind = target?.textAt("kind");
    if (kind && !wanted.kinds.includes(kind)) continue;
    const bodies = await bodiesOf(tree, entry, wanted);
    patches.push(bodies.flatMap((body) => patchOf(body, target, wanted) ?? []));
  }
  return patches.flat();
}

/** A patch in a file of its own is read as a resource, unless it is a list of operations. */
async function bodiesOf(tree: FileTree, entry: YamlNode, { kinds }: Wanted): Promise<YamlNode[]> {
  const file = entry.get("target") && besideFile(entry.file.path, entry.textAt("path"));
  if (file && (await tree.read(file)))
    return (await readYaml(tree, file)).documents.filter(({ isList }) => isList);
  const patch = entry.get("patch") ?? entry;
  if (patch.text === undefined) return [patch];
  const documents = embeddedYaml(patch)?.documents;
  const written = `${entry.textAt("target", "kind")} ${patch.text}`;
  const maySetVersion = /[\s/"](version|tag|targetRevision)\b/.test(patch.text);
  if (!documents && maySetVersion && kinds.some((kind) => written.includes(kind)))
    throw patch.file.fault(
      "has a patch that cannot be read in place; write it as YAML in a `|` block.",
      patch.start,
    );
  return documents ?? [];
}

function patchOf(
  body: YamlNode,
  target: YamlNode | undefined,
  { group }: Wanted,
): Manifest | undefined {
  const own = manifestOf(body);
  const api = target?.textAt("group")?.concat("/") ?? body.textAt("apiVersion");
  if (api && !group.test(api)) return undefined;
  return {
    ...own,
    // With a `target`, Kustomize pays no heed to the name that the patch itself has.
    ...(target && {
      kind: target.textAt("kind") ?? own.kind,
      name: target.textAt("name")?.replace(/^\^|\$$/g, "") ?? "",
      namespace: literal(target.get("namespace")),
    }),
    ...(body.isList && { spec: (...path) => setByOperations(body, ["spec", ...path]) }),
    isInlinePatch: true,
  };
}

/** What a JSON patch leaves at a path. It may set that very field, or a map above it. */
function setByOperations(operations: YamlNode, path: YamlPath): YamlNode | undefined {
  return operations.items
    .filter((operation) => ["add", "replace"].includes(operation.textAt("op") ?? ""))
    .map((operation) => {
      const steps = operation.textAt("path")?.split("/").slice(1) ?? [];
      const isAbove = steps.length > 0 && steps.every((step, at) => step === String(path[at]));
      return isAbove ? operation.get("value", ...path.slice(steps.length)) : undefined;
    })
    .findLast((node) => node !== undefined);
}
