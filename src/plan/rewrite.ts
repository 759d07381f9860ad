import { declaredDependencies } from "../charts/dependencies.ts";
import { type LockTime, updateLock } from "../charts/lock.ts";
import { policyFor } from "../config/upstream.ts";
import { type Draft, sameFile } from "../model/draft.ts";
import { type Finding, finding, findingOf, isError, Refusal } from "../model/finding.ts";
import { groupBy, groupByEach } from "../model/group-by.ts";
import { describeOrigin } from "../model/origin.ts";
import { readText } from "../model/tree.ts";
import { formatVersion, highest, levelBetween, type Version } from "../model/version.ts";
import type { Reference, Rewrite, RewriteInput } from "../targets/target.ts";
import { FileError } from "../text/file-error.ts";
import { sopsCommands } from "../text/sops.ts";
import type { Choice } from "./choose.ts";
import { digestState } from "./digests.ts";
import type { FollowedUpstream } from "./followed.ts";
import { requireImages, sharedTagWarnings } from "./other-images.ts";
import { spell, type Writing } from "./spelling.ts";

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
  const all = await Promise.all(
    [...work].map(([choice, references]) => askAll(draft, choice, references, time)),
  );
  const asked = all.flat();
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

async function askAll(
  draft: Draft,
  choice: Choice,
  references: readonly Reference[],
  time: LockTime,
): Promise<Asked[]> {
  const { followed, release, byPerson } = choice;
  const writing = { upstream: followed.upstream, release, byPerson, siblings: references };
  const { changesAuthor } = policyFor(
    followed.config,
    levelBetween(highest(await followed.held()), release.version),
  );
  const input = { release, isPinned: !!choice.pinnedBy, time, changesAuthor };
  const answers = await Promise.all(
    references.map(async (reference): Promise<Asked[]> => {
      try {
        const rewrite = await ask(draft, followed, reference, writing, input);
        return rewrite ? [{ choice, reference, ...rewrite }] : [];
      } catch (error) {
        const findings = [findingOf(error, { file: reference.file, line: reference.line })];
        return [{ choice, reference, edits: [], findings }];
      }
    }),
  );
  const asked = answers.flat();
  if (asked.length > 0) await requireImages(followed, release);
  return asked;
}

/** What the release asks of a reference, if anything. */
async function ask(
  draft: Draft,
  followed: FollowedUpstream,
  reference: Reference,
  writing: Writing,
  input: Omit<RewriteInput, "formatLike">,
): Promise<Rewrite | undefined> {
  const { version, managedBy, isAdvisory } = reference;
  const { release, byPerson, upstream } = writing;
  if (managedBy === "flux") return undefined;
  const { text, order } = await spell(reference, writing);
  const isDue = byPerson ? order !== 0 : order < 0 && version?.numbers.length !== 0;
  if (!isDue) {
    const isStale = order === 0 && (await digestState(draft, reference, release)) === "stale";
    if (!isStale) return undefined;
    return reference.rewrite({
      ...input,
      formatLike: (old) => (old ? formatVersion(old) : release.tag),
    });
  }
  if (text === undefined) {
    if (isAdvisory) return undefined;
    const reason = `${describeOrigin(upstream.origin)} has no tag like ${version && formatVersion(version)} for ${release.tag}; name a whole tag, or try again once it is pushed.`;
    throw new Refusal("image-missing", reason);
  }
  // A comment beside the place may spell the version with a `v` where the place does not.
  const formatLike = (old: Version | undefined): string => {
    const next = old && old !== version && upstream.readVersion(text);
    return next ? formatVersion({ ...next, prefix: old.prefix, suffix: old.suffix }) : text;
  };
  const rewrite = await reference.rewrite({ ...input, formatLike });
  const shared = await sharedTagWarnings(followed, reference, text);
  return { ...rewrite, findings: [...(rewrite.findings ?? []), ...shared] };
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
