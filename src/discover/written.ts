import type { UpstreamConfig } from "../config/upstream.ts";
import { groupBy } from "../model/group-by.ts";
import { formatVersion } from "../model/version.ts";
import { ENCRYPTED, type Reference } from "../targets/target.ts";
import { partName } from "./names.ts";
import { inFiles } from "./narrow.ts";
import { isTurnedOff, type policyMatcher, type ScopedPolicies } from "./policies.ts";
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
    const policiesIn = (file: string): ScopedPolicies =>
      policiesOf({ names: [name], origins: [entry.origin], files: isPinned ? [] : [file] }, entry);
    const parts = [...groupBy(own, ({ file }) => policiesIn(file).key).values()]
      .map((members) => ({ members, ...policiesIn(members[0]?.file ?? "") }))
      .sort((a, b) => Number(!!a.scope) - Number(!!b.scope));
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
  if (managedBy === "flux") return { ...place, ignoreReason: "Flux's image automation moves it" };
  return managedBy ? { ...place, skipReason: ENCRYPTED } : { ...place, upstream: name };
}
