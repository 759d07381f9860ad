import { posix } from "node:path";
import { ifReadable } from "../model/finding.ts";
import { lastPart } from "../model/image.ts";
import type { Origin } from "../model/origin.ts";
import { type FileTree, readYaml } from "../model/tree.ts";
import { isSameVersion, parseVersion } from "../model/version.ts";
import type { Discovery } from "../targets/target.ts";
import { inventory } from "./image-inventory.ts";
import { type ListedProvider, listProviders } from "./provider-inventory.ts";

const TYPES = /^(bootstrap|control-plane|infrastructure|ipam|addon|runtime-extension)-/;
/** Cluster API's own releases carry these, under the labels that clusterctl fixes. */
const CORE_LABELS = ["cluster-api", "bootstrap-kubeadm", "control-plane-kubeadm"];

export async function discoverProviders(tree: FileTree): Promise<Discovery[]> {
  const found: Discovery[] = [];
  for (const provider of await listProviders(tree)) {
    const { file, label, namespace } = provider;
    const origin = originOf(provider);
    const isCore = CORE_LABELS.includes(label ?? "");
    const name = label?.replace(TYPES, "") ?? posix.parse(file).name;
    const asset = assetOf(provider);
    const shared = {
      name: isCore ? "cluster-api" : name,
      origin,
      file,
      skipReason: skipReasonOf(provider, origin, asset),
    };
    const updates = [
      { provider: file, asset: asset ?? "TYPE-components.yaml", ...(namespace && { namespace }) },
      ...(await versionValues(tree, provider, label === "cluster-api" ? "core" : name)),
      ...(await imageOverrides(tree, provider)),
    ];
    found.push(...updates.map((update) => ({ ...shared, update })));
  }
  return found;
}

function skipReasonOf(
  { isEditable, version }: ListedProvider,
  origin: Origin | undefined,
  asset: string | undefined,
): string | undefined {
  if (!isEditable)
    return "a template computes this provider's ConfigMap, or it has no namespace of its own.";
  if (!version) return "this provider's ConfigMap has no version as its label or name.";
  if (!origin) return "the files do not show which GitHub repository releases this provider.";
  return asset ? undefined : "the files do not show which asset of a release holds this provider.";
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

/** The operator picks a ConfigMap by version, so a chart's value that names it must move too. */
async function versionValues(
  tree: FileTree,
  provider: ListedProvider,
  name: string,
): Promise<Record<string, string>[]> {
  const updates: Record<string, string>[] = [];
  for (const { folder, isCopy } of (await inventory(tree)).charts.values()) {
    const file = posix.join(folder, "values.yaml");
    if (isCopy || !(await tree.read(file))?.bytes.includes(name)) continue;
    await ifReadable(async () => {
      for (const [node, path] of (await readYaml(tree, file)).root.walk()) {
        if (path.at(-1) !== "version" || path.at(-2) !== name) continue;
        const dotted = path.join(".");
        const isHeld = isSameVersion(parseVersion(node.text ?? ""), provider.version);
        const isOpen = node.text === "" && /cluster-?api|capi/i.test(dotted);
        const isPlain = path.every((step) => typeof step === "string" && /^[\w-]+$/.test(step));
        if ((isHeld || isOpen) && isPlain) updates.push({ value: file, path: dotted });
      }
    });
  }
  return updates;
}

/** The provider's own image where other files name it, in whichever registry. */
async function imageOverrides(
  tree: FileTree,
  { images, version }: ListedProvider,
): Promise<Record<string, string>[]> {
  const names = images
    .filter((image) => isSameVersion(image.version, version))
    .map(({ repository }) => lastPart(repository));
  return (await inventory(tree)).uses
    .filter(({ reference }) => names.includes(lastPart(reference.repository)))
    .filter((use) => use.ownership === "own" && isSameVersion(use.version, version))
    .map(({ reference, file }) => ({ image: reference.repository, in: file }));
}
