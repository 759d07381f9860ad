import { originId } from "../../model/origin.ts";
import { perTree } from "../../model/tree.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { ObjectLookup, whyUnresolved } from "./flux-lookup.ts";
import { literal, type Manifest, throughValues } from "./manifests.ts";
import { scanManifests } from "./scan-manifests.ts";
import {
  type ChartLocation,
  type ChartUse,
  ChartUses,
  inlineValues,
  locate,
  locateHelmChart,
  placeOf,
  type ValuesLayer,
} from "./use.ts";

// Harvester makes a HelmChart of each Addon, from the same fields.
const K3S = {
  group: /\b(?:helm\.cattle|harvesterhci)\.io\//,
  kinds: ["HelmChart", "HelmChartConfig", "Addon"],
};

/** Every HelmChart of k3s or RKE2 that fetches its chart, with its HelmChartConfig's values. */
export const k3sUses = perTree(async (tree) => {
  const { items, unreadable } = await scanManifests(tree, K3S, (manifest) => [fieldsOf(manifest)]);
  const configs = new ObjectLookup(items, (item) => item);
  const bases = new ObjectLookup(
    items.filter(({ manifest, location }) => location && !manifest.isInlinePatch),
    ({ location }) => location?.origin && originId(location.origin),
  );
  const uses = items.flatMap((item): ChartUse[] => {
    const { manifest, version, isPatch } = item;
    if (manifest.kind === "HelmChartConfig") return [];
    const fits = isPatch && version ? bases.find(manifest, manifest.file) : [item];
    const [base, rival] = fits;
    const unresolved = {
      chart: undefined,
      origin: undefined,
      skipReason: whyUnresolved(manifest, fits),
    };
    const location = base && !rival ? base.location : unresolved;
    if (!location) return [];
    const [config] = configs.find({ ...manifest, kind: "HelmChartConfig" }, manifest.file);
    const values = [...new Set([base, item, config])].flatMap((giver) => giver?.values ?? []);
    return [
      {
        ...placeOf(manifest),
        ...location,
        pin: { version },
        values: [...values, ...item.settings],
      },
    ];
  });
  return new ChartUses(uses, unreadable);
});

interface HelmChartFields {
  manifest: Manifest;
  isPatch: boolean;
  location: ChartLocation | undefined;
  version: YamlNode | undefined;
  values: ValuesLayer[];
  settings: ValuesLayer[];
}

function fieldsOf(manifest: Manifest): HelmChartFields {
  const field = (key: string): YamlNode | undefined => throughValues(manifest.spec(key), manifest);
  const [chart, version] = [field("chart"), field("version")];
  // The cluster itself serves the charts that come with it.
  const isLocal = field("chartContent") || chart?.text?.includes("%{KUBERNETES_API}%");
  return {
    manifest,
    isPatch: !chart && !isLocal,
    location:
      chart && !isLocal
        ? (locateHelmChart(field("repo"), chart) ?? locate(undefined, literal(chart)))
        : undefined,
    version,
    values: [
      ...inlineValues(manifest.spec("valuesContent")),
      ...inlineValues(manifest.spec("values")),
    ],
    settings: (manifest.spec("set")?.values ?? []).map((setting) => ({ setting })),
  };
}
