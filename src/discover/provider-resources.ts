import { posix } from "node:path";
import { type ClusterctlEntry, clusterctlEntries, providerLabel } from "../charts/clusterctl.ts";
import { type Finding, findingOf, ifReadable } from "../model/finding.ts";
import { type FileTree, perTree, readYaml } from "../model/tree.ts";
import { isYamlPath } from "../targets/image/references.ts";
import { ENCRYPTED } from "../targets/target.ts";
import { isTemplatePath } from "../text/go-template.ts";
import { withoutBom } from "../text/lines.ts";
import { escapeRegExp } from "../text/pattern.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import type { YamlNode, YamlSource } from "../text/yaml/node.ts";
import { formatYamlPath } from "../text/yaml/path.ts";
import { chartAround, listedCharts } from "./charts.ts";
import { whyLeftAlone } from "./left-alone.ts";

const API = /^(turtles-capi\.cattle\.io|operator\.cluster\.x-k8s\.io)\//;
const KIND =
  /^(CAPI|Core|Bootstrap|ControlPlane|Infrastructure|IPAM|Addon|RuntimeExtension)Provider$/;
const VALUE =
  /^\{\{-? *(?:index +\$?\.Values((?: +"[\w-]+")+)|\$?\.Values((?:\.\w+)+))(?: *\| *quote)? *-?\}\}$/;

/** Where a resource's version is written: in itself, or in its chart's values. */
export interface VersionPlace {
  update: Record<string, string>;
  file: string;
  line: number;
  held: string;
}

/** A CAPIProvider of Turtles, or one of the Cluster API operator's own kinds. */
export interface ProviderResource {
  label: string;
  place: VersionPlace;
  /** What `fetchConfig` has. */
  source: { url?: string; oci?: string; hasSelector: boolean };
  /** The text, in its own file or in its chart's values, that may repeat the version. */
  spans: { yaml: YamlSource; start: number; end: number }[];
  ignoreReason: string | undefined;
  skipReason: string | undefined;
}

export interface ProviderResources {
  resources: ProviderResource[];
  /** What Turtles' ClusterctlConfigs add to clusterctl's list. */
  overrides: ClusterctlEntry[];
  unread: Finding[];
}

export const listProviderResources = perTree(async (tree): Promise<ProviderResources> => {
  const all: ProviderResources = { resources: [], overrides: [], unread: [] };
  for (const file of tree.paths().filter(isYamlPath)) {
    const bytes = (await ifReadable(() => tree.read(file)))?.bytes;
    if (!bytes || !mayHoldResource(bytes) || (await whyLeftAlone(tree, file))) continue;
    await readResources(tree, file, all).catch((error) =>
      all.unread.push(findingOf(error, { file })),
    );
  }
  return all;
});

function mayHoldResource(bytes: Buffer): boolean {
  return (
    (bytes.includes("turtles-capi.cattle.io/") || bytes.includes("operator.cluster.x-k8s.io/")) &&
    /^[ {]{0,8}"?kind"?: +["']?(\w+Provider|ClusterctlConfig)\b/m.test(withoutBom(bytes.toString()))
  );
}

async function readResources(tree: FileTree, file: string, all: ProviderResources): Promise<void> {
  const chart = chartAround(file, await listedCharts(tree));
  if (chart?.isCopy) return;
  const valuesFile = chart && isTemplatePath(file) && posix.join(chart.folder, "values.yaml");
  const [values] =
    valuesFile && (await tree.read(valuesFile)) ? (await readYaml(tree, valuesFile)).documents : [];
  const { documents, text } = await readYaml(tree, file);
  for (const [at, document] of documents.entries()) {
    if (!API.test(document.textAt("apiVersion") ?? "")) continue;
    if (document.textAt("kind") === "ClusterctlConfig")
      all.overrides.push(...clusterctlEntries(document.get("spec", "providers")));
    const resource = resourceOf(document, documents[at + 1]?.start ?? text.length, values);
    if (resource) all.resources.push(resource);
  }
}

function resourceOf(
  document: YamlNode,
  end: number,
  values: YamlNode | undefined,
): ProviderResource | undefined {
  const kind = document.textAt("kind") ?? "";
  const version = document.get("spec", "version");
  if (!KIND.test(kind) || !version) return undefined;
  const given = (...path: string[]): YamlNode | undefined => {
    const node = document.get("spec", ...path);
    const key = node && valueKey(node);
    return key ? values?.get(...key) : node;
  };
  const place = placeOf(document, version, values);
  if (!place) return undefined;
  const name = given("name")?.textAt() ?? document.textAt("metadata", "name");
  const type = kind === "CAPIProvider" ? given("type")?.textAt() : kind;
  const [url, oci, selector] = ["url", "oci", "selector"].map((key) => given("fetchConfig", key));
  const isComputed =
    !name || !type || !!url?.isTemplated || !!oci?.isTemplated || place.held.includes("{{");
  const outside = [url, oci].flatMap((node) => (node && node.file !== document.file ? node : []));
  return {
    label: name && type ? providerLabel(name, type) : "provider",
    place,
    source: {
      url: url?.textAt(),
      oci: oci?.textAt(),
      hasSelector: !!(selector?.isMap || selector?.text),
    },
    spans: [
      { yaml: document.file, start: document.start, end },
      ...outside.map(({ file, start, end: stop }) => ({ yaml: file, start, end: stop })),
    ],
    ignoreReason:
      given("enableAutomaticUpdate")?.text === "true"
        ? "Turtles sets it, since `enableAutomaticUpdate` is on"
        : undefined,
    skipReason: isSopsEncrypted(document.file.text)
      ? ENCRYPTED
      : isComputed
        ? "a template computes this provider's name, source or version; follow the place that gives the version with a `value` target"
        : undefined,
  };
}

/** The value that a template's scalar is, and nothing more. */
function valueKey(node: YamlNode): string[] | undefined {
  const written = node.file.text.slice(node.start, node.end).replace(/^(["'])(.*)\1$/, "$2");
  const [, indexed, dotted] = (node.isTemplated && VALUE.exec(written)) || [];
  return (indexed ?? dotted)?.match(/[\w-]+/g) ?? undefined;
}

function placeOf(
  document: YamlNode,
  version: YamlNode,
  values: YamlNode | undefined,
): VersionPlace | undefined {
  const key = valueKey(version);
  const node = key ? values?.get(...key) : version;
  if (!node) return undefined;
  const [name, namespace] = ["name", "namespace"].map((own) => document.textAt("metadata", own));
  const file = node.file.path;
  const within = key
    ? { path: formatYamlPath(key) }
    : {
        path: "spec.version",
        kind: document.textAt("kind") ?? "",
        ...(name && { name }),
        ...(namespace && { namespace }),
      };
  return { update: { value: file, ...within }, file, line: node.line, held: node.text ?? "" };
}

/** Each URL or OCI reference in a resource, or in a comment of its, that repeats its version. */
export function repeatsOf({ spans, place }: ProviderResource): VersionPlace[] {
  const { held } = place;
  const form = new RegExp(
    String.raw`(?<![^\s"'])([\w.:-]+/[\w./-]+[:/])${escapeRegExp(held)}(?![\w.+-])`,
    "g",
  );
  return spans.flatMap(({ yaml, start, end }) =>
    Array.from(yaml.text.slice(start, end).matchAll(form), ({ 1: before, index }) => ({
      update: { text: yaml.path, match: `${before}{{tag}}` },
      file: yaml.path,
      line: yaml.lineAt(start + index),
      held,
    })),
  );
}
