import { CONFIG_PATH } from "../../config/load.ts";
import { afterKey, policyMatcher } from "../../discover/policies.ts";
import { type Finding, finding } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { formatVersion, highest, isSameVersion, type Version } from "../../model/version.ts";
import type { FollowedUpstream } from "../../plan/followed.ts";
import { findReferences, heldVersions } from "../../targets/references.ts";
import type { Reference } from "../../targets/target.ts";
import type { Check, CheckContext } from "../context.ts";

interface Holding {
  reference: Reference;
  version: Version;
}

export const versionDrift: Check = async (context) => {
  const findings: Finding[] = [];
  const policiesOf = policyMatcher(context.config.rules);
  for (const followed of context.planContext.followed.values()) {
    const { name, config } = followed;
    const subject = { names: [config.partOf ?? name], origins: [config.origin] };
    // A later environment is meant to lag.
    const environments = groupBy(await readableReferences(context, followed), ({ file }) =>
      afterKey(policiesOf({ ...subject, files: [file] }, config)),
    );
    for (const references of environments.values()) {
      const found = drift(context, followed, references);
      if (found) findings.push(found);
    }
  }
  return findings;
};

/** The references of those targets that can be read. */
export async function readableReferences(
  context: CheckContext,
  { config, upstream }: FollowedUpstream,
): Promise<Reference[]> {
  const scope = { tree: context.tree, upstream };
  const references: Reference[][] = [];
  for (const target of config.updates) {
    references.push(
      (await context.attempt(CONFIG_PATH, () => findReferences([target], scope))) ?? [],
    );
  }
  return references.flat();
}

function drift(
  context: CheckContext,
  followed: FollowedUpstream,
  references: readonly Reference[],
): Finding | undefined {
  const held = holdings(references);
  const top = highest(held.map(({ version }) => version));
  const leader = held.find(({ version }) => version === top);
  if (!top || !leader) return undefined;
  const lagging = held.filter((holding) => !takes(holding, top));
  const [first] = lagging;
  const here = [...lagging, ...held].find(({ reference }) => context.covers(reference.file));
  if (!first || !here) return undefined;
  const other = lagging.includes(here) ? leader : first;
  const message = `${followed.name} is ${formatVersion(here.version)} here, but ${describe(other)}; \`chartwright bump ${followed.name}@${formatVersion({ ...top, variant: "" })}\` raises what lags.`;
  const detail = lagging.length > 1 ? lagging.map(describe).join("\n") : undefined;
  const { file, line } = here.reference;
  return finding("version-drift", "warning", message, { file, line, detail });
}

function holdings(references: readonly Reference[]): Holding[] {
  // A commit id has no order.
  const held = references.flatMap((reference) =>
    heldVersions([reference]).flatMap((version) =>
      version.numbers.length > 0 ? { reference, version } : [],
    ),
  );
  // Where the upstream's own versions have a `+up`, only its list tells what a copy's stands for.
  const hasUp = ({ version }: Holding): boolean => /^[+_]up/.test(version.build);
  return held.some(hasUp)
    ? held.filter((holding) => !holding.reference.isCopy || hasUp(holding))
    : held;
}

function takes({ reference, version }: Holding, top: Version): boolean {
  if (isSameVersion(version, top)) return true;
  if (reference.floatsTo) return reference.floatsTo(top);
  if (reference.isCopy) return false;
  // A tag such as `1.2` follows its patch releases.
  const isShort = version.numbers.length < top.numbers.length;
  return isShort && version.numbers.every((part, at) => part === top.numbers[at]);
}

function describe({ reference, version }: Holding): string {
  return `${formatVersion(version)} at ${reference.file}:${reference.line}`;
}
