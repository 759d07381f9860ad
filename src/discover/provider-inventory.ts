import {
  componentImages,
  componentsLabel,
  isComputedProvider,
  mayHoldProvider,
  providerConfigMaps,
  providerContent,
} from "../charts/provider.ts";
import { ifReadable } from "../model/finding.ts";
import { lastPart } from "../model/image.ts";
import { type FileTree, perTree, readYaml } from "../model/tree.ts";
import { isSameVersion, parseVersion, type Version } from "../model/version.ts";
import { isYamlPath } from "../targets/image/references.ts";
import { isSopsEncrypted } from "../text/sops.ts";

/** A provider ConfigMap, and what its components say of it. */
export interface ListedProvider {
  file: string;
  line: number;
  /** Only where the file has several. */
  namespace: string | undefined;
  /** Whether a `provider` target can single it out and rewrite it. */
  isEditable: boolean;
  version: Version | undefined;
  /** Its `cluster.x-k8s.io/provider` label, such as `infrastructure-aws`. */
  label: string | undefined;
  images: { repository: string; version: Version | undefined }[];
}

export const listProviders = perTree(async (tree): Promise<ListedProvider[]> => {
  const providers: ListedProvider[] = [];
  for (const file of tree.paths().filter(isYamlPath)) {
    providers.push(...((await ifReadable(() => providersIn(tree, file))) ?? []));
  }
  return providers;
});

async function providersIn(tree: FileTree, file: string): Promise<ListedProvider[]> {
  if (!mayHoldProvider((await tree.read(file))?.bytes ?? "")) return [];
  const yaml = await readYaml(tree, file);
  const configMaps = isSopsEncrypted(yaml.text) ? [] : providerConfigMaps(yaml);
  const namespaces = configMaps.map(({ document }) => document.textAt("metadata", "namespace"));
  return configMaps.map((configMap, index) => {
    const { components } = providerContent(configMap);
    const namespace = configMaps.length > 1 ? namespaces[index] : undefined;
    const isAlone =
      configMaps.length === 1 ||
      (!!namespace && namespaces.indexOf(namespace) === namespaces.lastIndexOf(namespace));
    return {
      file,
      line: (configMap.version ?? configMap.document).line,
      namespace,
      isEditable: isAlone && !isComputedProvider(configMap),
      version: parseVersion(configMap.version?.text ?? ""),
      label: componentsLabel(components),
      images: componentImages(components).map(({ repository, tag }) => ({
        repository,
        version: parseVersion(tag),
      })),
    };
  });
}

/** By the last part of an image's name, which a copy in another registry keeps. */
export const providersByImage = perTree(
  async (tree): Promise<Map<string, { file: string; version: Version | undefined }>> =>
    new Map(
      (await listProviders(tree)).flatMap((provider) =>
        provider.images.map(({ repository, version }) => [
          lastPart(repository),
          {
            file: provider.file,
            version: isSameVersion(version, provider.version) ? version : undefined,
          },
        ]),
      ),
    ),
);

export function providerReason(file: string): string {
  return `this image belongs to the provider in ${file}, and must not move apart from it`;
}
