import type { YamlNode } from "../../text/yaml/node.ts";
import type { ObjectRef } from "./flux-lookup.ts";
import { locateRef } from "./git-ref.ts";
import { literal, type Manifest, throughValues } from "./manifests.ts";
import { inlineValues, type Pin, type ValuesLayer } from "./use.ts";

/** A resource as it is written, before any of its references is followed. */
export interface FluxResource {
  manifest: Manifest;
  url?: YamlNode;
  chart?: YamlNode;
  sourceRef?: ObjectRef;
  chartRef?: ObjectRef;
  pin: Pin;
  values: ValuesLayer[];
}

export function fluxResourceOf(manifest: Manifest): FluxResource {
  const { spec } = manifest;
  const field = (...path: string[]): YamlNode | undefined => throughValues(spec(...path), manifest);
  const ref = (...path: string[]): ObjectRef | undefined => {
    const name = spec(...path, "name")?.text;
    const written = spec(...path, "namespace");
    const namespace = written?.text ? literal(written) : manifest.namespace;
    const kind = literal(spec(...path, "kind")) ?? "HelmRepository";
    return name ? { kind, name, namespace } : undefined;
  };
  const chartSpec = manifest.kind === "HelmRelease" ? ["chart", "spec"] : [];
  return {
    manifest,
    url: field("url"),
    chart: field(...chartSpec, "chart"),
    sourceRef: ref(...chartSpec, "sourceRef"),
    chartRef: ref("chartRef"),
    pin: REF_PINS[manifest.kind]?.((key) => field("ref", key)) ?? {
      version: field(...chartSpec, "version"),
    },
    values: [
      ...(spec("valuesFrom")?.items ?? []).flatMap((item) => configMapLayer(item, manifest)),
      ...inlineValues(spec("values")),
    ],
  };
}

function configMapLayer(item: YamlNode, { namespace }: Manifest): ValuesLayer[] {
  const [kind, name] = [item.textAt("kind"), item.textAt("name")];
  if (kind !== "ConfigMap" || !name) return [];
  const key = item.textAt("valuesKey") ?? "values.yaml";
  return [{ configMap: { kind, name, namespace }, key, targetPath: item.textAt("targetPath") }];
}

type RefField = (key: string) => YamlNode | undefined;

const REF_PINS: Record<string, (field: RefField) => Pin> = {
  OCIRepository: refPin,
  GitRepository: gitPin,
};

/** Of a GitRepository's fields, the first of these that is set counts. */
function gitPin(field: RefField): Pin {
  const key = ["commit", "name", "semver", "tag", "branch"].find((key) => field(key)?.text);
  const node = key && field(key);
  if (!node) return {};
  if (key === "semver") return { version: node, git: { name: node.text ?? "", type: "range" } };
  return locateRef(undefined, node, key === "tag" || key === "branch" ? key : undefined).pin;
}

/** For Flux `digest` beats `semver`, which beats `tag`. A tag beside a digest says what that is. */
function refPin(field: RefField): Pin {
  const [digest, semver, tag, filter] = ["digest", "semver", "tag", "semverFilter"]
    .map(field)
    .map((node) => (node?.text === "" ? undefined : node));
  return semver && !(digest && tag)
    ? { version: semver, digest, filter }
    : { version: tag, isTag: true, digest };
}
