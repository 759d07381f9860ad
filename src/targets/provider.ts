import { promisify } from "node:util";
import { gzip } from "node:zlib";
import * as z from "zod";
import { GZIP_SYSTEM_BYTE } from "../charts/archive.ts";
import {
  COMPRESSED,
  componentsFault,
  isComputedProvider,
  metadataFault,
  type ProviderConfigMap,
  providerConfigMaps,
  providerContent,
} from "../charts/provider.ts";
import { type Finding, finding, Refusal } from "../model/finding.ts";
import type { Release } from "../model/release.ts";
import type { RuleName } from "../model/rule-names.ts";
import { releaseName, repositoryPath, section } from "../model/schema.ts";
import { readYaml } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import type { Edit } from "../text/edits.ts";
import { escapeBraces, isTemplatePath, maskActions } from "../text/go-template.ts";
import { decode, toLf, withoutBom } from "../text/lines.ts";
import { addMissing, removeEntry } from "../text/yaml/insert.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { setLiteralBlock, setScalar } from "../text/yaml/splice.ts";
import type { Upstream } from "../upstreams/upstream.ts";
import { type Reference, type TargetContext, type TargetKind, unmatched } from "./target.ts";

const CONFIGMAP_BYTES = 1024 * 1024;
const METADATA = "metadata.yaml";

const schema = section({
  provider: repositoryPath,
  asset: releaseName,
  namespace: z.string().optional(),
});
type Content = ReturnType<typeof providerContent>;

export const provider: TargetKind = {
  key: "provider",
  schema: schema.transform((entry) => ({
    label: `provider ${entry.provider}`,
    references: async (context) => [await reference(entry, context)],
  })),
};

async function reference(
  { provider: file, asset, namespace }: z.infer<typeof schema>,
  { tree, upstream }: TargetContext,
): Promise<Reference> {
  const [configMap, another] = providerConfigMaps(await readYaml(tree, file)).filter(
    ({ document }) => !namespace || document.textAt("metadata", "namespace") === namespace,
  );
  if (!configMap) throw unmatched(file, "has no ConfigMap with the keys components and metadata.");
  if (another) throw unmatched(file, "has several provider ConfigMaps; pick one with `namespace`.");
  const versionNode = configMap.version;
  if (!versionNode || isComputedProvider(configMap)) {
    throw unmatched(
      file,
      "its provider ConfigMap must have its version, components and metadata written out, not computed by a template.",
    );
  }
  const version = upstream.readVersion(versionNode.text ?? "");
  return {
    file,
    line: versionNode.line,
    version,
    async rewrite({ release }) {
      const content = await releasedContent(upstream, release, asset);
      // Compressing goes on in another thread while the assets are parsed.
      const [changes] = await Promise.all([
        contentEdits(configMap, content),
        requireSound(content, upstream, release, asset),
      ]);
      const edits = [setScalar(versionNode, release.tag), ...changes];
      return {
        edits,
        findings: await localChanges(configMap, content, { upstream, version, asset }),
      };
    },
  };
}

async function releasedContent(
  upstream: Upstream,
  release: Release,
  asset: string,
): Promise<Content> {
  const [components, metadata] = await Promise.all([
    upstream.requireAsset(release, asset).then((bytes) => assetText(bytes, asset)),
    upstream.requireAsset(release, METADATA).then((bytes) => assetText(bytes, METADATA)),
  ]);
  return { components, metadata };
}

async function requireSound(
  { components, metadata }: Content,
  upstream: Upstream,
  release: Release,
  asset: string,
): Promise<void> {
  const refusal = (rule: RuleName, name: string, cause: string): Refusal =>
    new Refusal(
      rule,
      `the asset ${name} of ${upstream.name} ${release.tag} ${cause}; the upstream must mend its release.`,
    );
  const cause = componentsFault(components);
  if (cause) throw refusal("provider-invalid", asset, cause);
  const fault = metadataFault(metadata, release.version);
  if (fault) throw refusal(fault.rule, METADATA, fault.cause);
}

function assetText(bytes: Buffer, name: string): string {
  return toLf(withoutBom(decode(bytes, name)));
}

async function contentEdits(configMap: ProviderConfigMap, content: Content): Promise<Edit[]> {
  const block = (node: YamlNode, text: string): Edit =>
    setLiteralBlock(
      node,
      isTemplatePath(node.file.path) ? escapeBraces(text) : text,
      (node.key?.column ?? 0) + 2,
    );
  const metadata = block(configMap.metadata, content.metadata);
  const room = CONFIGMAP_BYTES - Buffer.byteLength(content.metadata);
  if (!configMap.isCompressed && Buffer.byteLength(content.components) <= room) {
    return [metadata, block(configMap.components, content.components)];
  }
  if (configMap.isCompressed && providerContent(configMap).components === content.components)
    return [metadata];
  const packed = await promisify(gzip)(content.components, {
    level: 9,
    chunkSize: CONFIGMAP_BYTES,
  });
  // zlib names the system that it runs on; 3 is Unix, so that every machine writes the same.
  packed[GZIP_SYSTEM_BYTE] = 3;
  if (packed.length > room) {
    throw new Refusal(
      "provider-invalid",
      "the new components pass a ConfigMap's 1 MiB even when compressed; fetch this provider by URL or OCI.",
    );
  }
  const components = packed.toString("base64");
  const annotated = { metadata: { annotations: { [COMPRESSED]: "true" } } };
  if (configMap.isCompressed) {
    const { start, end, style } = configMap.components;
    const oneLine = style?.startsWith("BLOCK")
      ? { start, end, text: components }
      : setScalar(configMap.components, components);
    return [metadata, oneLine, ...addMissing(configMap.document, annotated)];
  }
  const flag = configMap.document.get("metadata", "annotations", COMPRESSED);
  return [
    metadata,
    removeEntry(configMap.components),
    ...(flag?.text ? [setScalar(flag, "true")] : []),
    ...addMissing(configMap.document, { ...annotated, binaryData: { components } }),
  ];
}

/** Reports where a sound copy differs from the release that it is said to be. */
async function localChanges(
  configMap: ProviderConfigMap,
  next: Content,
  { upstream, version, asset }: { upstream: Upstream; version: Version | undefined; asset: string },
): Promise<Finding[]> {
  const held = version && (await upstream.findHeld(version));
  if (!held) return [];
  const ours = providerContent(configMap);
  const tidy = (text: string): string =>
    `${toLf(text)
      .replace(/(?<![ \t])[ \t]+$/gm, "")
      .trimEnd()}\n`;
  const findings: Finding[] = [];
  for (const [part, name] of [
    ["components", asset],
    ["metadata", METADATA],
  ] as const) {
    const bytes = await upstream.findAsset(held, name);
    if (!bytes) continue;
    const [original, local] = [tidy(assetText(bytes, name)), tidy(ours[part])];
    const isSound = (text: string): boolean =>
      !(part === "components" ? componentsFault(text) : metadataFault(text, undefined));
    if (local === original || local === tidy(next[part]) || !isSound(original)) continue;
    // A copy into which someone wrote template actions is not YAML, yet not broken.
    if (!isSound(local) && !isSound(maskActions(local))) continue;
    const { quoteChange } = await import("../text/quote-change.ts");
    const message = `its ${part} differed from the asset ${name} of ${held.tag}, and that local change is gone; make it again if it is still needed.`;
    const { file, line } = configMap[part];
    findings.push(
      finding("local-change-dropped", "warning", message, {
        file: file.path,
        line,
        detail: quoteChange(original, local),
      }),
    );
  }
  return findings;
}
