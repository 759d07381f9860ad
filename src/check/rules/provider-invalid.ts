import {
  COMPRESSED,
  componentImages,
  componentsFault,
  componentsLabel,
  isComputedProvider,
  type MetadataFault,
  mayHoldProvider,
  metadataFault,
  type ProviderConfigMap,
  providerConfigMaps,
  providerContent,
} from "../../charts/provider.ts";
import { type Finding, finding, ifReadable } from "../../model/finding.ts";
import { lastPart } from "../../model/image.ts";
import { readYaml } from "../../model/tree.ts";
import { compareWithoutSuffix, parseVersion } from "../../model/version.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import { isSopsEncrypted } from "../../text/sops.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { Check, CheckContext } from "../context.ts";

const CONFIGMAP_BYTES = 1024 * 1024;

interface Fault extends MetadataFault {
  node: YamlNode;
}

/** Also gives `provider-series-missing` and `provider-image-behind`, which only an otherwise sound provider can earn. */
export const providerInvalid: Check = async (context) => {
  const findings: Finding[] = [];
  for (const file of context.tree.paths()) {
    if (!/\.ya?ml$/.test(file) || !context.covers(file)) continue;
    const [chart] = context.chartsAround(file);
    if (chart && !(await context.isPackaged(file, chart))) continue;
    findings.push(...((await context.attempt(file, () => checkFile(context, file))) ?? []));
  }
  return findings;
};

async function checkFile({ tree }: CheckContext, file: string): Promise<Finding[]> {
  // Without its NULs, a file in UTF-16 is noticed too, and then named as unreadable.
  const text = (await tree.read(file))?.bytes.toString("latin1").replaceAll("\0", "") ?? "";
  if (!mayHoldProvider(text) || isSopsEncrypted(text)) return [];
  const read = async (): Promise<ProviderConfigMap[]> =>
    providerConfigMaps(await readYaml(tree, file)).filter(isProvider);
  // A template need only be YAML once it is rendered.
  const configMaps = hasActions(file, text) ? await ifReadable(read) : await read();
  return (configMaps ?? []).flatMap((configMap) => {
    const fault = isComputedProvider(configMap) ? undefined : faultOf(configMap);
    if (!fault) return isComputedProvider(configMap) ? [] : imageBehind(configMap);
    const message = `the provider's ${fault.cause}, so the operator cannot install it; copy it again from the release.`;
    const name = configMap.document.textAt("metadata", "name");
    const place = { file, line: (fault.node.key ?? fault.node).line };
    return finding(fault.rule, "error", message, {
      ...place,
      resource: name && `ConfigMap/${name}`,
    });
  });
}

/** A ConfigMap that was renamed, and not copied again, installs the old provider under the new version. */
function imageBehind(configMap: ProviderConfigMap): Finding[] {
  const { version: node } = configMap;
  const version = parseVersion(node?.text ?? "");
  const { components } = providerContent(configMap);
  const name = componentsLabel(components)?.split("-").at(-1);
  // Components may run other managers too, such as an IPAM's, which have versions of their own.
  const own = componentImages(components).filter(({ repository }) => {
    const image = lastPart(repository);
    return image.startsWith("cluster-api") || (!!name && image.split("-").includes(name));
  });
  const isBehind = ({ tag }: { tag: string }): boolean => {
    const held = parseVersion(tag);
    return !!version && held?.numbers.length === 3 && compareWithoutSuffix(held, version) < 0;
  };
  const [first] = own;
  if (!node || !first || !own.every(isBehind)) return [];
  const message = `the provider is ${node.text}, but its components run ${first.repository}:${first.tag}; copy them again from the release.`;
  return [
    finding("provider-image-behind", "warning", message, { file: node.file.path, line: node.line }),
  ];
}

/** Other programs' ConfigMaps may have the same two keys. */
function isProvider({ document, version, metadata }: ProviderConfigMap): boolean {
  const labels = document.get("metadata", "labels")?.values ?? [];
  return (
    /^v\d+\.\d+\.\d/.test(version?.text ?? "") ||
    !!metadata.text?.includes("releaseSeries") ||
    labels.some(({ key }) => /^provider(-components$|\.cluster\.x-k8s\.io\/)/.test(key?.text ?? ""))
  );
}

function hasActions(file: string, text: string): boolean {
  return isTemplatePath(file) && /\{\{(?! ?["`])/.test(text.replaceAll('"{{"', '""'));
}

function faultOf(configMap: ProviderConfigMap): Fault | undefined {
  const { document, components, metadata, isCompressed } = configMap;
  const invalid = (node: YamlNode, cause: string): Fault => ({
    rule: "provider-invalid",
    node,
    cause,
  });
  const isWritten = ({ file, start, end }: YamlNode): boolean =>
    !hasActions(file.path, file.text.slice(start, end));
  const content = providerContent(configMap);
  const cause = isWritten(components) && componentsFault(content.components);
  if (cause) return invalid(components, `\`components\` ${cause}`);
  const flag = document.get("metadata", "annotations", COMPRESSED);
  if (isWritten(document) && isCompressed !== (flag?.text === "true")) {
    const is = isCompressed ? "is compressed, but lacks" : "is not compressed, but has";
    return invalid(flag ?? components, `\`components\` ${is} the annotation ${COMPRESSED}: "true"`);
  }
  const stored = isCompressed
    ? Buffer.byteLength(components.text ?? "", "base64")
    : Buffer.byteLength(content.components);
  if (stored + Buffer.byteLength(content.metadata) > CONFIGMAP_BYTES) {
    return invalid(components, "`components` passes a ConfigMap's 1 MiB");
  }
  const version = parseVersion(configMap.version?.text ?? "");
  if (!version?.numbers.length && isWritten(document)) {
    return invalid(configMap.version ?? document, "version label, or else its name, is no version");
  }
  const fault = isWritten(metadata) && metadataFault(content.metadata, version);
  return fault ? { ...fault, node: metadata, cause: `\`metadata\` ${fault.cause}` } : undefined;
}
