import { isUtf8 } from "node:buffer";
import { sameFile } from "../model/draft.ts";
import { type Finding, finding } from "../model/finding.ts";
import type { Origin } from "../model/origin.ts";
import type { LocalChange } from "../model/plan.ts";
import type { Release } from "../model/release.ts";
import type { TreeFile } from "../model/tree.ts";
import { bareVersion } from "../model/version.ts";
import { toLf, withoutBom } from "../text/lines.ts";
import { changed, each } from "../text/merge/by-key.ts";
import { hunksBetween } from "../text/merge/hunks.ts";
import type { Sides } from "../text/merge/lines.ts";
import { mergeText, quote } from "../text/merge/merge.ts";
import { escapeRegExp } from "../text/pattern.ts";
import { isSopsEncrypted } from "../text/sops.ts";

type Files = ReadonlyMap<string, TreeFile>;

/** A removed and an added file are one renamed file, from this share of lines in common. */
const RENAME_LIKENESS = 0.6;

/** Brings a repository's copies of an upstream's files from one release to another. */
export class CopyMerge {
  /** By path in the repository; `undefined` removes. */
  readonly files = new Map<string, TreeFile | undefined>();
  readonly findings: Finding[] = [];
  readonly carried: LocalChange[] = [];

  constructor(
    private readonly upstream: { name: string; origin?: Origin },
    private readonly from: Release,
    private readonly to: Release,
  ) {}

  /** Merges three folders file by file. All paths are the repository's. */
  mergeFolders(sides: Sides<Files>): void {
    const renamed = renames(sides);
    const sources = new Set(renamed.values());
    for (const path of new Set(Object.values(sides).flatMap((files) => [...files.keys()]))) {
      const old = renamed.get(path) ?? path;
      const [base, ours, theirs] = [
        sides.base.get(old),
        sides.ours.get(old),
        sides.theirs.get(path),
      ];
      const merged = sources.has(path) ? undefined : this.mergeFile(path, { base, ours, theirs });
      if (!sameFile(merged, sides.ours.get(path))) this.files.set(path, merged);
    }
  }

  /** The merged file, or nothing if there is to be none. */
  mergeFile(path: string, sides: Sides<TreeFile | undefined>): TreeFile | undefined {
    const { base, ours, theirs } = sides;
    if (sameFile(ours, base) || sameFile(ours, theirs)) return theirs;
    const isText = Object.values(sides).every(
      (file) => !file || (isUtf8(file.bytes) && !file.bytes.includes(0)),
    );
    const texts = each(sides, (file) => (isText && file?.bytes.toString()) || "");
    const executable = changed(each(sides, (file) => file?.executable ?? false));
    const isSame = (a?: TreeFile, b?: TreeFile): boolean =>
      a && b ? a.bytes.equals(b.bytes) || (isText && plain(a) === plain(b)) : a === b;
    const isEncrypted = isSopsEncrypted(texts.ours);
    if (isText && base && ours && theirs && !isEncrypted)
      return { bytes: Buffer.from(this.mergeText(path, texts)), executable };
    if (ours && isSame(ours, theirs)) return { ...ours, executable };
    if (isSame(theirs, base)) {
      this.#carry(path, texts.theirs, texts.ours, ours ? (base ? "changed" : "added") : "removed");
      if (!ours || isEncrypted) return ours;
      const bytes = isText ? Buffer.from(this.followUrls(texts.ours, texts.theirs)) : ours.bytes;
      return { bytes, executable };
    }
    // Only its mode or its line ends were ours.
    if (isSame(ours, base)) return theirs && { ...theirs, executable };
    if (isEncrypted) {
      const message = `is encrypted with SOPS and was left alone, though ${this.upstream.name} ${this.to.tag} changes it. Make that change with \`sops edit\`.`;
      const detail = quoted(texts.base, texts.theirs);
      this.findings.push(finding("sops-encrypted", "warning", message, { file: path, detail }));
      return ours;
    }
    const what = ours
      ? theirs
        ? "replaces this file"
        : "removes this file"
      : "changes this file, which had been removed here";
    this.#drop(path, what, [isText && ours ? quoted(texts.base, texts.ours) : "(the whole file)"]);
    return theirs;
  }

  mergeText(path: string, sides: Sides<string>): string {
    const { text, dropped } = mergeText(path, sides);
    if (dropped.length > 0) this.#drop(path, "changes what had been changed here", dropped);
    if (toLf(withoutBom(text)) !== toLf(withoutBom(sides.theirs)))
      this.#carry(path, sides.theirs, text, "changed");
    return this.followUrls(text, sides.theirs);
  }

  /** A URL of this upstream follows the tag, in the lines that are not the upstream's own. */
  followUrls(text: string, theirs: string): string {
    const { origin } = this.upstream;
    const place = origin?.repository.replace(/^https?:\/\//, "");
    if (!place || !text.toLowerCase().includes(place.toLowerCase())) return text;
    const own = new Set(toLf(theirs).split("\n"));
    const [tag, version] = [this.from.tag, bareVersion(this.from.version)].map(escapeRegExp);
    const url = new RegExp(`(?<=/)${escapeRegExp(place)}/[^\\s"'<>)]+`, "gi");
    const old = new RegExp(
      `(?<![\\w.])(?:(${tag})|${version})(?![\\w+]|\\.\\d|-(?:rc|alpha|beta))`,
      "g",
    );
    const follow = (found: string): string =>
      found.replace(old, (_old, isTag) => (isTag ? this.to.tag : bareVersion(this.to.version)));
    return text.replace(/[^\r\n]+/g, (line) => (own.has(line) ? line : line.replace(url, follow)));
  }

  #carry(file: string, theirs: string, ours: string, kind: LocalChange["kind"]): void {
    const change = { file, kind, added: 0, removed: 0 };
    for (const { start, end, from, to } of hunksBetween(linesOf(theirs), linesOf(ours))) {
      change.added += to - from;
      change.removed += end - start;
    }
    this.carried.push(change);
  }

  #drop(file: string, what: string, quotes: string[]): void {
    const lines = quotes.join("\n").split("\n");
    const first =
      lines.find((line) => line.startsWith("+")) ?? lines.find((line) => line.startsWith("-"));
    const example = first
      ? `, such as \`${first.slice(1).trim().replaceAll("`", "'").slice(0, 200)}\`,`
      : "";
    const message = `${this.upstream.name} ${this.to.tag} ${what}, so the local change${example} is gone; make it again if it is still needed.`;
    this.findings.push(
      finding("local-change-dropped", "warning", message, { file, detail: quotes.join("\n") }),
    );
  }
}

function plain({ bytes }: TreeFile): string {
  return toLf(withoutBom(bytes.toString()));
}

function linesOf(text: string): string[] {
  return text === "" ? [] : toLf(withoutBom(text)).replace(/\n$/, "").split("\n");
}

function quoted(before: string, after: string): string {
  return quote({ at: [], base: linesOf(before), ours: linesOf(after) });
}

/** By new path, the old path of each file that the upstream renamed and we had changed or removed. */
function renames({ base, ours, theirs }: Sides<Files>): Map<string, string> {
  const gone = [...base].filter(
    ([path, file]) =>
      !theirs.has(path) &&
      !sameFile(file, ours.get(path)) &&
      !isSopsEncrypted(ours.get(path)?.bytes.toString() ?? ""),
  );
  const fresh =
    gone.length > 0 ? [...theirs].filter(([path]) => !base.has(path) && !ours.has(path)) : [];
  const lineSet = ({ bytes }: TreeFile): Set<string> =>
    new Set(
      bytes
        .toString("latin1")
        .split(/\r?\n/)
        .filter((line) => line),
    );
  const added = fresh.map(([path, file]) => ({ path, lines: lineSet(file) }));
  const found = new Map<string, string>();
  for (const [old, file] of gone) {
    const lines = lineSet(file);
    const [best, second] = added
      .filter(({ path }) => !found.has(path))
      .map(({ path, lines: other }) => ({
        path,
        share:
          [...lines].filter((line) => other.has(line)).length / Math.max(lines.size, other.size, 1),
      }))
      .sort((a, b) => b.share - a.share);
    if (best && best.share >= RENAME_LIKENESS && best.share > (second?.share ?? 0))
      found.set(best.path, old);
  }
  return found;
}
