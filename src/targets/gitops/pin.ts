import { rangeStart } from "../../charts/pin.ts";
import { Refusal } from "../../model/finding.ts";
import { digestAmong, fromRegistryTag, toRegistryTag } from "../../model/image.ts";
import { restyleRange, VersionRange } from "../../model/range.ts";
import type { Release } from "../../model/release.ts";
import { parseTag, parseVersion, type Version } from "../../model/version.ts";
import type { Edit } from "../../text/edits.ts";
import { hasImagePolicy } from "../../text/image-policy.ts";
import { lineEnd, shorten } from "../../text/lines.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import type { Reference, RewriteInput } from "../target.ts";
import { isComputed } from "./manifests.ts";
import type { GitRef, Pin } from "./use.ts";

/** What a pin says. `left` names no version on purpose, `unclear` hides one, `invalid` is a mistake. */
export type PinReading =
  | { form: "left" | "unclear" | "invalid"; reason: string }
  | { form: "exact"; node: YamlNode; version: Version | undefined; hasDigest: boolean }
  | { form: "range"; node: YamlNode; version: Version | undefined; range: VersionRange }
  | { form: "digest"; node: YamlNode }
  | { form: "git"; node: YamlNode; ref: GitRef };

type ReadVersion = (text: string) => Version | undefined;

export function readPin(pin: Pin, readVersion: ReadVersion = parseVersion): PinReading {
  const { version: node, digest, isTag, filter } = pin;
  if ([node, digest].some((part) => part && isComputed(part))) {
    return { form: "unclear", reason: "its version is computed" };
  }
  if (node && pin.git) return readGitRef(node, pin.git);
  if (!node && digest) return { form: "digest", node: digest };
  const written = node ? node.text?.trim() : "";
  if (written === undefined) return { form: "invalid", reason: "its version is a map or list" };
  if (!node || /^(|[*xX]|latest)$/.test(written)) {
    return { form: "left", reason: "it always takes the newest version" };
  }
  const [text = "", inlineDigest] = written.split(/@(?=sha256:)/);
  const version = readVersion(fromRegistryTag(text));
  // To Helm, `1.2` is a range.
  const isExact = version && (isTag || ![1, 2].includes(version.numbers.length));
  if (isExact || text.startsWith("ENC[")) {
    return { form: "exact", node, version, hasDigest: inlineDigest !== undefined };
  }
  const range = VersionRange.parse(text);
  if (range && filter) return { form: "left", reason: "a `semverFilter` picks its version" };
  if (range) return { form: "range", node, version: rangeStart(text), range };
  const shown = JSON.stringify(shorten(text, 80));
  return isTag && /^\w[\w.-]*$/.test(text)
    ? { form: "left", reason: `it follows the tag ${shown}` }
    : { form: "invalid", reason: `${shown} is neither a version nor a range` };
}

/** The part of a pin that Flux's image automation rewrites. It owns the whole pin then. */
export function automatedPart({ version, digest }: Pin): YamlNode | undefined {
  return [version, digest].find((node) => node && hasImagePolicy(restOfLine(node)));
}

function restOfLine({ file: { text }, end }: YamlNode): string {
  const near = text.slice(end, end + 500);
  return near.slice(0, lineEnd(near, 0));
}

export type Movable = Extract<PinReading, { form: "exact" | "range" | "digest" }>;

export function pinReference(pin: Pin, reading: Movable, upstream: Upstream): Reference {
  const { node } = reading;
  const comment = pin.digest && namingComment(pin.digest, upstream);
  const version = reading.form === "digest" ? comment?.version : reading.version;
  const hasInlineDigest = reading.form === "exact" && reading.hasDigest;
  const needsDigest = hasInlineDigest || pin.digest !== undefined;
  return {
    file: node.file.path,
    line: (automatedPart(pin) ?? node).line,
    version,
    isAdvisory: reading.form === "digest",
    image: pin.isTag && reading.form !== "range" ? upstream.origin.repository : undefined,
    digest: needsDigest && reading.form !== "range" ? "held" : undefined,
    digestIn: () => digestAmong([pin.digest?.text, node.text]),
    floatsTo:
      reading.form === "range" && !needsDigest ? (next) => reading.range.admits(next) : undefined,
    async rewrite({ release, formatLike }: RewriteInput) {
      if (pin.digest && pin.digest.file !== node.file) {
        throw new Refusal(
          "target-unmatched",
          "has a version whose digest stands in another file; put both in one.",
        );
      }
      const next = reading.form === "range" ? release.tag : formatLike(version);
      const tag = toRegistryTag(next);
      const isFetchedByTag = needsDigest || (pin.isTag && reading.form === "exact");
      const digest = isFetchedByTag
        ? await upstream.confirmImage(release, upstream.origin.repository, tag, needsDigest)
        : undefined;
      const edits: Edit[] = reading.form === "range" ? rangeEdits(reading, release) : [];
      if (reading.form === "exact") {
        edits.push(
          setScalar(node, (pin.isTag ? tag : next) + (hasInlineDigest ? `@${digest}` : "")),
        );
      }
      if (pin.digest && digest) edits.push(setScalar(pin.digest, digest));
      if (comment)
        edits.push({ ...comment.span, text: toRegistryTag(formatLike(comment.version)) });
      return { edits };
    },
  };
}

/** A range that admits the release stays: the cluster takes that release by itself. */
function rangeEdits(
  { node, range }: Extract<PinReading, { form: "range" }>,
  { version, tag }: Release,
): Edit[] {
  if (range.admits(version)) return [];
  const old = node.text?.trim() ?? "";
  const restyled = restyleRange(old, version);
  if (restyled && VersionRange.parse(restyled)?.admits(version)) return [setScalar(node, restyled)];
  throw new Refusal(
    "target-unmatched",
    `the range ${old} excludes ${tag}, and no range of its style can be made for it; change it by hand, or give the upstream the same range as \`versions\`.`,
  );
}

/** The tag that a comment after a digest names. */
function namingComment(
  digest: YamlNode,
  upstream: Upstream,
): { version: Version; span: { start: number; end: number } } | undefined {
  const [whole = "", named = ""] = /^\s+#\s*(\S*\d\.\d\S*)/.exec(restOfLine(digest)) ?? [];
  const version = upstream.readVersion(fromRegistryTag(named));
  const end = digest.end + whole.length;
  return version && { version, span: { start: end - named.length, end } };
}

function readGitRef(node: YamlNode, ref: GitRef): PinReading {
  const { name, type } = ref;
  const shown = JSON.stringify(shorten(name, 80));
  const left = (reason: string): PinReading => ({ form: "left", reason });
  if (name === "") return left("it names no tag");
  if (name === "latest") return left("it always takes the newest version");
  if (/^[\da-f]{7,64}$/.test(name) && type !== "tag") return left("it stays at a commit");
  if (type === "range" || /[*^~<>]/.test(name))
    return left(`it takes whatever the range ${name} admits`);
  const pattern = tagPatternOf(ref);
  const version = type === "branch" ? undefined : parseTag(name, pattern);
  const numbers = version?.numbers.length ?? 0;
  if (numbers >= (type === "tag" ? 1 : 3)) return { form: "git", node, ref };
  if (type === "tag") return { form: "unclear", reason: `its tag ${shown} is no version` };
  // Branches are often called `release-1.2` or `v2`, but `v1.2` is as often a tag.
  return numbers === 2 && !pattern
    ? {
        form: "unclear",
        reason: `${shown} could be a branch; if it is a tag, put \`refs/tags/\` before it`,
      }
    : left(`it follows the branch ${shown}`);
}

/** The `tag` pattern that a ref needs, where something stands before its version. */
export function tagPatternOf({ name }: GitRef): string | undefined {
  const [, prefix] = /^([a-z][\w./@-]*?[-_/@])v?\d+\.\d/i.exec(name) ?? [];
  return prefix && `${prefix}{{version}}`;
}
