import { lastPart } from "../../model/image.ts";
import { originId } from "../../model/origin.ts";
import { perTree } from "../../model/tree.ts";
import { type FluxResource, fluxResourceOf } from "./flux-fields.ts";
import { ObjectLookup, type ObjectRef, whyUnresolved } from "./flux-lookup.ts";
import { locateRepository } from "./git-ref.ts";
import { literal } from "./manifests.ts";
import type { Unreadable } from "./scan.ts";
import { scanManifests } from "./scan-manifests.ts";
import { type ChartLocation, type ChartUse, ChartUses, locate, pinKey, placeOf } from "./use.ts";

const FLUX = {
  group: /\b(helm|source)\.toolkit\.fluxcd\.io\//,
  kinds: ["HelmRelease", "HelmChart", "HelmRepository", "OCIRepository", "GitRepository"],
};

/** Every HelmRelease, HelmChart, OCIRepository and GitRepository, but for charts from git or a bucket. */
export const fluxUses = perTree(async (tree) => {
  const { items, unreadable } = await scanManifests(tree, FLUX, (found) => [fluxResourceOf(found)]);
  const links = new Links(items, unreadable);
  return new ChartUses(
    items.flatMap((resource) => links.useOf(resource) ?? []),
    unreadable,
  );
});

/** Follows the references from resource to resource. */
class Links {
  readonly #repositories: ObjectLookup<FluxResource>;
  readonly #charts: ObjectLookup<FluxResource>;
  readonly #bases: ObjectLookup<FluxResource>;

  constructor(
    resources: readonly FluxResource[],
    private readonly unreadable: readonly Unreadable[],
  ) {
    const ofKind = (...kinds: string[]): FluxResource[] =>
      resources.filter(({ manifest }) => kinds.includes(manifest.kind) && !manifest.isInlinePatch);
    const meaning = (location: ChartLocation | undefined): string | undefined =>
      location?.origin ? originId(location.origin) : location?.gitUrl;
    this.#repositories = new ObjectLookup(ofKind("HelmRepository").filter(isWhole), ({ url }) =>
      meaning(locate(literal(url), "chart")),
    );
    this.#charts = new ObjectLookup(
      ofKind("HelmChart", "OCIRepository").filter(isWhole),
      (resource) => resource,
    );
    this.#bases = new ObjectLookup(
      ofKind("HelmRelease", "HelmChart", "OCIRepository", "GitRepository").filter(isWhole),
      (resource) => meaning(this.#location(resource)),
    );
  }

  useOf(resource: FluxResource): ChartUse | undefined {
    const { manifest, chartRef, pin, values } = resource;
    if (manifest.kind === "HelmRepository") return undefined;
    const holdsNothing =
      !pinKey(pin) && (manifest.isInlinePatch || manifest.kind === "GitRepository");
    if (holdsNothing) return undefined;
    const own = { ...placeOf(manifest), pin, values };
    if (!chartRef) {
      const location = isWhole(resource) ? this.#location(resource) : this.#patched(resource);
      return location && { ...own, ...location, isPatch: !isWhole(resource) };
    }
    if (!FLUX.kinds.includes(chartRef.kind)) return undefined;
    const fits = this.#charts.find(chartRef, manifest.file);
    const [chart, another] = fits;
    const location = chart && this.#location(chart);
    if (chart && !another) return location && { ...own, ...location, pin: chart.pin };
    const ambiguousWith = fits.map((fit) => fit.manifest.file);
    return { ...own, ...this.#skipped(location?.chart, chartRef, fits), ambiguousWith };
  }

  #location({ manifest, url, chart: node, sourceRef }: FluxResource): ChartLocation | undefined {
    if (manifest.kind === "OCIRepository") return locate(literal(url));
    if (manifest.kind === "GitRepository") return locateRepository(literal(url));
    if (sourceRef?.kind !== "HelmRepository") return undefined;
    const chart = literal(node);
    if (!chart) return { chart, origin: undefined, skipReason: "its chart's name is computed" };
    const fits = this.#repositories.find(sourceRef, manifest.file);
    const [repository, another] = fits;
    return repository && !another
      ? locate(literal(repository.url), chart)
      : this.#skipped(lastPart(chart), sourceRef, fits);
  }

  /** A Kustomize patch leaves out what its base, the resource of the same name, already says. */
  #patched(patch: FluxResource): (ChartLocation & Partial<Pick<ChartUse, "values">>) | undefined {
    const { manifest, chart, sourceRef, pin } = patch;
    if (!pin.version && !pin.digest && patch.values.length === 0) return undefined;
    const fits = this.#bases.find(manifest, manifest.file);
    const [base, another] = fits;
    if (base && !another) {
      const location = this.#location({
        ...base,
        chart: chart ?? base.chart,
        sourceRef: sourceRef ?? base.sourceRef,
      });
      return location && { ...location, values: [...base.values, ...patch.values] };
    }
    if (!pin.version && !pin.digest) return undefined;
    const name = literal(chart) ?? (base && this.#location(base)?.chart);
    return this.#skipped(name && lastPart(name), manifest, fits);
  }

  #skipped(
    chart: string | undefined,
    ref: ObjectRef,
    fits: readonly FluxResource[],
  ): ChartLocation {
    const broken =
      fits.length === 0 && this.unreadable.find(({ text }) => text?.includes(ref.name));
    const cause = broken ? `, unless ${broken.file} does, which cannot be read` : "";
    return { chart, origin: undefined, skipReason: whyUnresolved(ref, fits) + cause };
  }
}

/** Whether a resource says where its chart comes from, which a patch need not. */
function isWhole({ url, chart, sourceRef }: FluxResource): boolean {
  return url !== undefined || (chart !== undefined && sourceRef !== undefined);
}
