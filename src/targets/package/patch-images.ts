import { fullRepository, isRepository } from "../../model/image.ts";
import type { Edit } from "../../text/edits.ts";
import { lineNumbers } from "../../text/lines.ts";
import { formatScalar } from "../../text/yaml/splice.ts";
import { hasRegistry, type ImageReference } from "../image/reference.ts";
import { wholeReferences } from "../image/whole.ts";

/** A line of the file that a patch makes. */
interface Line {
  /** Where it starts in the patch, after its sign. */
  start: number;
  text: string;
  isAdded: boolean;
}

/** A line of the form `key: value`. */
interface Entry {
  key: string;
  value: string;
  /** Where the value starts in the patch, inside any quotes. */
  start: number;
  isQuoted: boolean;
  isAdded: boolean;
}

const KEY = /^( *(?:- +)?)([\w.-]+):(?: +(?:&\S+ +)?(["']?)([^\s"'#]*))?/d;
const TAG_KEY = /^(tag|version|\w+Tag)$/;
const TAG = /^(\w[\w.+-]*)(?:@(sha256:[0-9a-f]{64}))?$/;
const NO_NAME =
  "the patch does not show in full which image this tag is of; write an upstream with an `image` target, beside a `package` target.";
const OTHERS_DIGEST =
  "the patch sets this tag but leaves the upstream's digest; make it set or remove that too.";

export function mayPatchImages(path: string): boolean {
  return /\/generated-changes\/patch\/(?!(.*\/)?(crds\/|Chart\.yaml)).*\.(ya?ml|tpl)\.patch$/.test(
    path,
  );
}

/** The images whose tag a patch adds, at their places in the patch itself. */
export function patchImages(text: string, path: string): ImageReference[] {
  const hunks = hunksOf(text);
  const lineAt = lineNumbers(text);
  const split = hunks.flatMap((lines) =>
    lines.flatMap((line, at) => {
      const entry = line.isAdded ? entryOf(line) : undefined;
      const use = entry && TAG_KEY.test(entry.key) && splitImage(entry, siblingsOf(lines, at));
      return use ? { ...use, line: lineAt(entry.start), text } : [];
    }),
  );
  const added = new Map(
    hunks.flat().flatMap((line) => (line.isAdded ? [[line.start - 1, line]] : [])),
  );
  const onlyAdded = text.replace(/[^\r\n]+/g, (line, start) =>
    added.has(start) ? ` ${line.slice(1)}` : " ".repeat(line.length),
  );
  const whole = wholeReferences(onlyAdded, path, new Map()).filter(
    ({ isEvident, inComment, tag = "" }) => isEvident && !inComment && !tag.includes("{{"),
  );
  return [...split, ...whole].sort((a, b) => a.end - b.end);
}

function hunksOf(text: string): Line[][] {
  const hunks: Line[][] = [];
  for (const { 0: line, index } of text.matchAll(/[^\r\n]+/g)) {
    if (line.startsWith("@@")) hunks.push([]);
    else if (/^[ +]/.test(line))
      hunks.at(-1)?.push({ start: index + 1, text: line.slice(1), isAdded: line[0] === "+" });
  }
  return hunks;
}

function entryOf({ text, start, isAdded }: Line): Entry | undefined {
  const match = KEY.exec(text);
  const [, , key, quote, value] = match ?? [];
  const [offset = 0] = match?.indices?.[4] ?? [];
  return key && value
    ? { key, value, start: start + offset, isQuoted: !!quote, isAdded }
    : undefined;
}

/** The entries of the map that holds the line `at`, as far as the hunk shows them. */
function siblingsOf(lines: readonly Line[], at: number): Map<string, Entry> {
  const columnOf = (line?: Line): number => KEY.exec(line?.text ?? "")?.[1]?.length ?? -1;
  const column = columnOf(lines[at]);
  const isInside = (line?: Line): boolean =>
    !!line && (/^\s*(#|$)/.test(line.text) || line.text.search(/\S/) >= column);
  let [first, last] = [at, at];
  while (
    isInside(lines[first]) &&
    (isInside(lines[first - 1]) || columnOf(lines[first - 1]) === column)
  )
    first -= 1;
  while (isInside(lines[last + 1])) last += 1;
  const entries = lines
    .slice(first, last + 1)
    .flatMap((line) => (columnOf(line) === column ? (entryOf(line) ?? []) : []));
  return new Map(entries.map((entry) => [entry.key, entry]));
}

function splitImage(
  entry: Entry,
  siblings: ReadonlyMap<string, Entry>,
): Omit<ImageReference, "line" | "text"> | undefined {
  const [, tag, inline] = TAG.exec(entry.value) ?? [];
  const name = nameFor(entry, siblings);
  if (!tag || (!name && (entry.key === "version" || !/\d/.test(tag)))) return undefined;
  const digest = ["digest", "sha", "imageDigest"]
    .map((key) => siblings.get(key))
    .find(
      (own) => /^(tag|version|imageTag)$/.test(entry.key) && /[0-9a-f]{64}$/.test(own?.value ?? ""),
    );
  const endOf = ({ start, value }: Entry): number => start + value.length;
  return {
    repository: name ? fullRepository(name) : "",
    tag,
    hasDigest: !!(inline || digest),
    end: endOf(entry),
    inComment: false,
    isEvident: true,
    skipReason: name ? (digest?.isAdded === false ? OTHERS_DIGEST : undefined) : NO_NAME,
    edits(newTag, newDigest): Edit[] {
      const value = inline ? `${newTag}@${newDigest}` : newTag;
      const own = { start: entry.start, end: endOf(entry) };
      return [
        { ...own, text: entry.isQuoted ? value : formatScalar(value) },
        ...(digest
          ? [{ start: endOf(digest) - 64, end: endOf(digest), text: newDigest.slice(-64) }]
          : []),
      ];
    },
  };
}

function nameFor({ key, value }: Entry, siblings: ReadonlyMap<string, Entry>): string | undefined {
  // `primeTag: 1.0.0-prime2` is another build of the image beside it; `proxyTag` may be of any.
  const word = key.replace(/^(tag|version|imageTag)$|Tag$/, "");
  const keys =
    word && !value.includes(`-${word}`) ? [word, `${word}Image`] : ["repository", "image", "repo"];
  const parts = keys.flatMap((own) => siblings.get(own) ?? []).slice(0, 2);
  const name = parts.map((part) => part.value).join("/");
  if (!isRepository(name) || (key === "version" && !name.includes("/"))) return undefined;
  if (hasRegistry(name)) return name;
  const isAdded = parts.every((part) => part.isAdded);
  const registry = siblings.get("registry");
  // Rancher's templates put the cluster's own registry before its images, and never the upstream's.
  if (isAdded && name.startsWith("rancher/") && !registry?.isAdded) return name;
  const full = registry ? `${registry.value}/${name}` : name;
  return (registry || isAdded) && isRepository(full) ? full : undefined;
}
