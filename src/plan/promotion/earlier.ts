import type { After } from "../../config/policy.ts";
import { aftersOf } from "../../config/upstream.ts";
import { lineOfReleases } from "../../discover/peers.ts";
import { majorOf, seriesOf } from "../../discover/series.ts";
import { findingOf, ifReadable } from "../../model/finding.ts";
import type { FileTree } from "../../model/tree.ts";
import type { Reference } from "../../targets/target.ts";
import { pathMatcher } from "../../text/glob.ts";
import type { FollowedUpstream } from "../followed.ts";
import { type Holding, holdingsOf } from "./holdings.ts";

/** What the paths of `after` hold of an upstream's origin, in any tree. */
export async function heldEarlier(
  followed: FollowedUpstream,
  after: After,
  tree: FileTree,
): Promise<Holding[]> {
  const { config, upstream, packages } = followed;
  const isEarlier = pathMatcher(after.paths);
  const there = (config.peers ?? []).filter(({ files }) => files.some(isEarlier));
  const written = there.filter(({ isWritten }) => isWritten);
  const references: Reference[] = [];
  for (const { targets, files: all, isWritten } of written.length > 0 ? written : there) {
    const files = isWritten ? undefined : [...new Set(all.filter(isEarlier))];
    for (const target of targets) {
      try {
        const context = { tree, upstream, files };
        const found = await packages.references(targets, context, (one) => one === target);
        references.push(...found.filter(({ file }) => files?.includes(file) ?? isEarlier(file)));
      } catch (error) {
        // Today's target may name what an older commit did not have.
        const { rule, file } = findingOf(error);
        const isElsewhere = file !== undefined && !isEarlier(file) && rule === "file-invalid";
        if (rule !== "target-unmatched" && !isElsewhere) throw error;
      }
    }
  }
  return ofOwnSeries(followed, await holdingsOf(readable(followed, tree), references, upstream));
}

/** What the references that an upstream moves hold. */
export async function heldNow(followed: FollowedUpstream): Promise<Holding[]> {
  const references = (await followed.references()).filter(({ managedBy }) => !managedBy);
  return holdingsOf(readable(followed, followed.tree), references, followed.upstream);
}

/** With the files that a package's patches make. */
function readable({ packages }: FollowedUpstream, tree: FileTree): FileTree {
  return packages.folders.length > 0 ? packages.patched(tree) : tree;
}

/** Where both environments keep several series, as of PostgreSQL 16 and 17, each follows its own. */
async function ofOwnSeries(followed: FollowedUpstream, holdings: Holding[]): Promise<Holding[]> {
  const { partOf, scope, origin, isDiscovered } = followed.config;
  const siblings = [...followed.all()].filter(
    ({ config }) => isDiscovered && config.partOf === partOf && config.scope === scope,
  );
  if (siblings.length < 2) return holdings;
  const series = origin.kind === "oci" ? seriesOf : majorOf;
  const among = async (some: FollowedUpstream[]): Promise<Holding[]> => {
    const held = await Promise.all(some.map((one) => ifReadable(() => one.held())));
    const names = held.flatMap((versions) => versions?.map(series) ?? []);
    return holdings.filter(({ version }) => names.includes(series(version)));
  };
  const [own, taken] = [await among([followed]), await among(siblings)];
  const free = holdings.filter((one) => !taken.includes(one));
  return [own, free].find(({ length }) => length > 0) ?? holdings;
}

export async function filesOf({ references }: FollowedUpstream): Promise<string[]> {
  const found = (await ifReadable(references)) ?? [];
  const held = found.filter(({ isAdvisory, digest }) => !isAdvisory || digest === "held");
  return [...new Set(held.map(({ file }) => file))];
}

/** The upstreams of the same origin that have a reference in the paths of `after`. */
export async function upstreamsIn(
  followed: FollowedUpstream,
  { paths }: After,
): Promise<FollowedUpstream[]> {
  const [line, isEarlier] = [lineOfReleases(followed.config), pathMatcher(paths)];
  const found: FollowedUpstream[] = [];
  for (const other of followed.all())
    if (lineOfReleases(other.config) === line && (await filesOf(other)).some(isEarlier))
      found.push(other);
  return found;
}

/** The `after` of each step from an upstream back to itself, if there is such a way. */
export async function circleFrom(
  start: FollowedUpstream,
  first: After,
): Promise<After[] | undefined> {
  const seen = new Set<FollowedUpstream>();
  const ways = [{ from: start, after: first, steps: [first] }];
  for (const { from, after, steps } of ways) {
    for (const next of await upstreamsIn(from, after)) {
      if (next === start) return steps;
      if (seen.has(next)) continue;
      seen.add(next);
      for (const own of aftersOf(next.config))
        ways.push({ from: next, after: own, steps: [...steps, own] });
    }
  }
  return undefined;
}
