import { declaredDependencies } from "../charts/dependencies.ts";
import { type LockTime, updateLock } from "../charts/lock.ts";
import { type Draft, sameFile } from "../model/draft.ts";
import { type Finding, finding, findingOf, isError } from "../model/finding.ts";
import { groupBy, groupByEach } from "../model/group-by.ts";
import type { Release } from "../model/release.ts";
import { readText } from "../model/tree.ts";
import { compareVersions, family, formatVersion, type Version } from "../model/version.ts";
import type { Reference, Rewrite } from "../targets/target.ts";
import { FileError } from "../text/file-error.ts";
import { sopsCommands } from "../text/sops.ts";
import type { Choice } from "./choose.ts";

/** What one chosen release asks of one reference. */
interface Asked extends Rewrite {
  choice: Choice;
  reference: Reference;
}

export interface Rewritten {
  /** The choices that changed each file. */
  changed: Map<string, Choice[]>;
  findings: Finding[];
  rewrites: (Rewrite & { choice: Choice })[];
}

/** Rewrites the references that a choice moves. All edits to a file are made at once, so a clash shows. */
export async function rewriteReferences(
  draft: Draft,
  work: ReadonlyMap<Choice, readonly Reference[]>,
  time: LockTime,
): Promise<Rewritten> {
  const asked = await Promise.all(
    [...work].flatMap(([choice, references]) =>
      references
        .filter((reference) => isDue(reference, choice))
        .map((reference) => ask(choice, reference, references)),
    ),
  );
  const findings = asked.flatMap((item) => item.findings ?? []);
  const changed = new Map<string, Choice[]>();
  const note = (file: string, items: readonly Asked[]): void =>
    void changed.set(file, [...(changed.get(file) ?? []), ...items.map(({ choice }) => choice)]);
  for (const [file, items] of groupBy(asked, ({ reference }) => reference.file)) {
    const text = await readText(draft, file);
    const edits = items.flatMap((item) => item.edits);
    const effective = items.filter((item) =>
      item.edits.some(({ start, end, text: next }) => text.slice(start, end) !== next),
    );
    if (effective.length === 0) continue;
    if (items.some(({ reference }) => reference.managedBy === "sops"))
      findings.push(sopsFinding(file, sopsCommands(file, text, edits)));
    else if (await draft.edit(file, edits)) note(file, effective);
  }
  // A lock cannot fit pins of which some failed to move, and that is no second fault.
  if (findings.some(isError)) return { changed, findings, rewrites: asked };
  const free = asked.filter(({ reference }) => !reference.managedBy);
  for (const [file, items] of groupByEach(free, ({ files }) => files?.keys() ?? [])) {
    if (await putFile(draft, file, items, changed.has(file))) note(file, items);
  }
  for (const [folder, items] of groupByEach(free, ({ lock }) => (lock ? [lock.folder] : []))) {
    if (await moveLock(draft, folder, items, time))
      note((await declaredDependencies(draft, folder)).lockFile, items);
  }
  return { changed, findings, rewrites: asked };
}

function putFile(draft: Draft, file: string, items: Asked[], isEdited: boolean): Promise<boolean> {
  const [content, ...others] = items.map(({ files }) => files?.get(file));
  if (!isEdited && others.every((other) => sameFile(content, other)))
    return draft.put(file, content);
  throw new FileError("two targets write this file differently; remove one of them.", file);
}

/** A lock's digest covers all of a chart's dependencies, so it is made once, after their pins. */
function moveLock(draft: Draft, folder: string, items: Asked[], time: LockTime): Promise<boolean> {
  return updateLock(draft, folder, time, ({ name, node }, index) => {
    const versions = items.flatMap(({ lock }) => (lock?.index === index ? [lock.version] : []));
    if (new Set(versions).size <= 1) return versions[0];
    const reason = `two upstreams move ${name} differently (${versions.join(" and ")}); remove one of them.`;
    throw node.file.fault(reason, node.start);
  });
}

function isDue({ version, managedBy }: Reference, { release, byPerson }: Choice): boolean {
  if (managedBy === "flux") return false;
  if (!version) return true;
  const order = compareVersions(version, release.version);
  return byPerson ? order !== 0 : order < 0 && version.numbers.length > 0;
}

async function ask(
  choice: Choice,
  reference: Reference,
  siblings: readonly Reference[],
): Promise<Asked> {
  const { release } = choice;
  try {
    const rewrite = await reference.rewrite({
      release,
      formatLike: (old) => formatLike(release, old, siblings),
    });
    return { choice, reference, ...rewrite };
  } catch (error) {
    return {
      choice,
      reference,
      edits: [],
      findings: [findingOf(error, { file: reference.file, line: reference.line })],
    };
  }
}

/** A version keeps its `v` or lack of one, its variant, and its `_` for `+`. */
function formatLike(
  { tag, version }: Release,
  old: Version | undefined,
  siblings: readonly Reference[],
): string {
  if (!old || old.numbers.length === 0 || version.numbers.length === 0) return tag;
  const isAlike = (other: Version | undefined): boolean =>
    !!other?.variant && family(other.variant) === family(version.variant);
  // A variant that no reference has is not a choice of ours, but part of the release's own name.
  const takesVariant = old.variant
    ? isAlike(old)
    : !siblings.some((reference) => isAlike(reference.version));
  const build = old.build.startsWith("_") ? version.build.replace("+", "_") : version.build;
  return formatVersion({
    ...version,
    prefix: old.prefix,
    suffix: old.suffix,
    variant: takesVariant ? version.variant : old.variant,
    build,
  });
}

export function sopsFinding(file: string, commands: readonly string[]): Finding {
  const advice =
    commands.length === 1
      ? `Run: ${commands[0]}`
      : "Run the `sops set` commands given in the detail.";
  return finding(
    "sops-encrypted",
    "warning",
    `is encrypted with SOPS and was left alone, since any edit breaks its MAC. ${advice}`,
    {
      file,
      detail: commands.join("\n"),
    },
  );
}
