import { fromRegistryTag } from "../model/image.ts";
import { chartOrigin, type Origin } from "../model/origin.ts";
import { readTag } from "../model/read-tag.ts";
import type { Edit } from "../text/edits.ts";
import { lineEnd, shorten } from "../text/lines.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { type Package, unsupported } from "./package-file.ts";

/** What a package's `url` and `commit` say of its upstream, with no look-up. */
export interface PackageAddress {
  /** Where it may release, the likeliest first. Only a Helm repository leaves any doubt. */
  origins: [Origin, ...Origin[]];
  /** The tag that is held. For a commit's id, the one that a comment names, if any. */
  held: string | undefined;
  /** The `tag` pattern that reads it. */
  tag?: string;
  /** `url` or `commit`. */
  node: YamlNode;
}

export const COMMIT_ID = /^[0-9a-f]{40}$/;
const GITHUB = /^https?:\/\/(?:www\.)?github\.com\/([\w.-]+\/[\w.-]+?)(\.git$|\/.*)/i;
const RELEASE = /^\/releases\/download\/(.+)\/[^/]+\.(?:tgz|tar\.gz)$/;
const SOURCE = /^\/archive\/(?:refs\/tags\/)?(?!refs\/)(.+)\.tar\.gz$/;
const ARCHIVE = /^(https?:\/\/.+)\/([^/]+?)-(v?\d+\.\d+[^/]*)\.(?:tgz|tar\.gz)$/;

/** Refuses a form that names no release. It is not for `local` or `packages/…`. */
export function packageAddress(found: Package): PackageAddress {
  const url = decodedUrl(found.url);
  const node = found.root.get(url.endsWith(".git") ? "commit" : "url");
  if (!node?.text)
    throw unsupported(
      found,
      "url",
      "follows a branch, which names no release; give it a `commit`.",
    );
  const address = onGitHub(url, node) ?? inRegistry(url) ?? inHelmRepository(url);
  if (address) return { ...address, node };
  const reason = `the url ${shorten(found.url, 200)} is of no form that can be followed; use a GitHub release's asset, a tag's source, a chart's archive in a Helm repository, or oci://REPOSITORY:VERSION.`;
  throw unsupported(found, "url", reason);
}

type Address = Omit<PackageAddress, "node"> | undefined;

function onGitHub(url: string, node: YamlNode): Address {
  const [, repository, rest = ""] = GITHUB.exec(url) ?? [];
  if (!repository) return undefined;
  const isGit = rest === ".git";
  const commit = COMMIT_ID.test(node.text ?? "") ? tagComment(node)?.text : node.text;
  const held = isGit ? commit : (RELEASE.exec(rest) ?? SOURCE.exec(rest))?.[1];
  if (!held && !isGit) return undefined;
  return { origins: [{ kind: "github", repository }], held, tag: readTag(held ?? "").pattern };
}

function inRegistry(url: string): Address {
  const [, repository = "", tag] = /^(oci:\/\/[^@]+):([\w.+-]+)$/.exec(url) ?? [];
  const origin = tag && chartOrigin(repository);
  return origin ? { origins: [origin], held: fromRegistryTag(tag) } : undefined;
}

/** The index is in the archive's folder or above it; above, most likely, if that is the chart's own. */
function inHelmRepository(url: string): Address {
  const [, folder = "", chart = "", held] = ARCHIVE.exec(url) ?? [];
  const parts = folder.split("/");
  const folders = [0, 1, 2]
    .filter((up) => parts.length - up >= 3)
    .map((up) => parts.slice(0, parts.length - up).join("/"));
  const isOwn = (path: string): number => Number(path.endsWith(`/${chart}`));
  const [first, ...others] = folders
    .sort((a, b) => isOwn(a) - isOwn(b))
    .flatMap((path) => chartOrigin(path, chart) ?? []);
  return first && { origins: [first, ...others], held };
}

/** The word with a version in the comment after a `commit`, and where it stands. */
export function tagComment({ file, end }: YamlNode): Edit | undefined {
  const rest = file.text.slice(end, lineEnd(file.text, end));
  const words = /^\s*#/.test(rest) ? [...rest.matchAll(/\w(?:[\w./+-]*\w)?/g)] : [];
  const word = words.find(([text]) => text.includes(".") && readTag(text).version);
  return word && { start: end + word.index, end: end + word.index + word[0].length, text: word[0] };
}

export function decodedUrl(url: string): string {
  return url.replace(/%2[BF]/gi, decodeURIComponent);
}

/** Whether two charts come from one release of one upstream, and so can only move together. */
export function sharesRelease(a: Package, b: Package): boolean {
  const releaseOf = ({ url, root }: Package): string =>
    `${url.replace(/(?<=\/releases\/download\/.+)\/[^/]+$/, "")} ${root.textAt("commit")}`;
  return !a.isLocal && releaseOf(a) === releaseOf(b);
}
