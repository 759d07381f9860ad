import { createHash } from "node:crypto";
import type { UpstreamConfig } from "../config/upstream.ts";
import { groupBy } from "../model/group-by.ts";
import { isOnForge, type Origin, originId } from "../model/origin.ts";

/** Text as a name that a config, a branch and a command can all hold. */
export function asName(text: string, limit = 40): string {
  const words = text
    .toLowerCase()
    .slice(0, limit)
    .match(/[a-z0-9]+/g);
  return words?.join("-") ?? "upstream";
}

/**
 * A name for each origin, by its id. Where two want one name neither gets it, so that it never
 * passes from one to the other.
 */
export function uniqueNames(
  wanted: readonly Named[],
  taken: Iterable<string>,
): Map<string, string> {
  const names = new Map<string, string>();
  const used = new Set(taken);
  let left = wanted;
  for (const spell of [
    ({ name }: Named) => asName(name),
    withOwner,
    withKind,
    withHost,
    withDigest,
  ]) {
    const byName = groupBy(left, spell);
    left = [];
    for (const [name, all] of byName) {
      const [only, another] = all;
      if (only && !another && !used.has(name)) names.set(originId(only.origin), name);
      else left = [...left, ...all];
      used.add(name);
    }
  }
  return names;
}

interface Named {
  name: string;
  origin: Origin;
  /** Whether it is held as a chart, which a registry's address does not tell. */
  isChart?: boolean;
}

/** An owner that is called as its project is tells nothing. */
function withOwner(named: Named): string {
  const { name, origin, isChart } = named;
  const owner = asName(origin.repository.split("/").at(-2) ?? "");
  const isTelling = origin.kind !== "helm" && !isChart && owner !== asName(name);
  return isTelling ? `${owner}-${asName(name)}` : withKind(named);
}

function withKind({ name, origin, isChart }: Named): string {
  const kind = {
    github: "github",
    gitea: "gitea",
    helm: "chart",
    oci: isChart ? "chart" : "image",
  }[origin.kind];
  return `${asName(name)}-${kind}`;
}

/** `ghcr` for ghcr.io, and `acme` for charts.acme.org or acme.github.io. */
function withHost(named: Named): string {
  const { name, origin, isChart } = named;
  if (isOnForge(origin)) return withKind(named);
  const [host = ""] = origin.repository.replace(/^https?:\/\//, "").split("/", 1);
  const word = host.replace(/(\.github)?\.[a-z]+(:\d+)?$/, "").replace(/.*\.(?=[a-z])/, "");
  return `${isChart || origin.kind === "helm" ? withKind(named) : asName(name)}-${asName(word)}`;
}

function withDigest(named: Named): string {
  return `${withOwner(named)}-${originDigest(named.origin)}`;
}

/** A few characters that tell origins of one name apart. */
export function originDigest(origin: Origin): string {
  return createHash("sha256").update(originId(origin)).digest("hex").slice(0, 6);
}

/** A free name for one more part of an upstream, such as `owl-17`. It is added to `taken`. */
export function partName(
  name: string,
  { scope, series }: Pick<UpstreamConfig, "scope" | "series">,
  taken: Set<string>,
): string {
  const stem = [name, scope, series && asName(series.split(" ", 1).join())]
    .filter((word) => word)
    .join("-");
  let own = stem;
  for (let count = 2; taken.has(own); count += 1) own = `${stem}-${count}`;
  taken.add(own);
  return own;
}
