import { Refusal } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import { bareVersion, parseTag } from "../../model/version.ts";
import { escapeRegExp } from "../../text/pattern.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import type { Reference } from "../target.ts";
import type { GitRef } from "./use.ts";

/** Nothing, where the tag is one of another series of the same repository. */
export function gitReference(
  node: YamlNode,
  ref: GitRef,
  upstream: Upstream,
): Reference | undefined {
  const version = parseTag(ref.name, upstream.tagPattern);
  if (!version) return undefined;
  const { before = "", after = "" } = ref;
  return {
    file: node.file.path,
    line: node.line,
    version,
    async rewrite({ release }) {
      if (release.tag === ref.name) return { edits: [] };
      // An asset is often named after its version.
      const held = new RegExp(
        String.raw`(?<!\d\.?)${escapeRegExp(bareVersion(version))}(?!\.?\d)`,
        "g",
      );
      const next =
        ref.fetches === "asset" ? after.replace(held, () => bareVersion(release.version)) : after;
      if (ref.fetches === "asset") await requireSameAsset(upstream, ref, release, next.slice(1));
      if (ref.fetches === "file") await requireSameFile(upstream, ref, release);
      const text = before + spelledLike(node, ref, release.tag) + next;
      // A URL that did without quotes still does, whatever `setScalar` makes of its `?`.
      const isBareUrl = before !== "" && node.style === "PLAIN";
      return {
        edits: [isBareUrl ? { start: node.start, end: node.end, text } : setScalar(node, text)],
      };
    },
  };
}

function spelledLike(node: YamlNode, { before = "" }: GitRef, tag: string): string {
  // In a query, a plus stands for a space.
  const escaped =
    before.includes("?") || /%2B/i.test(node.text ?? "") ? tag.replaceAll("+", "%2B") : tag;
  return /%2F/i.test(node.text ?? "") ? escaped.replaceAll("/", "%2F") : escaped;
}

/** A source that does not show the held asset either, as a mirror may not, proves nothing. */
async function requireSameAsset(
  upstream: Upstream,
  ref: GitRef,
  { tag }: Release,
  name: string,
): Promise<void> {
  const { source } = upstream;
  const names = await source.assetNames(tag);
  if (names.includes(name) || !(await source.find(ref.name))) return;
  if (!(await source.assetNames(ref.name)).includes(ref.after?.slice(1) ?? "")) return;
  const reason = `release ${tag} of ${upstream.name} has no asset ${name}; it has: ${names.join(", ") || "none"}.`;
  throw new Refusal("asset-missing", reason);
}

async function requireSameFile(
  { source, name }: Upstream,
  ref: GitRef,
  { tag }: Release,
): Promise<void> {
  const path = ref.after?.slice(1) ?? "";
  if ((await source.file(tag, path)) || !(await source.file(ref.name, path))) return;
  const reason = `release ${tag} of ${name} no longer has ${path}; find where it went, and change the URL by hand.`;
  throw new Refusal("target-unmatched", reason);
}
