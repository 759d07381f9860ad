import { lastPart } from "../../model/image.ts";
import { insidePath, perTree } from "../../model/tree.ts";
import { unescapeBraces } from "../../text/go-template.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { YamlPath } from "../../text/yaml/path.ts";
import { ObjectLookup, whyUnresolved } from "./flux-lookup.ts";
import { locateRef } from "./git-ref.ts";
import { literal, type Manifest, throughValues } from "./manifests.ts";
import { scanManifests } from "./scan-manifests.ts";
import {
  type ChartLocation,
  type ChartUse,
  ChartUses,
  inlineValues,
  locate,
  placeOf,
  type ValuesLayer,
} from "./use.ts";

const ARGO = { group: /\bargoproj\.io\//, kinds: ["Application", "ApplicationSet"] };
const PARAMETER = /^\{\{\s*\.?([\w.-]+)\s*\}\}$/;

/** The fields of a source. Those of a patch may each be set by another operation. */
type SourceFields = (...path: YamlPath) => YamlNode | undefined;

interface Sources {
  manifest: Manifest;
  /** By their places in `sources`. */
  sources: SourceFields[];
}

/** A JSON patch names a source by its place alone, so this many are tried. */
const MAX_PATCHED_SOURCES = 16;

/** Every source of an Application or ApplicationSet that is a chart, or names a revision. */
export const argoUses = perTree(async (tree) => {
  const { items, unreadable } = await scanManifests(tree, ARGO, (manifest) => {
    const found = { manifest, sources: sourcesOf(manifest) };
    return [{ ...found, uses: isWhole(found) ? usesIn(found) : undefined }];
  });
  const bases = new ObjectLookup(
    items.filter((item) => item.uses && !item.manifest.isInlinePatch),
    ({ sources }) =>
      sources.map((source) => [source("repoURL")?.text, source("chart")?.text]).join(),
  );
  return new ChartUses(
    items.flatMap((item) => item.uses ?? patched(item, bases)),
    unreadable,
  );
});

function sourcesOf({ kind, spec, isInlinePatch }: Manifest): SourceFields[] {
  const above = kind === "ApplicationSet" ? ["template", "spec"] : [];
  const listed = spec(...above, "sources")?.items ?? [];
  if (listed.length > 0)
    return listed.map(
      (source) =>
        (...path) =>
          source.get(...path),
    );
  const at =
    (...place: YamlPath): SourceFields =>
    (...path) =>
      spec(...above, ...place, ...path);
  const placed = Array.from({ length: isInlinePatch ? MAX_PATCHED_SOURCES : 0 }, (_, index) =>
    at("sources", index),
  );
  return placed.some((source) => source("targetRevision")) ? placed : [at("source")];
}

function isWhole({ sources }: Sources): boolean {
  return sources.some((source) => source("repoURL"));
}

/** A Kustomize patch leaves out what its base, the resource of the same name, already says. */
function patched({ manifest, sources }: Sources, bases: ObjectLookup<Sources>): ChartUse[] {
  const fits = bases.find(manifest, manifest.file);
  const base = fits.length === 1 ? fits[0] : undefined;
  return sources.flatMap((own, index) => {
    const [version, below] = [own("targetRevision"), base?.sources[index]];
    if (!version) return [];
    const place = { ...placeOf(manifest), line: version.line, isPatch: true };
    if (below) {
      const use = useOf(
        { manifest, sources: base?.sources ?? [] },
        (...path) => own(...path) ?? below(...path),
      );
      return use ? { ...use, ...place } : [];
    }
    const skipReason = base
      ? "the resource that it patches has no such source"
      : whyUnresolved(manifest, fits);
    return { ...place, ...locateRef(undefined, version), skipReason, values: [] };
  });
}

function usesIn(found: Sources): ChartUse[] {
  const elements = listElements(found.manifest.spec("generators"));
  return found.sources.flatMap((source) => {
    const isGenerated = source()?.values.some((field) => parameterOf(field));
    const each = isGenerated && elements.length > 0 ? elements : [undefined];
    return each.flatMap((element) => useOf(found, source, element) ?? []);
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
  { manifest, sources }: Sources,
  source: SourceFields,
  element?: YamlNode,
): ChartUse | undefined {
  const field = (key: string): YamlNode | undefined => {
    const node = source(key);
    const name = parameterOf(node);
    const given = name && (element?.get(name) ?? element?.get(...name.split(".")));
    return throughValues(given || node, manifest);
  };
  const [url, chart, revision] = [
    literal(field("repoURL")),
    field("chart"),
    field("targetRevision"),
  ];
  const place = { ...placeOf(manifest), line: source()?.line ?? manifest.line };
  const hasChart = chart !== undefined && chart.text !== "";
  // An oci:// URL names the artifact itself, but some still write the older form with that scheme.
  const isArtifact =
    url?.startsWith("oci://") &&
    (!hasChart || source("path") !== undefined || lastPart(url) === literal(chart));
  if (!hasChart && !isArtifact) {
    const namesRevision = revision && revision.text !== "" && revision.text !== "HEAD";
    return namesRevision ? { ...place, ...locateRef(url, revision), values: [] } : undefined;
  }
  const isDigest = revision?.text?.startsWith("sha256:");
  return {
    ...place,
    ...(isArtifact ? locate(url) : locationOf(url, literal(chart))),
    pin: isDigest ? { digest: revision } : { version: revision, isTag: isArtifact },
    values: valuesOf(source, sources),
  };
}

/** A file with no `$ref` lies in the chart itself. `valuesObject` takes the place of `values`. */
function valuesOf(source: SourceFields, sources: readonly SourceFields[]): ValuesLayer[] {
  const files = (source("helm", "valueFiles")?.items ?? []).flatMap((item) => {
    const [, ref, path = ""] = /^\$([^/]+)\/(.+)$/.exec(literal(item) ?? "") ?? [];
    const file = ref && sources.some((other) => other("ref")?.text === ref) && insidePath(path);
    return file ? [{ file }] : [];
  });
  return [
    ...files,
    ...inlineValues(source("helm", "valuesObject") ?? source("helm", "values")),
    ...(source("helm", "parameters")?.items ?? []).map((parameter) => ({ parameter })),
  ];
}

function locationOf(url: string | undefined, chart: string | undefined): ChartLocation {
  if (chart) return locate(url, chart);
  return { chart, origin: undefined, skipReason: "its chart's name is computed" };
}
