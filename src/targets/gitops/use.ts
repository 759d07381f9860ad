import { lastPart } from "../../model/image.ts";
import { chartOrigin, type Origin, originId } from "../../model/origin.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { ObjectRef } from "./flux-lookup.ts";
import { isComputed, literal, type Manifest } from "./manifests.ts";
import { besideFile, type Unreadable } from "./scan.ts";

/** A chart or git repository as a resource asks for it. An Application has one per source. */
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
  /** A git repository that is not on github.com. It may hold a login, so it is never shown. */
  gitUrl?: string;
  /** Where a `chartRef` is ambiguous, the files of objects that it could mean. */
  ambiguousWith?: readonly string[];
  /** It changes another resource, and so need hold no version. */
  isPatch?: boolean;
  pin: Pin;
  /** Later ones override earlier ones. */
  values: readonly ValuesLayer[];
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
  /** Where `version` is a git ref, or a URL with one in it. */
  git?: GitRef;
}

/** One of the places that give a chart its values. */
export type ValuesLayer =
  | { map: YamlNode }
  /** YAML in a string. */
  | { text: YamlNode }
  /** A path in the repository. */
  | { file: string }
  /** An item with a `name` and a `value`, as `--set` takes them. */
  | { parameter: YamlNode }
  /** A value whose key is such a name. */
  | { setting: YamlNode }
  | { configMap: ObjectRef; key: string; targetPath: string | undefined };

export type ChartLocation = Pick<ChartUse, "chart" | "origin" | "skipReason" | "gitUrl">;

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

  /** With the origins that the files alone cannot tell. */
  traced(originAt: (gitUrl: string) => Origin | undefined): ChartUses {
    const all = this.all.map((use) => {
      const origin = use.gitUrl && originAt(use.gitUrl);
      return origin ? { ...use, chart: chartName(origin), origin, skipReason: undefined } : use;
    });
    return new ChartUses(all, this.unreadable);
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
  const { kind, name, file, line } = manifest;
  return { kind, name, file, line };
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

/** The layer of a field that holds values, as a map or as YAML in a string. */
export function inlineValues(node: YamlNode | undefined): ValuesLayer[] {
  if (node?.isMap) return [{ map: node }];
  return node?.text ? [{ text: node }] : [];
}

/** The layer of a field that names a file of values, from the folder of `from`. */
export function valuesFile(node: YamlNode | undefined, from = node?.file.path): ValuesLayer[] {
  const file = from === undefined ? undefined : besideFile(from, literal(node));
  return file ? [{ file }] : [];
}

/** A chart as Helm's command line takes it. One that is a path in the repository has no location. */
export function locateHelmChart(
  repository: YamlNode | undefined,
  chart: YamlNode | undefined,
): ChartLocation | undefined {
  const [url, name] = [literal(repository), literal(chart)];
  const skip = (skipReason: string): ChartLocation => ({
    chart: undefined,
    origin: undefined,
    skipReason,
  });
  if (name?.startsWith("oci://")) return locate(name);
  if (name && /^https?:\/\//.test(name)) return skip("its chart is the URL of an archive");
  if (chart && isComputed(chart)) return skip("its chart's name is computed");
  if (!repository || repository.text === "") return undefined;
  return name || url?.startsWith("oci://") ? locate(url, name) : skip("it names no chart");
}

/** A ref of a git repository, within the text of a scalar. */
export interface GitRef {
  name: string;
  /** What the field says that it is. In a URL it could be either. */
  type?: "tag" | "branch" | "range";
  /** The text around it, where the scalar is a URL. */
  before?: string;
  after?: string;
  /** What `after` names: a release's asset, or a file of the source. */
  fetches?: "asset" | "file";
}
