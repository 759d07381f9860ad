import { lastPart } from "../../model/image.ts";
import { perTree } from "../../model/tree.ts";
import { unescapeBraces } from "../../text/go-template.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { literal, type Manifest, scanManifests, throughValues } from "./manifests.ts";
import { type ChartLocation, type ChartUse, ChartUses, locate, placeOf } from "./use.ts";

const ARGO = { group: /\bargoproj\.io\//, kinds: ["Application", "ApplicationSet"] };
const PARAMETER = /^\{\{\s*\.?([\w.-]+)\s*\}\}$/;

/** Every source of an Application or ApplicationSet that is a chart or lies in a registry. */
export const argoUses = perTree(async (tree) => {
  const { items, unreadable } = await scanManifests(tree, ARGO, usesIn);
  return new ChartUses(items, unreadable);
});

function usesIn(manifest: Manifest): ChartUse[] {
  const own = manifest.node.get("spec");
  const spec = manifest.kind === "ApplicationSet" ? own?.get("template", "spec") : own;
  const many = spec?.get("sources")?.items ?? [];
  const sources = many.length > 0 ? many : [spec?.get("source") ?? []].flat();
  const elements = listElements(own?.get("generators"));
  return sources.flatMap((source) => {
    const isGenerated = source.values.some((field) => parameterOf(field));
    const each = isGenerated && elements.length > 0 ? elements : [undefined];
    return each.flatMap((element) => useOf(manifest, source, element) ?? []);
  });
}

/** What `list` generators give, on their own or in a `matrix`, to the set's own template. */
function listElements(generators: YamlNode | undefined): YamlNode[] {
  const inMatrix = (generator: YamlNode): YamlNode[] =>
    generator.get("matrix", "generators")?.items ?? [];
  const hasOwnSource = (generator: YamlNode): boolean =>
    generator.values.some((kind) =>
      ["source", "sources"].some((key) => kind.get("template", "spec", key)),
    );
  return (generators?.items ?? [])
    .filter((generator) => !hasOwnSource(generator))
    .flatMap((generator) => [generator, ...inMatrix(generator)])
    .flatMap((generator) => generator.get("list", "elements")?.items ?? []);
}

function parameterOf(field: YamlNode | undefined): string | undefined {
  const text = field?.text ?? "";
  // In a Helm template, the set's own braces are the escaped ones.
  const rendered = field?.isTemplated ? unescapeBraces(text) : text;
  return field?.isTemplated && rendered === text ? undefined : PARAMETER.exec(rendered)?.[1];
}

function useOf(
  manifest: Manifest,
  source: YamlNode,
  element: YamlNode | undefined,
): ChartUse | undefined {
  const field = (key: string): YamlNode | undefined => {
    const node = source.get(key);
    const name = parameterOf(node);
    const given = name && (element?.get(name) ?? element?.get(...name.split(".")));
    return throughValues(given || node, manifest);
  };
  const [url, chart, revision] = [
    literal(field("repoURL")),
    field("chart"),
    field("targetRevision"),
  ];
  const hasChart = chart !== undefined && chart.text !== "";
  // An oci:// URL names the artifact itself, but some still write the older form with that scheme.
  const isArtifact =
    url?.startsWith("oci://") &&
    (!hasChart || source.get("path") !== undefined || lastPart(url) === literal(chart));
  if (!hasChart && !isArtifact) return undefined;
  const isDigest = revision?.text?.startsWith("sha256:");
  const helm = source.get("helm");
  return {
    ...placeOf(manifest),
    line: source.line,
    ...(isArtifact ? locate(url) : locationOf(url, literal(chart))),
    pin: isDigest ? { digest: revision } : { version: revision, isTag: isArtifact },
    values: {
      map: helm?.get("valuesObject"),
      text: helm?.get("values"),
      parameters: helm?.get("parameters"),
    },
  };
}

function locationOf(url: string | undefined, chart: string | undefined): ChartLocation {
  if (chart) return locate(url, chart);
  return { chart, origin: undefined, skipReason: "its chart's name is computed" };
}
