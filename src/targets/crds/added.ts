import { posix } from "node:path";
import { escapeBraces, isSelfContained } from "../../text/go-template.ts";
import { toLf, withoutBom } from "../../text/lines.ts";
import { mergeText } from "../../text/merge/merge.ts";
import type { CrdCopy } from "./copies.ts";
import { isAction, splitAtSpec } from "./documents.ts";
import type { Crd } from "./release.ts";

/** A copy, and the CRD that it was made from. */
export interface CrdPair {
  copy: CrdCopy;
  base: Crd;
}

export interface AddedCrd {
  /** The copy whose file or folder it joins. */
  beside: CrdCopy;
  /** A file of its own. Without one, the text goes right after that copy. */
  path?: string;
  text: string;
  /** What the neighbours do not agree on, and it therefore lacks. */
  lacks: string[];
}

const kebab = (kind: string): string => kind.replace(/(?<=[a-z\d])(?=[A-Z])/g, "-").toLowerCase();
const stem = ({ source }: Crd): string => posix.parse(source).name;
/** The ways in which a file is named after its CRD, the most telling first. */
const NAMINGS: ((crd: Crd) => string)[] = [
  ({ name }) => name,
  ({ group, plural }) => `${group}_${plural}`,
  stem,
  ({ plural }) => plural,
  ({ kind }) => kind.toLowerCase(),
  ({ kind }) => kebab(kind),
  ({ kind }) => kind,
];

/** Names, wraps and annotates a new CRD as its neighbours are, as far as they agree. */
export function placeCrd(
  crd: Crd,
  pairs: readonly CrdPair[],
  isFree: (path: string) => boolean,
): AddedCrd | undefined {
  const kin = pairs.filter(({ base }) => base.group === crd.group);
  const neighbours = kin.length > 1 ? kin : pairs;
  const beside = neighbours.at(-1)?.copy;
  if (!beside) return undefined;
  const spell = beside.file.isTemplate ? escapeBraces : (text: string) => text;
  const [top, rest] = splitAtSpec(spell(crd.body));
  const annotated = agreed(neighbours, (pair) => annotate(pair, top, spell, neighbours.length));
  const body = (annotated ?? top) + rest;
  const lacks = annotated === undefined ? ["labels and annotations"] : [];
  const named = NAMINGS.map((naming) =>
    agreed(neighbours, ({ copy, base }) => renamed(copy.file.path, naming(base), naming(crd))),
  ).find((path) => path && isFree(path));
  const isOneFile = neighbours.every(({ copy }) => copy.file === beside.file);
  const lead =
    isOneFile && !(named && neighbours.length === 1) ? sharedLead(neighbours) : undefined;
  if (lead) return { beside, text: lead + body.slice(0, -1), lacks };
  const path = named ?? posix.join(posix.dirname(beside.file.path), `${crd.name}.yaml`);
  if (!isFree(path)) return undefined;
  const wrapped =
    agreed(neighbours, (pair) => wrap(pair, crd, body, neighbours.length, true)) ??
    agreed(neighbours, (pair) => wrap(pair, crd, body, neighbours.length, false));
  return { beside, path, text: wrapped ?? body, lacks: wrapped ? lacks : ["conditions", ...lacks] };
}

function agreed(
  neighbours: readonly CrdPair[],
  answer: (pair: CrdPair) => string | undefined,
): string | undefined {
  const [first, ...others] = neighbours.map(answer);
  return others.every((other) => other === first) ? first : undefined;
}

function renamed(path: string, old: string, next: string): string | undefined {
  const { dir, name, ext } = posix.parse(path);
  return name.includes(old) ? posix.join(dir, name.replace(old, () => next) + ext) : undefined;
}

/** With no other neighbour to differ from, what names a CRD is still taken to be its own. */
function isItsOwn(text: string, { kind, plural }: Crd, neighbours: number): boolean {
  return (
    neighbours === 1 &&
    [kind, plural].some((word) => text.toLowerCase().includes(word.toLowerCase()))
  );
}

/** The new CRD's metadata with the local changes that this neighbour has in its own. */
function annotate(
  { copy, base }: CrdPair,
  theirs: string,
  spell: (text: string) => string,
  neighbours: number,
): string | undefined {
  const [[before], [ours]] = [splitAtSpec(spell(base.body)), splitAtSpec(copy.body)];
  const known = new Set(before.split("\n"));
  const local = ours.split("\n").filter((line) => !known.has(line));
  if (isItsOwn(local.join("\n"), base, neighbours)) return undefined;
  const { text, dropped } = mergeText(copy.file.path, { base: before, ours, theirs });
  return dropped.length === 0 ? text : undefined;
}

function actionsIn(text: string): string[] {
  return toLf(withoutBom(text)).split("\n").filter(isAction);
}

/** What stands before the first document of a copy's file, and after the last. */
function edges({ file: { text, documents } }: CrdCopy): [string, string] {
  const [head, tail] = [documents[0]?.lead ?? "", text.slice(documents.at(-1)?.end)];
  return [toLf(withoutBom(head)), toLf(tail).replace(/^\n/, "")];
}

/** What to put before one more CRD in a file whose CRDs all stand under the same conditions. */
function sharedLead(neighbours: readonly CrdPair[]): string | undefined {
  const later = neighbours.filter(({ copy }) => copy.start !== copy.file.documents[0]?.start);
  const isSpecial = ({ copy, base }: CrdPair): boolean =>
    isItsOwn(edges(copy).flatMap(actionsIn).join("\n"), base, neighbours.length);
  if (neighbours.some(isSpecial)) return undefined;
  if (later.length === 0) return "\n---\n";
  return agreed(later, ({ copy }) => {
    const outer = new Set(edges(copy).flatMap(actionsIn));
    if (!actionsIn(copy.lead).every((action) => outer.has(action))) return undefined;
    return toLf(copy.lead).replace(/^#.*\n/gm, "");
  });
}

/**
 * The body within this neighbour's conditions. A condition is never renamed, since the chart has
 * no value for the new CRD.
 */
function wrap(
  { copy, base }: CrdPair,
  crd: Crd,
  body: string,
  neighbours: number,
  withComments: boolean,
): string | undefined {
  const [head, tail] = edges(copy);
  const { documents } = copy.file;
  if (!isSelfContained(head + tail)) return undefined;
  if (documents.slice(1).some(({ lead }) => actionsIn(lead).length > 0)) return undefined;
  if (isItsOwn(actionsIn(head).join("\n"), base, neighbours)) return undefined;
  if (!withComments) {
    const [before = [], after = []] = [head, tail].map(actionsIn);
    return [...before, body.slice(0, -1), ...after, ""].join("\n");
  }
  const moved = head.replace(/^#.*/gm, (comment) =>
    comment.replaceAll(stem(base), () => escapeBraces(stem(crd))).replaceAll(base.name, crd.name),
  );
  return moved + body + tail;
}
