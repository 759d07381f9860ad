import { type Policies, type Policy, type PolicyRule, policyOnly } from "../config/policy.ts";
import { type Origin, sourceOf } from "../model/origin.ts";
import type { Level } from "../model/version.ts";
import { nameMatcher, pathMatcher } from "../text/glob.ts";
import { asName } from "./names.ts";

/** What a rule's `match` is held against. */
export interface RuleSubject {
  names: readonly string[];
  origins: readonly Origin[];
  files: readonly string[];
}

export interface ScopedPolicies {
  policies: Policies;
  /** Equal for equal policies. */
  key: string;
  /** Names the `paths` that made them differ from those of the origin's other references. */
  scope: string | undefined;
}

/** Applies every rule that matches, in order, and then a written upstream's own keys. */
export function policyMatcher(
  rules: readonly PolicyRule[],
): (subject: RuleSubject, own?: Policy) => ScopedPolicies {
  const compiled = rules.map((rule) => {
    const { name, source, paths } = rule.match;
    const lower = source?.map((glob) => glob.toLowerCase());
    return {
      rule,
      isName: name && nameMatcher(name),
      isSource: lower && nameMatcher(lower),
      isPath: paths && pathMatcher(paths),
    };
  });
  const general = scoped([], {});
  return ({ names, origins, files }, own) => {
    const matching = compiled
      .filter(
        ({ isName, isSource, isPath }) =>
          (!isName || names.some(isName)) &&
          (!isSource || origins.some((origin) => isSource(sourceOf(origin).toLowerCase()))) &&
          (!isPath || files.some(isPath)),
      )
      .map(({ rule }) => rule);
    return own || matching.length > 0 ? scoped(matching, own ?? {}) : general;
  };
}

function scoped(matching: readonly PolicyRule[], own: Policy): ScopedPolicies {
  const policies = applied(matching, own);
  const key = keyOf(policies);
  const anywhere = matching.filter(({ match }) => !match.paths);
  const isGeneral = key === keyOf(applied(anywhere, own));
  const paths = matching.flatMap(({ match }) => match.paths ?? []);
  return { policies, key, scope: isGeneral ? undefined : asName(paths.join(" "), 60) };
}

function applied(rules: readonly PolicyRule[], own: Policy): Policies {
  const at = (level: Level): Policy =>
    Object.assign(
      {},
      ...rules.filter(({ match }) => match.update?.includes(level) ?? true).map(policyOnly),
      policyOnly(own),
    );
  return { patch: at("patch"), minor: at("minor"), major: at("major") };
}

function keyOf(policies: Policies): string {
  return JSON.stringify(Object.values(policies).map((policy) => Object.entries(policy).sort()));
}

export function isTurnedOff(policies: Policies): boolean {
  return Object.values(policies).every(({ enabled }) => enabled === false);
}

export function hasAfter(policies: Policies): boolean {
  return Object.values(policies).some(({ after }) => after);
}

/** Equal for the references of one environment. */
export function afterKey({ policies }: ScopedPolicies): string {
  return JSON.stringify(Object.values(policies).map(({ after }) => after || null));
}
