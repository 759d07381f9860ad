import { createHash } from "node:crypto";
import type { UpstreamConfig } from "../config/upstream.ts";
import { groupBy } from "../model/group-by.ts";
import { type Origin, originId } from "../model/origin.ts";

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
  for (const spell of [({ name }: Named) => asName(name), withOwner, withKind, withDigest]) {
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
}

function withOwner({ name, origin }: Named): string {
  if (origin.kind === "helm") return `${asName(name)}-chart`;
  return `${asName(origin.repository.split("/").at(-2) ?? "")}-${asName(name)}`;
}

function withKind({ name, origin }: Named): string {
  return `${asName(name)}-${origin.kind}`;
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
