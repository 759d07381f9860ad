import type { Policy } from "../config/policy.ts";
import type { UpstreamConfig } from "../config/upstream.ts";
import { groupBy } from "../model/group-by.ts";
import { formatVersion, type Level } from "../model/version.ts";
import { ENCRYPTED, FLUX_MOVES_IT, type Reference } from "../targets/target.ts";
import { partName } from "./names.ts";
import { inFiles } from "./narrow.ts";
import { hasAfter, isTurnedOff, type policyMatcher, type ScopedPolicies } from "./policies.ts";
import { type Resolution, type SeenReference, TURNED_OFF, type Written } from "./resolution.ts";

/** The written upstreams under the rules. One whose paths have different policies is split. */
export function resolveWritten(
  { config, references }: Written,
  policiesOf: ReturnType<typeof policyMatcher>,
): Resolution {
  const { upstreams, seen }: Resolution = { upstreams: new Map(), seen: [] };
  const taken = new Set(config.upstreams.keys());
  const pinners = new Set([...config.upstreams.values()].map(({ pinnedBy }) => pinnedBy?.upstream));
  const isOff = (name: string | undefined): boolean => {
    const entry = config.upstreams.get(name ?? "");
    if (!name || !entry) return false;
    const subject = { names: [name], origins: [entry.origin], files: [] };
    return isTurnedOff(policiesOf(subject, entry).policies) || isOff(entry.pinnedBy?.upstream);
  };
  for (const [name, entry] of config.upstreams) {
    const own = references.get(name) ?? [];
    // A pin names one upstream, so neither of its ends can be split.
    const isPinned = !!entry.pinnedBy || pinners.has(name);
    const matched = (files: string[]): ScopedPolicies =>
      policiesOf({ names: [name], origins: [entry.origin], files }, entry);
    const whole = isPinned && withWaitsOf(matched([]), matched(own.map(({ file }) => file)));
    const policiesIn = (file: string): ScopedPolicies => whole || matched([file]);
    const parts = [...groupBy(own, ({ file }) => policiesIn(file).key).values()]
      .map((members) => ({ members, ...policiesIn(members[0]?.file ?? "") }))
      .sort(
        (a, b) =>
          Number(hasAfter(a.policies)) - Number(hasAfter(b.policies)) ||
          Number(!!a.scope) - Number(!!b.scope),
      );
    for (const { members, policies, key, scope } of parts.length > 0
      ? parts
      : [{ members: [], ...policiesIn("") }]) {
      const isLeft = isTurnedOff(policies) || (isPinned && isOff(name));
      const part = upstreams.has(name) ? partName(name, { scope }, taken) : name;
      seen.push(...members.map((one) => seenWritten(part, entry, one, isLeft)));
      if (isLeft) continue;
      const updates = entry.updates.map((target) =>
        inFiles(target, (file) => policiesIn(file).key === key),
      );
      upstreams.set(part, {
        ...entry,
        policies,
        partOf: name,
        ...(parts.length > 1 && { updates, scope }),
      });
    }
  }
  return { upstreams, seen };
}

/** What cannot be split waits as a whole if any of its files must, or those would move too early. */
function withWaitsOf(general: ScopedPolicies, { policies }: ScopedPolicies): ScopedPolicies {
  const at = (level: Level): Policy => ({
    ...general.policies[level],
    after: policies[level].after,
    schedule: policies[level].schedule,
  });
  return { ...general, policies: { patch: at("patch"), minor: at("minor"), major: at("major") } };
}

function seenWritten(
  name: string,
  { origin }: UpstreamConfig,
  reference: Reference,
  isOff: boolean,
): SeenReference {
  const { file, line, version, managedBy, isAdvisory } = reference;
  const place = {
    name,
    origin,
    update: {},
    file,
    line,
    held: version && formatVersion(version),
    isAdvisory,
  };
  if (isOff) return { ...place, ignoreReason: TURNED_OFF };
  if (managedBy === "flux") return { ...place, ignoreReason: FLUX_MOVES_IT };
  return managedBy ? { ...place, skipReason: ENCRYPTED } : { ...place, upstream: name };
}
