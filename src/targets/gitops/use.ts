import { lastPart } from "../../model/image.ts";
import { chartOrigin, type Origin, originId } from "../../model/origin.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { Manifest, Unreadable } from "./manifests.ts";

/** A chart as a Flux or Argo CD resource asks for it. An Application has one per source. */
export interface ChartUse {
  kind: string;
  name: string;
  file: string;
  line: number;
  /** The last part of the chart's name. */
  chart: string | undefined;
  origin: Origin | undefined;
  /** Why there is no origin. */
  skipReason?: string;
  /** Where a `chartRef` is ambiguous, the files of objects that it could mean. */
  ambiguousWith?: readonly string[];
  /** It changes another resource, and so need hold no version. */
  isPatch?: boolean;
  pin: Pin;
  values: InlineValues;
}

/** What selects the chart's version. It may stand in another file than the resource. */
export interface Pin {
  /** A version or a range; in a registry's `tag`, any tag. */
  version?: YamlNode;
  /** Whether `version` is spelled as a registry's tag, with `_` for `+`. */
  isTag?: boolean;
  digest?: YamlNode;
  /** Flux's `semverFilter`. */
  filter?: YamlNode;
}

export interface InlineValues {
  /** Flux's `spec.values`, or Argo CD's `helm.valuesObject`. */
  map?: YamlNode;
  /** Argo CD's `helm.values`: YAML in a string. */
  text?: YamlNode;
  /** Argo CD's `helm.parameters`: a list of names and values. */
  parameters?: YamlNode;
}

export type ChartLocation = Pick<ChartUse, "chart" | "origin" | "skipReason">;

/** A repository's uses of charts, which each upstream looks up without going through them all. */
export class ChartUses {
  readonly #byOrigin = new Map<string, ChartUse[]>();
  readonly #skipped = new Map<string, ChartUse[]>();
  /** For each pin, one use per chart that it pins. */
  readonly #byPin = new Map<string, Map<string, ChartUse>>();

  constructor(
    readonly all: readonly ChartUse[],
    readonly unreadable: readonly Unreadable[],
  ) {
    for (const use of all) {
      const index = use.origin ? this.#byOrigin : this.#skipped;
      const key = use.origin ? originId(use.origin) : (use.chart ?? "");
      if (!index.get(key)?.push(use)) index.set(key, [use]);
      const pin = pinKey(use.pin);
      if (pin) this.#byPin.set(pin, (this.#byPin.get(pin) ?? new Map()).set(key, use));
    }
  }

  of(origin: Origin): readonly ChartUse[] {
    return this.#byOrigin.get(originId(origin)) ?? [];
  }

  /** A use of another chart that takes its version from the same place, as through an alias. */
  sharing({ pin, origin }: ChartUse): ChartUse | undefined {
    for (const [key, use] of this.#byPin.get(pinKey(pin) ?? "") ?? []) {
      if (origin && key !== originId(origin)) return use;
    }
    return undefined;
  }

  /** The uses of a chart of that name whose own origin cannot be told. */
  perhapsOf(origin: Origin): readonly ChartUse[] {
    return this.#skipped.get(chartName(origin)) ?? [];
  }
}

/** The same for all resources that share a pin. */
export function pinKey({ version, digest }: Pin): string | undefined {
  const node = version ?? digest;
  return node && `${node.file.path} ${node.start} ${digest?.start}`;
}

export function placeOf(manifest: Manifest): Pick<ChartUse, "kind" | "name" | "file" | "line"> {
  const { kind, name, file, node } = manifest;
  return { kind, name, file, line: node.line };
}

export function chartName(origin: Origin): string {
  return lastPart(origin.kind === "helm" ? origin.chart : origin.repository);
}

/** Where a chart comes from. With no `chart`, the URL is a registry's and names the chart itself. */
export function locate(url: string | undefined, chart?: string): ChartLocation {
  const name = chart ?? url;
  // Argo CD writes a registry with no scheme.
  const origin = url ? chartOrigin(url.includes("://") ? url : `oci://${url}`, chart) : undefined;
  if (origin) return { chart: chartName(origin), origin };
  const skipReason = url
    ? "its repository's URL is neither an http(s) one nor a registry's"
    : "its repository's URL is missing or computed";
  return { chart: name && lastPart(name), origin, skipReason };
}
