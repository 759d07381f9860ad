import { posix } from "node:path";
import { ifReadable } from "../model/finding.ts";
import { lastPart } from "../model/image.ts";
import type { Origin } from "../model/origin.ts";
import { type FileTree, readYaml } from "../model/tree.ts";
import { formatVersion, isSameVersion, parseVersion } from "../model/version.ts";
import type { Discovery } from "../targets/target.ts";
import { listedCharts } from "./charts.ts";
import { type ImageUse, imageInventory } from "./image-inventory.ts";
import type { JoinedReferences } from "./images.ts";
import { whyLeftAlone } from "./left-alone.ts";
import { type ListedProvider, listProviders } from "./provider-inventory.ts";

const TYPES = /^(bootstrap|control-plane|infrastructure|ipam|addon|runtime-extension)-/;
/** Cluster API's own releases carry these, under the labels that clusterctl fixes. */
const CORE_LABELS = ["cluster-api", "bootstrap-kubeadm", "control-plane-kubeadm"];

/** Provider ConfigMaps, with the values and the uses of images that repeat their versions. */
export async function discoverProviders(tree: FileTree): Promise<JoinedReferences> {
  const all: JoinedReferences = { found: [], images: new Map() };
  for (const provider of await listProviders(tree)) {
    const { file, line, label, namespace, version } = provider;
    const [origin, asset] = [originOf(provider), assetOf(provider)];
    const own = label?.replace(TYPES, "") ?? posix.parse(file).name;
    const name = CORE_LABELS.includes(label ?? "") ? "cluster-api" : own;
    const ignoreReason = await whyLeftAlone(tree, file);
    const skipReason = skipReasonOf(provider, origin, asset);
    const shared = { name, origin, skipReason, movesWith: { name, origin, version } };
    const update = {
      provider: file,
      asset: asset ?? "TYPE-components.yaml",
      ...(namespace && { namespace }),
    };
    all.found.push({
      ...shared,
      update,
      file,
      line,
      held: version && formatVersion(version),
      ignoreReason,
    });
    if (ignoreReason) continue;
    for (const value of await versionValues(tree, provider, label === "cluster-api" ? "core" : own))
      all.found.push({ ...shared, ...value });
    for (const use of await imageOverrides(tree, provider))
      all.images.set(use, { skipReason, movesWith: shared.movesWith });
  }
  return all;
}

function skipReasonOf(
  { isEditable, version }: ListedProvider,
  origin: Origin | undefined,
  asset: string | undefined,
): string | undefined {
  if (!isEditable)
    return "a template computes this provider's ConfigMap, or it has no namespace of its own";
  if (!version) return "this provider's ConfigMap has no version as its label or name";
  if (!origin)
    return "the files do not show which GitHub repository releases this provider; write an upstream with its `github`";
  return asset
    ? undefined
    : "the files do not show which asset of a release holds this provider; write an upstream with its `asset`";
}

/** An image on ghcr.io is named after the repository that builds it, and perhaps its part. */
function originOf({ label, images, version }: ListedProvider): Origin | undefined {
  if (CORE_LABELS.includes(label ?? "")) {
    return { kind: "github", repository: "kubernetes-sigs/cluster-api" };
  }
  const form =
    /^ghcr\.io\/([\w-]+\/cluster-api-(?:[a-z-]+-)?provider-[\w-]+?)(?:-bootstrap|-control-?plane|-controller|-manager|\/.*)?$/;
  const named = images
    .filter((image) => isSameVersion(image.version, version))
    .flatMap((image) => form.exec(image.repository)?.[1] ?? []);
  const [repository, another] = new Set(named);
  return repository && !another ? { kind: "github", repository } : undefined;
}

/** clusterctl's contract names the asset after the provider's type. */
function assetOf({ label = "", images }: ListedProvider): string | undefined {
  if (label === "cluster-api") return "core-components.yaml";
  const named = images.flatMap(
    ({ repository }) => /\/cluster-api-([a-z-]+-)provider-/.exec(repository)?.[1] ?? [],
  );
  const type = [label, ...named].map((text) => TYPES.exec(text)?.[1]).find((found) => found);
  return type && `${type}-components.yaml`;
}

type ValueReference = Pick<Discovery, "update" | "file" | "line" | "held">;

/** The operator picks a ConfigMap by version, so a chart's value that names it must move too. */
async function versionValues(
  tree: FileTree,
  provider: ListedProvider,
  name: string,
): Promise<ValueReference[]> {
  const updates: ValueReference[] = [];
  for (const { folder, isCopy } of (await listedCharts(tree)).values()) {
    const file = posix.join(folder, "values.yaml");
    if (isCopy || !(await tree.read(file))?.bytes.includes(name)) continue;
    await ifReadable(async () => {
      for (const [node, path] of (await readYaml(tree, file)).root.walk()) {
        if (path.at(-1) !== "version" || path.at(-2) !== name) continue;
        const dotted = path.join(".");
        const isHeld = isSameVersion(parseVersion(node.text ?? ""), provider.version);
        const isOpen = node.text === "" && /cluster-?api|capi/i.test(dotted);
        const isPlain = path.every((step) => typeof step === "string" && /^[\w-]+$/.test(step));
        if ((isHeld || isOpen) && isPlain)
          updates.push({
            update: { value: file, path: dotted },
            file,
            line: node.line,
            held: node.text,
          });
      }
    });
  }
  return updates;
}

/** The provider's own image where other files name it, in whichever registry. */
async function imageOverrides(
  tree: FileTree,
  { images, version }: ListedProvider,
): Promise<ImageUse[]> {
  const names = images
    .filter((image) => isSameVersion(image.version, version))
    .map(({ repository }) => lastPart(repository));
  return (await imageInventory(tree)).uses
    .filter(({ reference }) => names.includes(lastPart(reference.repository)))
    .filter((use) => !use.ignoreReason && isSameVersion(use.version, version));
}
