import { listAt, textsAt } from "./manifest-data.ts";

/** One verb on one kind of resource, or on a URL if it has no `group`. */
export interface Permission {
  verb: string;
  group?: string;
  target: string;
  /** The one object that it is limited to. */
  name?: string;
}

/** A rule's lists multiply, so that a short role can stand for millions of permissions. */
export const MAX_PERMISSIONS = 50_000;

const ESCALATING_VERBS = new Set(["escalate", "bind", "impersonate"]);

/** What a role's rules allow, however they are ordered, split or merged. */
export class Permissions {
  /** False past MAX_PERMISSIONS. */
  readonly isComplete: boolean = true;
  private readonly byKey = new Map<string, Permission>();
  /** The lengths of the URL prefixes that end in `*`. */
  private readonly prefixes = new Set<number>();

  constructor(role: unknown) {
    let count = 0;
    for (const permission of expand(listAt(role, "rules"))) {
      this.isComplete = ++count <= MAX_PERMISSIONS;
      if (!this.isComplete) break;
      const { group, target } = permission;
      this.byKey.set(keyOf(permission), permission);
      if (group === undefined && target.endsWith("*")) this.prefixes.add(target.length - 1);
    }
  }

  all(): Permission[] {
    return [...this.byKey.values()];
  }

  covers({ verb, group, target, name }: Permission): boolean {
    const isUrl = group === undefined;
    const targets = isUrl
      ? [...this.prefixes].map((length) => `${target.slice(0, length)}*`)
      : ["*", target.replace(/^[^/]*\//, "*/")];
    const has = (wider: Permission): boolean =>
      this.byKey.has(keyOf(wider)) || this.byKey.has(keyOf({ ...wider, name }));
    return [target, ...targets].some((target) =>
      (isUrl ? [undefined] : [group, "*"]).some(
        (group) => has({ verb, group, target }) || has({ verb: "*", group, target }),
      ),
    );
  }
}

function* expand(rules: readonly unknown[]): Iterable<Permission> {
  for (const rule of rules) {
    const [urls, groups] = [textsAt(rule, "nonResourceURLs"), textsAt(rule, "apiGroups")];
    const [targets, names] = [textsAt(rule, "resources"), textsAt(rule, "resourceNames")];
    for (const verb of textsAt(rule, "verbs")) {
      for (const target of urls) yield { verb, target };
      for (const group of targets.length > 0 ? groups : []) {
        for (const target of targets) {
          for (const name of names.length > 0 ? names : [undefined]) {
            yield { verb, group, target, name };
          }
        }
      }
    }
  }
}

function keyOf({ verb, group, target, name }: Permission): string {
  return JSON.stringify([verb, group, target, name]);
}

export function isSensitive({ verb, group, target }: Permission): boolean {
  const isWildcard = verb === "*" || group === "*" || target.includes("*");
  return isWildcard || ESCALATING_VERBS.has(verb) || (group === "" && target === "secrets");
}

/** A line for each resource, as `get, list on deployments.apps`, with the sensitive ones first. */
export function describePermissions(permissions: readonly Permission[]): string[] {
  const verbs = new Map<string, Set<string>>();
  for (const permission of [...permissions.filter(isSensitive), ...permissions]) {
    const object = objectOf(permission);
    verbs.set(object, (verbs.get(object) ?? new Set<string>()).add(permission.verb));
  }
  return [...verbs].map(
    ([object, set]) => `${set.has("*") ? "every verb" : [...set].sort().join(", ")} on ${object}`,
  );
}

function objectOf({ group, target, name }: Permission): string {
  if (group === undefined) return `the URL ${target}`;
  const named = name === undefined ? "" : ` named ${name}`;
  if (group === "*") return `${target === "*" ? "everything" : target}${named} in every API group`;
  if (target === "*") return `everything${named} in ${group || "the core API"}`;
  return (group ? target.replace(/\/|$/, (slash) => `.${group}${slash}`) : target) + named;
}
