import { unpack, VERSION_LABEL } from "../charts/provider.ts";
import { RELEASE_NAMESPACE, type RenderedManifest } from "../charts/render.ts";
import { compareVersions, parseVersion, type Version } from "../model/version.ts";
import { FileError } from "../text/file-error.ts";
import { isRecord, loadDocuments } from "../text/yaml/data.ts";
import { builtInKind } from "./kubernetes/kinds.ts";
import { annotation, recordAt, semanticHash, textAt, valueAt } from "./manifest-data.ts";
import type { Resource } from "./rule.ts";

export interface ResourceSet {
  resources: Resource[];
  /** The ConfigMaps that were read as their providers' components. */
  providers: Resource[];
  faults: { file: string; reason: string }[];
}

/** Documents by their text. Most are the same in both versions, and with every set of values. */
export type Parsed = Map<string, unknown[]>;

interface Provider {
  /** The same for each version of one provider. */
  key: string;
  version: Version | undefined;
  resources: Resource[];
}

/** A provider ConfigMap stands for its components. Of several versions, the highest is installed. */
export function readResources(manifests: readonly RenderedManifest[], parsed: Parsed): ResourceSet {
  const reading: ResourceSet = { resources: [], providers: [], faults: [] };
  const providers = new Map<string, Provider>();
  for (const { file, text } of manifests) {
    try {
      for (const resource of resourcesIn(text, file, parsed)) {
        const provider = providerIn(resource, parsed);
        (provider ? reading.providers : reading.resources).push(resource);
        if (provider && outranks(provider, providers.get(provider.key))) {
          providers.set(provider.key, provider);
        }
      }
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      reading.faults.push({ file, reason: error.message });
    }
  }
  const provided = [...providers.values()].flatMap(({ resources }) => resources);
  return { ...reading, resources: [...reading.resources, ...provided] };
}

function outranks({ version }: Provider, other: Provider | undefined): boolean {
  return !other?.version || (!!version && compareVersions(version, other.version) > 0);
}

function resourcesIn(text: string, file: string, parsed: Parsed): Resource[] {
  return text
    .split(/^---[ \t]*\r?\n/m)
    .flatMap((piece) => {
      const documents = parsed.get(piece) ?? loadDocuments(piece, file, "manifest");
      parsed.set(piece, documents);
      return documents;
    })
    .filter(isRecord)
    .flatMap(itemsOf)
    .flatMap((data) => toResource(data, file) ?? []);
}

function itemsOf(data: Record<string, unknown>): Record<string, unknown>[] {
  const { kind, items } = data;
  return String(kind).endsWith("List") && Array.isArray(items) ? items.filter(isRecord) : [data];
}

function toResource(data: Record<string, unknown>, file: string): Resource | undefined {
  const [apiVersion, kind] = [textAt(data, "apiVersion"), textAt(data, "kind")];
  if (!(apiVersion && kind) && !data.metadata) return undefined;
  // Only `helm test` creates these.
  if (/^test(-success|-failure)?$/.test(hookOf(data) ?? "")) return undefined;
  const name = String(
    valueAt(data, "metadata", "name") ?? valueAt(data, "metadata", "generateName") ?? "(no name)",
  );
  const isClusterWide = builtInKind(data)?.isNamespaced === false;
  const namespace = !isClusterWide && valueAt(data, "metadata", "namespace");
  return {
    group: apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/"))),
    kind,
    name,
    namespace: namespace && namespace !== RELEASE_NAMESPACE ? String(namespace) : undefined,
    label: `${kind}/${name}`,
    data,
    file,
    isInstallOnly: /^(charts\/[^/]+\/)*crds\//.test(file),
  };
}

export function hookOf(data: unknown): string | undefined {
  const hook = valueAt(data, "metadata", "annotations", "helm.sh/hook");
  return typeof hook === "string" ? hook : undefined;
}

/** Helm upgrades and deletes only these: no hook, nothing under crds/, no provider's component. */
export function isInRelease({ provider, isInstallOnly, data }: Resource): boolean {
  return !provider && !isInstallOnly && !hookOf(data);
}

/** The operator applies a provider's components, and Helm runs only an upgrade's own hooks. */
export function isSentOnUpgrade({ isInstallOnly, provider, data }: Resource): boolean {
  return !isInstallOnly && !provider && (hookOf(data)?.includes("-upgrade") ?? true);
}

/** Helm takes over an object that has these. */
export function bearsReleaseMarks(resource: Resource): boolean {
  return (
    textAt(resource.data, "metadata", "labels", "app.kubernetes.io/managed-by") === "Helm" &&
    ["name", "namespace"].every((key) => annotation(resource, `meta.helm.sh/release-${key}`))
  );
}

function providerIn(configMap: Resource, parsed: Parsed): Provider | undefined {
  const { kind, data, file } = configMap;
  if (kind !== "ConfigMap" || valueAt(data, "data", "metadata") === undefined) return undefined;
  const packed = valueAt(data, "binaryData", "components");
  const text = typeof packed === "string" ? unpack(packed) : valueAt(data, "data", "components");
  const label = valueAt(data, "metadata", "labels", VERSION_LABEL);
  const version = parseVersion(String(label ?? configMap.name));
  if (typeof text !== "string") return undefined;
  const resources = resourcesIn(text, file, parsed);
  if (resources.length === 0) {
    if (!version) return undefined;
    throw new FileError("holds a provider whose components are no Kubernetes manifests.", file);
  }
  const named = /cluster\.x-k8s\.io\/provider: ["']?([\w-]+)/.exec(text)?.[1];
  const name = named ?? file.replace(/^.*\/|\.\w+$/g, "");
  // One file may hold several, which the operator tells apart by namespace and labels.
  const labels = { ...recordAt(data, "metadata", "labels"), [VERSION_LABEL]: null };
  const key = named ?? `${name} ${configMap.namespace} ${semanticHash(labels)}`;
  return { key, version, resources: resources.map((part) => ({ ...part, provider: name })) };
}
