import { posix } from "node:path";
import { Refusal } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { isOnForge } from "../../model/origin.ts";
import type { Release } from "../../model/release.ts";
import { insidePath } from "../../model/tree.ts";
import { bareVersion } from "../../model/version.ts";
import { asGlob } from "../../text/glob.ts";
import { unescapeBraces } from "../../text/go-template.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { isYamlPath } from "../image/references.ts";
import type { CrdCopy } from "./copies.ts";
import { type Crd, releasedCrds, type Where } from "./release.ts";

/** A file of a GitHub repository at a tag, or an asset of its release, as a URL names it. */
export interface SourceUrl extends Where {
  repository: string;
  tag: string;
}

const URLS = [
  /raw\.githubusercontent\.com\/(?<repository>[\w-]+\/[\w.-]+)\/(?:refs\/tags\/)?(?<tag>[^/\s]+)\/(?<file>\S+\.ya?ml)/g,
  /github\.com\/(?<repository>[\w-]+\/[\w.-]+)\/(?:(?:blob|raw)\/(?<tag>[^/\s]+)\/(?<file>\S+\.ya?ml))/g,
  /github\.com\/(?<repository>[\w-]+\/[\w.-]+)\/releases\/download\/(?<tag>[^/\s]+)\/(?<asset>\S+\.ya?ml)/g,
];
const NOT_A_SOURCE =
  /(^|\/)(vendor|third_party|node_modules|testdata|tests?|e2e|fixtures|patches|samples|templates)\//;
const BUNDLE = /crd|install|bundle|components|operator|manifests?\.|deploy/i;
/** Each is downloaded to be compared. */
const MAX_CANDIDATES = 12;
/** Local changes are a few labels and conditions for each CRD, not a share of its schema. */
const TOLERATED = { linesEach: 40, share: 0.05 };

/** The URLs in a text's comments. */
export function sourceUrls(text: string): SourceUrl[] {
  const comments = text.match(/(#|\/\*).*/g)?.join("\n") ?? "";
  return URLS.flatMap((form) => [...comments.matchAll(form)]).map(({ groups = {} }) => {
    const { repository = "", tag = "", file, asset } = groups;
    return { repository, tag, file, asset };
  });
}

/**
 * Where a release holds the CRDs that these are copies of. Upstreams keep theirs several times,
 * so names do not tell; the place whose text is nearest does.
 */
export async function traceCopies(
  upstream: Upstream,
  held: Release,
  copies: readonly CrdCopy[],
): Promise<Where | undefined> {
  if (!isOnForge(upstream.origin)) return undefined;
  for (const candidates of [namedPlaces, likelyFolders, likelyBundles, likelyAssets]) {
    const fits: { where: Where; missing: number; distance: number }[] = [];
    for (const where of (await candidates(upstream, held, copies)).slice(0, MAX_CANDIDATES)) {
      const crds = await releasedCrds(upstream, held, where).catch(unlessUnfit);
      const distances = copies.map((copy) => distanceTo(copy, crds?.get(copy.name)));
      const near = distances.filter((distance) => distance !== undefined);
      // A CRD of that name with other text is from elsewhere, and must not be merged with.
      const isOther = copies.some(({ name }, at) => crds?.has(name) && distances[at] === undefined);
      if (near.length > 0 && !isOther)
        fits.push({
          where,
          missing: copies.length - near.length,
          distance: near.reduce((a, b) => a + b),
        });
    }
    const [best] = fits.sort((a, b) => a.missing - b.missing || a.distance - b.distance);
    if (best) return best.where;
  }
  return undefined;
}

/** A failed look-up says nothing about a place, and so must not rule it out. */
function unlessUnfit(error: unknown): undefined {
  if (error instanceof Refusal && error.rule !== "lookup-failed") return undefined;
  throw error;
}

/** How many lines only one of the two has, unless that is too many for a copy. */
function distanceTo({ body }: CrdCopy, crd: Crd | undefined): number | undefined {
  if (!crd) return undefined;
  const counts = new Map<string, number>();
  const count = (text: string, by: number): void => {
    for (const line of text.split("\n").map((own) => own.trim()))
      counts.set(line, (counts.get(line) ?? 0) + by);
  };
  count(unescapeBraces(body), 1);
  count(crd.body, -1);
  const distance = [...counts.values()].reduce((sum, left) => sum + Math.abs(left), 0);
  const lines = crd.body.split("\n").length;
  return distance <= Math.min(TOLERATED.linesEach + TOLERATED.share * lines, lines)
    ? distance
    : undefined;
}

type Candidates = (
  upstream: Upstream,
  held: Release,
  copies: readonly CrdCopy[],
) => Promise<Where[]>;

const namedPlaces: Candidates = async ({ origin }, held, copies) => {
  const urls = copies
    .flatMap(({ file }) => sourceUrls(file.text.slice(0, 2000)))
    .filter(({ repository }) => repository.toLowerCase() === origin.repository.toLowerCase());
  const files = [...new Set(urls.flatMap(({ file }) => insidePath(file ?? "/") ?? []))];
  const assets = [...new Set(urls.flatMap(({ asset }) => asset ?? []))];
  return [
    ...siblings(files),
    ...files.map((file) => ({ file })),
    ...assets.map((name) => asAsset(name, held)),
  ];
};

const likelyFolders: Candidates = async (upstream, held, copies) => {
  // A file is named after its CRD's kind or plural, which begin alike.
  const stems = copies.map(({ name }) => (name.split(".")[0] ?? "").replace(/(ie|e)?s$/, ""));
  const isNamed = (path: string): boolean => {
    const name = posix.basename(path).toLowerCase().replace(/[-_]/g, "");
    return (
      stems.some((stem) => name.includes(stem)) &&
      /crd|bases|[\w-]+\.[\w-]+[._]\w+\.ya?ml$/i.test(path)
    );
  };
  return siblings((await sourcePaths(upstream, held)).filter(isNamed));
};

const likelyBundles: Candidates = async (upstream, held) =>
  (await sourcePaths(upstream, held))
    .filter((path) => BUNDLE.test(posix.basename(path)))
    .sort((a, b) => Number(/crd/i.test(b)) - Number(/crd/i.test(a)) || a.length - b.length)
    .map((file) => ({ file: asGlob(file) }));

const likelyAssets: Candidates = async ({ source }, held) =>
  (await source.assetNames(held.tag))
    .filter(isYamlPath)
    .sort()
    .map((name) => asAsset(name, held));

async function sourcePaths({ source }: Upstream, { tag }: Release): Promise<string[]> {
  const paths = (await source.paths(tag).catch(unlessUnfit)) ?? [];
  return paths.filter((path) => isYamlPath(path) && !NOT_A_SOURCE.test(path)).sort();
}

/** Whole folders, so that a CRD which a release adds is seen. The fullest come first. */
function siblings(files: readonly string[]): Where[] {
  return [...groupBy(files, posix.dirname)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([folder]) => ({ file: posix.join(asGlob(folder), "*.{yaml,yml}") }));
}

function asAsset(name: string, { tag, version }: Release): Where {
  return { asset: name.replace(tag, "{{tag}}").replace(bareVersion(version), "{{version}}") };
}
