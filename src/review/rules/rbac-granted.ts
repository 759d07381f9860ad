import type { Finding } from "../../model/finding.ts";
import { recordAt, semanticHash, textAt } from "../manifest-data.ts";
import {
  describePermissions,
  isSensitive,
  MAX_PERMISSIONS,
  type Permission,
} from "../permissions.ts";
import { type Grant, isBinding, isRole, RbacModel, selectorsOf } from "../rbac-model.ts";
import { resourceFinding, withList } from "../resource-finding.ts";
import type { Resource, Rule } from "../rule.ts";

interface Sides {
  old: RbacModel;
  next: RbacModel;
  /** The old version of each resource that has one. */
  earlier: Map<Resource | undefined, Resource | undefined>;
}

const RULE = "rbac-granted";
const BUILT_IN = "rbac.authorization.k8s.io/aggregate-to-";
/** Built-in roles that allow nothing sensitive. Any other that we cannot read may allow anything. */
const MODEST_ROLES = new Set([
  "ClusterRole/view",
  "ClusterRole/system:auth-delegator",
  "Role/extension-apiserver-authentication-reader",
]);
const EVERYONE = /^(User|Group) system:(anonymous|(un)?authenticated|serviceaccounts)$/;

/** A permission that is new to a role is the role's finding; a new holder, the binding's. */
export const rbacGranted: Rule = ({ pairs }) => {
  const resources = pairs.flatMap(({ after }) => after ?? []);
  const sides: Sides = {
    old: new RbacModel(pairs.flatMap(({ before }) => before ?? [])),
    next: new RbacModel(resources),
    earlier: new Map(pairs.flatMap(({ before, after }) => (after ? [[after, before]] : []))),
  };
  return resources.flatMap((resource) => {
    if (isRole(resource)) return roleGains(resource, sides);
    return isBinding(resource) ? bindingGains(resource, sides) : [];
  });
};

function roleGains(role: Resource, sides: Sides): Finding[] {
  const { old, next, earlier } = sides;
  const before = earlier.get(role);
  const own = next.ownPermissions(role);
  if (!own.isComplete) {
    if (semanticHash(before?.data.rules) === semanticHash(role.data.rules)) return [];
    const predicate = `has over ${MAX_PERMISSIONS} permissions, too many to compare. Read its rules.`;
    return [resourceFinding(role, RULE, "warning", predicate)];
  }
  const holders = next.grantsOf(role);
  // Beyond this chart's bindings, there is no telling who holds a role.
  const hasOtherHolders =
    holders.length === 0 || aggregationLabels(role).some((label) => label.startsWith(BUILT_IN));
  const isGain = (permission: Permission): boolean =>
    !old.allows(before, permission) &&
    (hasOtherHolders || holders.some((holder) => !old.holds(holder, permission)));
  const takers = before ? newAggregators(before, role, sides) : [];
  const gained = takers.length > 0 ? own.all() : own.all().filter(isGain);
  const selectors = newSelectors(before, role);
  const things = [
    ...selectors.map((selector) => `whatever ClusterRoles labelled ${selector} allow`),
    ...describePermissions(gained),
  ];
  if (things.length === 0) return [];
  const isGrave =
    gained.some(isSensitive) ||
    (before !== undefined && selectors.length > 0) ||
    holders.some(({ subject }) => EVERYONE.test(subject));
  const change = takers.length > 0 ? `is now aggregated into ${takers.join(", ")}, and` : "now";
  const predicate = `${before ? change : "is new and"} allows`;
  return [withList(resourceFinding(role, RULE, isGrave ? "warning" : "note", predicate), things)];
}

/** The roles that take this one's rules in because its labels changed. */
function newAggregators(before: Resource, role: Resource, { old, next, earlier }: Sides): string[] {
  const inChart = next.grantsOf(role).flatMap(({ role: taker }) => {
    const was = earlier.get(taker);
    if (!taker || !was || old.membersOf(was).has(before)) return [];
    return newSelectors(was, taker).length === 0 ? taker.label : [];
  });
  const known = aggregationLabels(before);
  const labels = aggregationLabels(role).filter((label) => !known.includes(label));
  const builtIn = labels.filter((label) => label.startsWith(BUILT_IN));
  const others = inChart.length > 0 ? [] : labels.filter((label) => !builtIn.includes(label));
  return [
    ...builtIn.map((label) => label.replace(BUILT_IN, "ClusterRole/")),
    ...new Set(inChart),
    ...others.map((label) => `the roles that select ${label}`),
  ];
}

/** By convention, the labels by which other ClusterRoles take this one's rules in. */
function aggregationLabels(role: Resource | undefined): string[] {
  const labels = role?.kind === "ClusterRole" ? recordAt(role.data, "metadata", "labels") : {};
  return Object.keys(labels).filter(
    (key) => key.includes("aggregate-to-") && textAt(labels, key) === "true",
  );
}

function newSelectors(before: Resource | undefined, after: Resource): string[] {
  const known = new Set(selectorsOf(before).map(semanticHash));
  return selectorsOf(after)
    .filter((selector) => !known.has(semanticHash(selector)))
    .map((selector) => {
      const labels = Object.entries(recordAt(selector, "matchLabels"));
      const text = labels.map(([key, value]) => `${key}=${textAt(value)}`).join(",");
      return text || JSON.stringify(selector);
    });
}

function bindingGains(binding: Resource, sides: Sides): Finding[] {
  const gains = sides.next.grantsBy(binding).flatMap((grant) => {
    const permissions = gainedBy(grant, sides);
    return permissions ? { ...grant, permissions } : [];
  });
  const [first] = gains;
  if (!first) return [];
  const permissions = gains.flatMap((gain) => gain.permissions);
  const subjects = [...new Set(gains.map(({ subject }) => subject))];
  const isGrave =
    permissions.some(isSensitive) ||
    subjects.some((subject) => EVERYONE.test(subject)) ||
    (!first.role && !MODEST_ROLES.has(first.roleName));
  const found = (predicate: string): Finding =>
    resourceFinding(binding, RULE, isGrave ? "warning" : "note", predicate);
  const gives = `gives ${first.roleName}${first.scope === "*" ? " across the cluster" : ""} to`;
  if (permissions.length === 0) return [withList(found(gives), subjects)];
  const { message, detail } = withList(found(gives), subjects);
  const lead = { ...found(gives), message: `${message} That allows` };
  const whole = withList(lead, describePermissions(permissions));
  return [detail ? { ...whole, detail: `${detail}\n${whole.detail ?? ""}`.trimEnd() } : whole];
}

/** Undefined if the grant is no news, and empty for a role that the chart does not define. */
function gainedBy(grant: Grant, { old, next, earlier }: Sides): Permission[] | undefined {
  const isHeld = ({ roleName }: Grant): boolean =>
    roleName === grant.roleName || roleName === "ClusterRole/cluster-admin";
  if (old.grantsTo(grant).some(isHeld)) return undefined;
  if (!grant.role) return [];
  const permissions = [...next.membersOf(grant.role)].flatMap((role) =>
    next
      .ownPermissions(role)
      .all()
      .filter((one) => old.allows(earlier.get(role), one) && !old.holds(grant, one)),
  );
  return permissions.length > 0 ? permissions : undefined;
}
