import { type Package, unsupported } from "../../charts/package-file.ts";
import { COMMIT_ID, decodedUrl, tagComment } from "../../charts/package-url.ts";
import { fromRegistryTag, toRegistryTag } from "../../model/image.ts";
import { describeOrigin, isOnForge } from "../../model/origin.ts";
import type { Release } from "../../model/release.ts";
import { insidePath } from "../../model/tree.ts";
import { bareVersion, compareVersions, parseTag, type Version } from "../../model/version.ts";
import type { Edit } from "../../text/edits.ts";
import { shorten } from "../../text/lines.ts";
import { escapeRegExp } from "../../text/pattern.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import type { Upstream } from "../../upstreams/upstream.ts";

/** How a package.yaml names one release of its upstream. */
export interface PackagePin {
  /** `url` or `commit`. */
  node: YamlNode;
  /** A tag, or the id of a commit. */
  ref: string;
  /** Nothing for a commit that is no release's. */
  version: Version | undefined;
  /** Why such a commit cannot be followed, and what to do. */
  skipReason?: string;
  /** Where the chart is, unless the upstream is one of charts: an asset, or a folder of the source. */
  asset?: string;
  folder?: string;
  /** The same for another release, with what `node` is to hold. */
  at(release: Release): PackagePin & { text: string };
}

type Place = Pick<PackagePin, "ref" | "asset" | "folder">;

export async function readPackagePin(found: Package, upstream: Upstream): Promise<PackagePin> {
  const isGit = found.url.endsWith(".git");
  const key = isGit ? "commit" : "url";
  const node = found.root.get(key);
  if (!node?.text)
    throw unsupported(
      found,
      "url",
      "follows a branch, which names no release; give it a `commit`.",
    );
  if (isGit && COMMIT_ID.test(node.text)) return pinById(found, upstream, node, node.text);
  const pinOf = (text: string): PackagePin & { text: string } => {
    const place = isGit ? inRepository(found, upstream, text) : atUrl(found, upstream, text);
    const version = place && upstream.readVersion(place.ref);
    if (!place || !version) {
      const reason = `${found.url}${isGit ? ` at ${text}` : ""} is not a release of ${upstream.name} (${describeOrigin(upstream.origin)}) in a form that can be followed: a release's asset, a tag's source, or a chart in a Helm repository or a registry.`;
      throw unsupported(found, key, reason);
    }
    const at = (release: Release): PackagePin & { text: string } => {
      const tag = upstream.origin.kind === "oci" ? toRegistryTag(release.tag) : release.tag;
      const old = text.includes(place.ref) ? place.ref : toRegistryTag(place.ref);
      const moves = { [bareVersion(version)]: bareVersion(release.version), [old]: tag };
      return pinOf(moveVersions(text, moves));
    };
    return { ...place, node, version, text, at };
  };
  return pinOf(node.text);
}

/** A commit's id stands for the tag that points at it, and moves to the new tag's commit. */
async function pinById(
  found: Package,
  upstream: Upstream,
  node: YamlNode,
  id: string,
): Promise<PackagePin> {
  const place = inRepository(found, upstream, id);
  if (!place)
    throw unsupported(found, "url", `${found.url} is not the repository of ${upstream.name}.`);
  const commits = await upstream.source.commits();
  const [held] = [...commits]
    .flatMap(([tag, commit]) => {
      const version =
        commit === id && parseTag(tag, upstream.tagPattern, upstream.versioning.parse);
      return version ? { ref: tag, version } : [];
    })
    .sort((a, b) => compareVersions(b.version, a.version));
  const [unread] = [...commits].find(([, commit]) => commit === id) ?? [];
  const skipReason = held ? undefined : whyNoRelease(upstream, unread);
  const at = ({ tag, version }: Release): PackagePin & { text: string } => {
    const text = commits.get(tag);
    if (held && text) return { ...place, ref: tag, node, version, text, at };
    const reason = skipReason ?? `the commit of ${tag} is not known; move it by hand`;
    throw unsupported(found, "commit", `${reason}.`);
  };
  return { ...place, node, version: undefined, ...held, skipReason, at };
}

/** Nothing tells whether a release is ahead of a commit on a branch, so none may replace it. */
function whyNoRelease({ name }: Upstream, tag: string | undefined): string {
  const advice = tag
    ? `if its tag ${shorten(tag, 80)} names one, write that in a comment after it`
    : "no tag points at it, so hold a tag's commit, or move it by hand";
  return `its \`commit\` is an id at which ${name} has no release; ${advice}`;
}

/** The edits that make a chart of a package name a release, in the comment after a `commit` too. */
export function pinEdits(pin: PackagePin, release: Release): Edit[] {
  const comment = tagComment(pin.node);
  const moves = pin.version && {
    [bareVersion(pin.version)]: bareVersion(release.version),
    [pin.ref]: release.tag,
  };
  return [
    setScalar(pin.node, pin.at(release).text),
    ...(comment && moves ? [{ ...comment, text: moveVersions(comment.text, moves) }] : []),
  ];
}

/** Replaces whole versions in a URL's path, where they may be percent-encoded. */
export function moveVersions(url: string, moves: Record<string, string>): string {
  const pairs = Object.entries(moves);
  const all = new Map([
    ...pairs.map(([from, to]) => [encodeURIComponent(from), encodeURIComponent(to)] as const),
    ...pairs,
  ]);
  const olds = [...all.keys()].sort((a, b) => b.length - a.length).map(escapeRegExp);
  const whole = new RegExp(String.raw`^\w+://[^/]+|(?<!\d|\d\.)(${olds.join("|")})(?!\.?\d)`, "g");
  return url.replace(whole, (match, old) => all.get(old) ?? match);
}

function atUrl(found: Package, { origin }: Upstream, url: string): Place | undefined {
  const after = (start: string, rest: string): string[] =>
    new RegExp(`^${start}${rest}$`, "i").exec(decodedUrl(url))?.slice(1) ?? [];
  const repository = escapeRegExp(origin.repository);
  if (isOnForge(origin)) {
    const home = `https?://[^/]+/${repository}`;
    const [tag] = after(home, String.raw`/archive/(?:refs/tags/)?(.+)\.tar\.gz`);
    if (tag) return { ref: tag, folder: subdirectory(found) };
  }
  const archive = String.raw`\.(?:tgz|tar\.gz)`;
  const [ref, asset] = isOnForge(origin)
    ? after(`https?://[^/]+/${repository}`, `/releases/download/(.+)/([^/]+${archive})`)
    : origin.kind === "helm"
      ? after("https?://.+/", `${escapeRegExp(origin.chart)}-([^/]+)${archive}`)
      : after(`oci://${repository}`, ":([^@]+)").map(fromRegistryTag);
  return ref ? { ref, asset } : undefined;
}

function inRepository(found: Package, { origin }: Upstream, ref: string): Place | undefined {
  const isOwn = new RegExp(`[/:]${escapeRegExp(origin.repository)}\\.git$`, "i").test(found.url);
  return isOnForge(origin) && isOwn ? { ref, folder: subdirectory(found) } : undefined;
}

export function subdirectory(found: Package): string {
  const folder = insidePath(found.root.textAt("subdirectory") ?? ".");
  if (folder) return folder;
  throw unsupported(
    found,
    "subdirectory",
    "`subdirectory` must stay inside the upstream's source.",
  );
}
