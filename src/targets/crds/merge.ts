import { type Finding, finding, Refusal } from "../../model/finding.ts";
import type { LocalChange } from "../../model/plan.ts";
import type { Release } from "../../model/release.ts";
import type { TreeFile } from "../../model/tree.ts";
import { formatVersion } from "../../model/version.ts";
import { applyEdits, type Edit } from "../../text/edits.ts";
import { lineEnding, toLf } from "../../text/lines.ts";
import { each } from "../../text/merge/by-key.ts";
import type { Sides } from "../../text/merge/lines.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { CopyMerge } from "../copies.ts";
import { type Reference, type Rewrite, type TargetContext, unmatched } from "../target.ts";
import { type CrdPair, placeCrd } from "./added.ts";
import { type CopyFile, type CrdCopy, readCopies, spellingOf, withProseEscaped } from "./copies.ts";
import { splitAtSpec } from "./documents.ts";
import { packedCopies } from "./packed.ts";
import { type Crd, releasedCrds, type Where } from "./release.ts";
import { traceCopies } from "./trace.ts";

interface Copies {
  folder: string;
  where: Where;
  /** The appVersion that says which release they came from. */
  record: Reference;
}

export async function mergeCrds(
  context: TargetContext,
  { folder, where: given, record }: Copies,
  release: Release,
): Promise<Omit<Rewrite, "edits">> {
  const { tree, upstream } = context;
  const copies = await readCopies(tree, folder);
  const where = given.asset || given.file ? given : await traced(upstream, record, copies);
  if (!where) return { findings: [untraced(upstream, release, folder, copies)] };
  const theirs = await releasedCrds(upstream, release, where);
  const { held, base } = await readBase(upstream, record, where);
  const pairs = copies.flatMap((copy): CrdPair[] => {
    const crd = base.get(copy.name);
    return crd ? [{ copy, base: crd }] : [];
  });
  if (pairs.length === 0) {
    const reason = `has none of the CRDs of ${upstream.name} ${held.tag}, such as ${[...base.keys()][0]}; correct the target.`;
    throw unmatched(folder, reason);
  }
  const merge = new CrdMerge(context, held, release);
  for (const copy of copies) merge.update(copy, base.get(copy.name), theirs.get(copy.name));
  const known = new Set([...base.keys(), ...copies.map(({ name }) => name)]);
  for (const crd of theirs.values()) {
    if (!known.has(crd.name)) merge.add(crd, pairs, [...base.values()], folder);
  }
  const { findings = [], ...result } = merge.result();
  const strays = copies.filter(({ name }) => !base.has(name) && !theirs.has(name));
  // A written source is the config's word that the others are no copies of it.
  if (where !== given && strays.length > 0)
    findings.push(untraced(upstream, release, folder, strays));
  const isChanged = [...theirs].some(([name, { body }]) => base.get(name)?.body !== body);
  if (isChanged) findings.push(...(await packedCopies(tree, folder, release)));
  return { ...result, findings };
}

async function traced(
  upstream: Upstream,
  { version }: Reference,
  copies: readonly CrdCopy[],
): Promise<Where | undefined> {
  const held = version && (await upstream.findHeld(version));
  return held && traceCopies(upstream, held, copies);
}

function untraced(
  { name }: Upstream,
  { tag }: Release,
  folder: string,
  copies: readonly CrdCopy[],
): Finding {
  const names =
    copies
      .slice(0, 3)
      .map((copy) => copy.name)
      .join(", ") + (copies.length > 3 ? " and others" : "");
  const message = `no source was found in ${name} for the CRDs ${names}, so they stay as they are while the chart moves to ${tag}. Update them by hand, or write a \`crds\` target with their \`file\` or \`asset\`.`;
  return finding("crd-untraced", "warning", message, { file: folder });
}

async function readBase(
  upstream: Upstream,
  { version, file, line }: Reference,
  where: Where,
): Promise<{ held: Release; base: Map<string, Crd> }> {
  const noBase = (cause: string): Refusal =>
    new Refusal(
      "base-missing",
      `appVersion must name the release that the CRDs were copied from, or their local changes cannot be told from the upstream's; but ${cause}`,
      { file, line },
    );
  const held = version && (await upstream.findHeld(version));
  if (!held)
    throw noBase(
      `${upstream.name} has no release ${version ? formatVersion(version) : "of that name"}.`,
    );
  try {
    return { held, base: await releasedCrds(upstream, held, where) };
  } catch (error) {
    const isAbsent =
      error instanceof Refusal && ["asset-missing", "target-unmatched"].includes(error.rule);
    throw isAbsent ? noBase(error.reason) : error;
  }
}

/** Most copies differ only in their metadata, and then a schema of a megabyte needs no merging. */
function mergeBody(merge: CopyMerge, path: string, sides: Sides<string>): string {
  const parts = each(sides, splitAtSpec);
  const [tops, specs] = [each(parts, ([top]) => top), each(parts, ([, spec]) => spec)];
  const isTopOnly =
    specs.ours === specs.base && Object.values(tops).every((top) => /^metadata:/m.test(top));
  return isTopOnly ? merge.mergeText(path, tops) + specs.theirs : merge.mergeText(path, sides);
}

class CrdMerge {
  readonly #edits = new Map<CopyFile, Edit[]>();
  readonly #appended = new Map<CrdCopy, string>();
  readonly #files = new Map<string, TreeFile>();
  readonly #findings: Finding[] = [];
  readonly #carried = new Map<string, LocalChange>();
  readonly #label: string;

  constructor(
    private readonly context: TargetContext,
    private readonly from: Release,
    private readonly to: Release,
  ) {
    this.#label = `${context.upstream.name} ${to.tag}`;
  }

  update(copy: CrdCopy, base: Crd | undefined, theirs: Crd | undefined): void {
    const { name, file, lead, start, end } = copy;
    const place = { file: file.path, resource: `CustomResourceDefinition/${name}` };
    if (base && !theirs) {
      const message = `${this.#label} no longer has the CRD ${name}. It was kept, since deleting a CRD deletes its resources; remove it once they are migrated.`;
      this.#findings.push(finding("crd-dropped", "warning", message, place));
    }
    if (!theirs) return;
    const formatLike = spellingOf(copy);
    const merge = this.#copyMerge();
    const body = mergeBody(merge, file.path, {
      base: formatLike(base?.body ?? ""),
      ours: withProseEscaped(copy, (base ?? theirs).body),
      theirs: formatLike(theirs.body),
    });
    const comments = base?.comments
      ? toLf(lead).replace(
          `${formatLike(base.comments)}\n`,
          () => theirs.comments && `${formatLike(theirs.comments)}\n`,
        )
      : toLf(lead);
    const above = merge.followUrls(comments, theirs.comments);
    if (above + body !== toLf(lead) + copy.body)
      this.#edit(file, { start: start - lead.length, end, text: above + body.replace(/\n$/, "") });
    for (const found of merge.findings)
      this.#findings.push({ ...found, ...place, message: `${found.message} It was in ${name}.` });
    for (const change of merge.carried) {
      const { added = 0, removed = 0 } = this.#carried.get(file.path) ?? {};
      this.#carried.set(file.path, {
        ...change,
        added: added + change.added,
        removed: removed + change.removed,
      });
    }
  }

  add(crd: Crd, pairs: readonly CrdPair[], base: readonly Crd[], folder: string): void {
    const { tree } = this.context;
    const news = `${this.#label} adds the CRD ${crd.name}.`;
    const resource = `CustomResourceDefinition/${crd.name}`;
    const isOfGroup = ({ group }: Crd): boolean => group === crd.group;
    if (base.some(isOfGroup) && !pairs.some((pair) => isOfGroup(pair.base))) {
      const message = `${news} It was left out, as are the others of ${crd.group}; copy it here if it is needed.`;
      this.#findings.push(finding("crd-added", "note", message, { file: folder, resource }));
      return;
    }
    const isFree = (path: string): boolean =>
      !tree.paths().includes(path) && !tree.hides?.(path) && !this.#files.has(path);
    const addition = placeCrd(crd, pairs, isFree);
    if (!addition)
      throw unmatched(folder, `${news} Its file name is taken or ignored; copy it here by hand.`);
    const { beside, path, lacks } = addition;
    const text = this.#copyMerge().followUrls(addition.text, crd.body);
    if (path) {
      const bytes = Buffer.from(text.replaceAll("\n", lineEnding(beside.file.text)));
      this.#files.set(path, { bytes, executable: false });
    } else this.#appended.set(beside, (this.#appended.get(beside) ?? "") + text);
    const [severity, advice] =
      lacks.length > 0
        ? ([
            "warning",
            `The other copies differ in their ${lacks.join(", ")}, so it has none of those; add what it needs.`,
          ] as const)
        : (["note", "It was copied here."] as const);
    const place = { file: path ?? beside.file.path, resource };
    this.#findings.push(finding("crd-added", severity, `${news} ${advice}`, place));
  }

  result(): Omit<Rewrite, "edits"> {
    const files = new Map(this.#files);
    for (const [{ file, end }, text] of this.#appended) {
      // The next document's edit may start at this very place.
      const next = this.#edits.get(file)?.find(({ start }) => start === end);
      if (next) next.text = text.replaceAll("\n", lineEnding(file.text)) + next.text;
      else this.#edit(file, { start: end, end, text });
    }
    for (const [{ path, text, executable }, edits] of this.#edits)
      files.set(path, { bytes: Buffer.from(applyEdits(text, edits, path)), executable });
    return { files, findings: this.#findings, carried: [...this.#carried.values()] };
  }

  #edit(file: CopyFile, edit: Edit): void {
    const edits = this.#edits.get(file) ?? [];
    edits.push({ ...edit, text: edit.text.replaceAll("\n", lineEnding(file.text)) });
    this.#edits.set(file, edits);
  }

  #copyMerge(): CopyMerge {
    return new CopyMerge(this.context.upstream, this.from, this.to);
  }
}
