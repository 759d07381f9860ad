import { gunzipSync } from "node:zlib";
import * as z from "zod";
import { fullRepository } from "../model/image.ts";
import type { Version } from "../model/version.ts";
import { FileError } from "../text/file-error.ts";
import { isSelfContained, isTemplatePath, unescapeBraces } from "../text/go-template.ts";
import { shorten } from "../text/lines.ts";
import { loadDocuments } from "../text/yaml/data.ts";
import type { YamlFile } from "../text/yaml/file.ts";
import type { YamlNode } from "../text/yaml/node.ts";

export const COMPRESSED = "provider.cluster.x-k8s.io/compressed";
export const VERSION_LABEL = "provider.cluster.x-k8s.io/version";
const MAX_UNPACKED_BYTES = 100 * 1024 * 1024;

/** A ConfigMap from which the Cluster API operator installs a provider. */
export interface ProviderConfigMap {
  document: YamlNode;
  components: YamlNode;
  metadata: YamlNode;
  isCompressed: boolean;
  /** The version label, or else the name. */
  version: YamlNode | undefined;
}

/** A cheap test that spares most files from being parsed. */
export function mayHoldProvider(bytes: Buffer | string): boolean {
  return bytes.includes("ConfigMap") && bytes.includes(" components:");
}

export function providerConfigMaps(file: YamlFile): ProviderConfigMap[] {
  return file.documents.flatMap((document) => {
    if (document.textAt("kind") !== "ConfigMap") return [];
    const packed = document.get("binaryData", "components");
    const components = packed ?? document.get("data", "components");
    const metadata = document.get("data", "metadata");
    const version =
      document.get("metadata", "labels", VERSION_LABEL) ?? document.get("metadata", "name");
    return components && metadata
      ? [{ document, components, metadata, isCompressed: !!packed, version }]
      : [];
  });
}

/** What the operator would read, as far as that can be told without rendering. */
export function providerContent(provider: ProviderConfigMap): {
  components: string;
  metadata: string;
} {
  const plain = (node: YamlNode): string =>
    isTemplatePath(node.file.path) ? unescapeBraces(node.text ?? "") : (node.text ?? "");
  const components = plain(provider.components);
  return {
    components: provider.isCompressed ? unpack(components) : components,
    metadata: plain(provider.metadata),
  };
}

/** What cannot be unpacked is given back as it is, and so found to be no manifests. */
export function unpack(base64: string): string {
  try {
    return gunzipSync(Buffer.from(base64, "base64"), {
      maxOutputLength: MAX_UNPACKED_BYTES,
    }).toString();
  } catch {
    return base64;
  }
}

const manifests = z.array(z.object({ apiVersion: z.string(), kind: z.string() })).min(1);
const series = z.object({
  major: z.number().default(0),
  minor: z.number().default(0),
  contract: z.string(),
});
const metadataFile = z.tuple([z.object({ releaseSeries: z.array(series) })]);

/** Why this text is no set of Kubernetes manifests, if it is not. */
export function componentsFault(text: string): string | undefined {
  const documents = parse(text);
  if (typeof documents === "string") return documents;
  return manifests.safeParse(documents).success
    ? undefined
    : `is not a set of Kubernetes manifests${opening(text)}`;
}

export interface MetadataFault {
  rule: "provider-invalid" | "provider-series-missing";
  cause: string;
}

export function metadataFault(
  text: string,
  version: Version | undefined,
): MetadataFault | undefined {
  const documents = parse(text);
  const parsed = metadataFile.safeParse(documents);
  if (!parsed.success) {
    const cause =
      typeof documents === "string" ? documents : `has no releaseSeries list${opening(text)}`;
    return { rule: "provider-invalid", cause };
  }
  if (!version) return undefined;
  const [major, minor = 0] = version.numbers;
  const own = parsed.data[0].releaseSeries.find(
    (entry) => entry.major === major && entry.minor === minor,
  );
  if (!own)
    return {
      rule: "provider-series-missing",
      cause: `has no releaseSeries entry for ${major}.${minor}`,
    };
  if (own.contract === "v1beta1" || own.contract === "v1beta2") return undefined;
  return {
    rule: "provider-invalid",
    cause: `gives ${major}.${minor} the contract ${own.contract}, not v1beta1 or v1beta2`,
  };
}

function parse(text: string): unknown[] | string {
  try {
    return loadDocuments(text, "");
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    return `${error.message.slice(0, -1)} (line ${error.line})`;
  }
}

function opening(text: string): string {
  return text.trim() === ""
    ? " (it is empty)"
    : ` (it begins ${JSON.stringify(shorten(text.trim(), 40))})`;
}

export function isComputedProvider({ version, components, metadata }: ProviderConfigMap): boolean {
  return [version, components, metadata].some((node) => node && isComputedNode(node));
}

function isComputedNode(node: YamlNode): boolean {
  const { path, text } = node.file;
  if (!isTemplatePath(path)) return false;
  const written = text.slice(node.start, node.end);
  // An action on a line of its own lies outside the node, so an empty one is read past its end.
  const opening = text.slice(node.start, node.start + 200);
  return /^\s*["'|>-]*\s*\{\{-?\s*(?!end\b)[^"`\s-]/.test(opening) || !isSelfContained(written);
}

/** The tagged images that components run. */
export function componentImages(components: string): { repository: string; tag: string }[] {
  return Array.from(
    components.matchAll(/\bimage: ["']?([\w.:/-]+):([\w.-]+)/g),
    ([, name = "", tag = ""]) => ({
      repository: fullRepository(name),
      tag,
    }),
  );
}

/** Such as `infrastructure-aws`. */
export function componentsLabel(components: string): string | undefined {
  return /cluster\.x-k8s\.io\/provider: ["']?([\w-]+)/.exec(components)?.[1];
}
