import { withoutBuilt } from "../charts/package-layout.ts";
import { Refusal } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { perObject } from "../model/memo.ts";
import type { FileTree } from "../model/tree.ts";
import { TARGET_KINDS } from "../targets/kinds.ts";
import {
  ANY_LINE,
  type Discovery,
  placeKey,
  type Reference,
  type Target,
  type TargetContext,
  unmatched,
} from "../targets/target.ts";

/** The target that an entry of `updates` stands for, or why no config can hold that entry. */
export const targetOf = perObject((update: Discovery["update"]): Target | string => {
  const [key] = Object.keys(update);
  const result = TARGET_KINDS.find((kind) => kind.key === key)?.schema.safeParse(update);
  return result?.data ?? `a config cannot hold this: ${result?.error.issues[0]?.message}`;
});

/**
 * A target that has only the references at these places of `base`. Lines shift on a branch, so
 * there they are told by their order in each file.
 */
export function atPlaces(target: Target, base: FileTree, places: readonly Discovery[]): Target {
  const files = [...new Set(places.map(({ file }) => file))];
  if (places.every(({ line }) => line === ANY_LINE)) return { ...target, files };
  const wanted = new Set(places.map(placeKey));
  const isWanted = (reference: Reference | undefined): boolean =>
    !!reference && wanted.has(placeKey(reference));
  const references = async (context: TargetContext): Promise<Reference[]> => {
    const within = (tree: FileTree): Promise<Reference[]> =>
      target.references({ ...context, files, tree: withoutBuilt(tree) });
    const now = await within(context.tree);
    const first = context.tree === base ? now : await within(base);
    const seen = new Set(first.map(placeKey));
    const missed = places.find((place) => !place.isAdvisory && !seen.has(placeKey(place)));
    if (missed) {
      const reason = `\`${target.label}\` cannot move the version here; write an upstream for it, or turn it off with a rule.`;
      throw new Refusal("target-unmatched", reason, { file: missed.file, line: missed.line });
    }
    const before = groupBy(first, ({ file }) => file);
    return [...groupBy(now, ({ file }) => file)].flatMap(([file, own]) => {
      const old = before.get(file) ?? [];
      if (!old.some(isWanted)) return [];
      if (old.every(isWanted)) return own;
      if (old.length === own.length) return own.filter((_reference, at) => isWanted(old[at]));
      throw unmatched(
        file,
        `has gained or lost a reference of \`${target.label}\` on this branch, so those that are to move cannot be told from the others.`,
      );
    });
  };
  return { ...target, files, references };
}

export function inFiles(target: Target, isWanted: (file: string) => boolean): Target {
  return {
    ...target,
    references: async (context) =>
      (await target.references(context)).filter(({ file }) => isWanted(file)),
  };
}
