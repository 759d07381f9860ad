import { type ClusterctlEntry, clusterctlPins } from "../charts/clusterctl.ts";
import { type Origin, originId } from "../model/origin.ts";
import type { FileTree } from "../model/tree.ts";
import { highest, parseVersion, type Version } from "../model/version.ts";
import { heldVersions } from "../targets/references.ts";
import type { Discovery, HeldProvider } from "../targets/target.ts";
import { decode } from "../text/lines.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import { Upstream } from "../upstreams/upstream.ts";
import { linkedRepositories } from "./app-repository.ts";
import { chartAround, listedCharts } from "./charts.ts";
import { whyLeftAlone } from "./left-alone.ts";
import { listProviders } from "./provider-inventory.ts";
import type { Resolution, Written } from "./resolution.ts";

const TURTLES: Origin = { kind: "github", repository: "rancher/turtles" };
const TURTLES_CHART = "rancher-turtles";
/** Where Turtles pins its providers: from v0.24, from v0.12, and before. */
const PIN_FILES = [
  "internal/controllers/clusterctl/config-prime.yaml",
  "internal/controllers/clusterctl/config.yaml",
  "charts/rancher-turtles/templates/clusterctl-config.yaml",
];

export function isTurtles(origin: Origin | undefined): boolean {
  return !!origin && originId(origin) === originId(TURTLES);
}

/** A chart of provider ConfigMaps that links to Turtles has, as its appVersion, the Turtles they are for. */
export async function discoverAirGapCharts(tree: FileTree): Promise<Discovery[]> {
  const charts = await listedCharts(tree);
  const found: Discovery[] = [];
  for (const chart of new Set(
    (await listProviders(tree)).map(({ file }) => chartAround(file, charts)),
  )) {
    if (
      !chart ||
      chart.isCopy ||
      chart.name === TURTLES_CHART ||
      (await whyLeftAlone(tree, chart.file))
    )
      continue;
    const isLinked = linkedRepositories(chart).some((repository) =>
      isTurtles({ kind: "github", repository }),
    );
    const line = chart.root.get("appVersion")?.line;
    if (!isLinked || !line || !parseVersion(chart.appVersion ?? "")) continue;
    const update = { appVersion: chart.folder };
    found.push({
      name: "turtles",
      origin: TURTLES,
      update,
      file: chart.file,
      line,
      held: chart.appVersion,
    });
  }
  return found;
}

/** The version of Turtles that the repository holds, in what was found or is written. */
export function heldTurtles(
  found: readonly Discovery[],
  { config, references }: Written,
): Version | undefined {
  const written = [...config.upstreams].flatMap(([name, { origin }]) =>
    isTurtles(origin) ? heldVersions(references.get(name) ?? []) : [],
  );
  const seen = found.filter((one) => isTurtles(one.origin) && !one.ignoreReason);
  return highest([...written, ...seen.flatMap(({ held = "" }) => parseVersion(held) ?? [])]);
}

/** What that release of Turtles pins. One that is not listed is taken to be like the newest. */
export async function turtlesPins(
  client: UpstreamClient,
  held: Version,
): Promise<ClusterctlEntry[]> {
  if (client.lacks?.("turtles", TURTLES)) return [];
  const turtles = new Upstream("turtles", TURTLES, undefined, client);
  const release = (await turtles.findHeld(held)) ?? (await turtles.releases()).at(-1);
  for (const path of PIN_FILES) {
    const bytes = release && (await turtles.source.file(release.tag, path));
    if (bytes) return clusterctlPins(path, decode(bytes, path));
  }
  return [];
}

/** Puts each discovered provider that Turtles pins under it. `pinned` is by the upstream's name. */
export function pinToTurtles(
  { upstreams, seen }: Resolution,
  pinned: ReadonlyMap<string, HeldProvider>,
): void {
  const [turtles] = [...upstreams].find(([, { origin }]) => isTurtles(origin)) ?? [];
  for (const [name, { pinnedAs, ahead }] of pinned) {
    const entry = upstreams.get(name);
    if (!entry || !pinnedAs) continue;
    if (turtles) {
      upstreams.set(name, {
        ...entry,
        ahead,
        pinnedBy: { upstream: turtles, file: PIN_FILES, provider: [...pinnedAs] },
      });
    } else if (!ahead) {
      upstreams.delete(name);
      for (const one of seen.filter(({ upstream }) => upstream === name)) {
        one.upstream = undefined;
        one.skipReason =
          "Turtles decides its version, and is not followed; follow Turtles, or write an upstream";
      }
    }
  }
}
