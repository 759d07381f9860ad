import { lastPart } from "../../model/image.ts";
import { originId } from "../../model/origin.ts";
import { perTree } from "../../model/tree.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { ObjectLookup, type ObjectRef, whyUnresolved } from "./flux-lookup.ts";
import {
  literal,
  type Manifest,
  scanManifests,
  throughValues,
  type Unreadable,
} from "./manifests.ts";
import { type ChartLocation, type ChartUse, ChartUses, locate, type Pin, placeOf } from "./use.ts";

const FLUX = {
  group: /\b(helm|source)\.toolkit\.fluxcd\.io\//,
  kinds: ["HelmRelease", "HelmChart", "HelmRepository", "OCIRepository"],
};

/** A resource as it is written, before any of its references is followed. */
interface Resource {
  manifest: Manifest;
  url?: YamlNode;
  chart?: YamlNode;
  sourceRef?: ObjectRef;
  chartRef?: ObjectRef;
  pin: Pin;
  values?: YamlNode;
}

/** Every HelmRelease, HelmChart and OCIRepository, but for charts that come from git or a bucket. */
export const fluxUses = perTree(async (tree) => {
  const { items, unreadable } = await scanManifests(tree, FLUX, (found) => [resourceOf(found)]);
  const links = new Links(items, unreadable);
  return new ChartUses(
    items.flatMap((resource) => links.useOf(resource) ?? []),
    unreadable,
  );
});

function resourceOf(manifest: Manifest): Resource {
  const spec = manifest.node.get("spec");
  const field = (...path: string[]): YamlNode | undefined =>
    throughValues(spec?.get(...path), manifest);
  const ref = (...path: string[]): ObjectRef | undefined => {
    const name = spec?.get(...path, "name")?.text;
    const written = spec?.get(...path, "namespace");
    const namespace = written?.text ? literal(written) : manifest.namespace;
    const kind = spec?.textAt(...path, "kind") ?? "HelmRepository";
    return name ? { kind, name, namespace } : undefined;
  };
  const chartSpec = manifest.kind === "HelmRelease" ? ["chart", "spec"] : [];
  return {
    manifest,
    url: field("url"),
    chart: field(...chartSpec, "chart"),
    sourceRef: ref(...chartSpec, "sourceRef"),
    chartRef: ref("chartRef"),
    pin:
      manifest.kind === "OCIRepository"
        ? refPin((key) => field("ref", key))
        : { version: field(...chartSpec, "version") },
    values: spec?.get("values"),
  };
}

/** For Flux `digest` beats `semver`, which beats `tag`. A tag beside a digest says what that is. */
function refPin(field: (key: string) => YamlNode | undefined): Pin {
  const [digest, semver, tag, filter] = ["digest", "semver", "tag", "semverFilter"]
    .map(field)
    .map((node) => (node?.text === "" ? undefined : node));
  return semver && !(digest && tag)
    ? { version: semver, digest, filter }
    : { version: tag, isTag: true, digest };
}

/** Follows the references from resource to resource. */
class Links {
  readonly #repositories: ObjectLookup<Resource>;
  readonly #charts: ObjectLookup<Resource>;
  readonly #bases: ObjectLookup<Resource>;

  constructor(
    resources: readonly Resource[],
    private readonly unreadable: readonly Unreadable[],
  ) {
    const ofKind = (...kinds: string[]): Resource[] =>
      resources.filter(({ manifest }) => kinds.includes(manifest.kind));
    const meaning = (location: ChartLocation | undefined): string | undefined =>
      location?.origin && originId(location.origin);
    this.#repositories = new ObjectLookup(ofKind("HelmRepository").filter(isWhole), ({ url }) =>
      meaning(locate(literal(url), "chart")),
    );
    this.#charts = new ObjectLookup(
      ofKind("HelmChart", "OCIRepository").filter(isWhole),
      (resource) => resource,
    );
    this.#bases = new ObjectLookup(
      ofKind("HelmRelease", "HelmChart", "OCIRepository").filter(isWhole),
      (resource) => meaning(this.#location(resource)),
    );
  }

  useOf(resource: Resource): ChartUse | undefined {
    const { manifest, chartRef, pin, values } = resource;
    if (manifest.kind === "HelmRepository") return undefined;
    const own = { ...placeOf(manifest), pin, values: { map: values } };
    if (!chartRef) {
      const location = isWhole(resource) ? this.#location(resource) : this.#patched(resource);
      return location && { ...own, ...location, isPatch: !isWhole(resource) };
    }
    if (!FLUX.kinds.includes(chartRef.kind)) return undefined;
    const fits = this.#charts.find(chartRef, manifest.file);
    const [chart, rival] = fits;
    const location = chart && this.#location(chart);
    if (chart && !rival) return location && { ...own, ...location, pin: chart.pin };
    const ambiguousWith = fits.map((fit) => fit.manifest.file);
    return { ...own, ...this.#skipped(location?.chart, chartRef, fits), ambiguousWith };
  }

  #location({ manifest, url, chart: node, sourceRef }: Resource): ChartLocation | undefined {
    if (manifest.kind === "OCIRepository") return locate(literal(url));
    if (sourceRef?.kind !== "HelmRepository") return undefined;
    const chart = literal(node);
    if (!chart) return { chart, origin: undefined, skipReason: "its chart's name is computed" };
    const fits = this.#repositories.find(sourceRef, manifest.file);
    const [repository, rival] = fits;
    return repository && !rival
      ? locate(literal(repository.url), chart)
      : this.#skipped(lastPart(chart), sourceRef, fits);
  }

  /** A Kustomize patch leaves out what its base, the resource of the same name, already says. */
  #patched(patch: Resource): ChartLocation | undefined {
    const { manifest, chart, sourceRef, pin } = patch;
    if (!pin.version && !pin.digest && !patch.values) return undefined;
    const fits = this.#bases.find(manifest, manifest.file);
    const [base, rival] = fits;
    if (base && !rival) {
      return this.#location({
        ...base,
        chart: chart ?? base.chart,
        sourceRef: sourceRef ?? base.sourceRef,
      });
    }
    if (!pin.version && !pin.digest) return undefined;
    const name = literal(chart) ?? (base && this.#location(base)?.chart);
    return this.#skipped(name && lastPart(name), manifest, fits);
  }

  #skipped(chart: string | undefined, ref: ObjectRef, fits: readonly Resource[]): ChartLocation {
    const broken =
      fits.length === 0 && this.unreadable.find(({ text }) => text?.includes(ref.name));
    const cause = broken ? `, unless ${broken.file} does, which cannot be read` : "";
    return { chart, origin: undefined, skipReason: whyUnresolved(ref, fits) + cause };
  }
}

/** Whether a resource says where its chart comes from, which a patch need not. */
function isWhole({ url, chart, sourceRef }: Resource): boolean {
  return url !== undefined || (chart !== undefined && sourceRef !== undefined);
}
