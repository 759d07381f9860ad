import { RELEASE_NAMESPACE } from "../charts/render.ts";
import { groupBy, groupByEach } from "../model/group-by.ts";
import { listAt, recordAt, textAt, textsAt, valueAt } from "./manifest-data.ts";
import { type Permission, Permissions } from "./permissions.ts";
import type { Resource } from "./rule.ts";

/** A binding gives one subject one role. */
export interface Grant {
  /** As `ServiceAccount owl-system/owl`. */
  subject: string;
  /** A namespace, empty for the release's own, or `*` for the whole cluster. */
  scope: string;
  /** As `ClusterRole/view`. */
  roleName: string;
  /** Absent if the chart does not define it. */
  role?: Resource;
}

const RBAC = "rbac.authorization.k8s.io";
const CLUSTER_ADMIN = new Permissions({
  rules: [{ apiGroups: ["*"], resources: ["*"], nonResourceURLs: ["*"], verbs: ["*"] }],
});

export function isRole({ group, kind }: Resource): boolean {
  return group === RBAC && (kind === "Role" || kind === "ClusterRole");
}

export function isBinding({ group, kind }: Resource): boolean {
  return group === RBAC && (kind === "RoleBinding" || kind === "ClusterRoleBinding");
}

export function selectorsOf(role: Resource | undefined): unknown[] {
  return listAt(role?.data, "aggregationRule", "clusterRoleSelectors");
}

/** Who may do what, by the roles and bindings of one version of a chart. */
export class RbacModel {
  private readonly roles = new Map<string, Resource>();
  private readonly permissions = new Map<Resource, Permissions>();
  private readonly members = new Map<Resource, Set<Resource>>();
  private readonly bySubject: Map<string, Grant[]>;
  private readonly byRole: Map<Resource, Grant[]>;

  constructor(resources: readonly Resource[]) {
    for (const role of resources.filter(isRole)) {
      this.roles.set(roleKey(role.kind, role.name, role.namespace), role);
    }
    const grants = resources.filter(isBinding).flatMap((binding) => this.grantsBy(binding));
    this.bySubject = groupBy(grants, ({ scope, subject }) => `${scope} ${subject}`);
    this.byRole = groupByEach(grants, ({ role }) => this.membersOf(role));
  }

  grantsBy({ kind, namespace = "", data }: Resource): Grant[] {
    const [roleKind, name] = [textAt(data, "roleRef", "kind"), textAt(data, "roleRef", "name")];
    const role =
      this.roles.get(roleKey(roleKind, name, namespace)) ?? this.roles.get(roleKey(roleKind, name));
    const scope = kind === "RoleBinding" ? namespace : "*";
    return listAt(data, "subjects").map((entry) => {
      const type = textAt(entry, "kind");
      const home = type === "ServiceAccount" && (textAt(entry, "namespace") || namespace);
      const prefix = home && home !== RELEASE_NAMESPACE ? `${home}/` : "";
      const subject = `${type} ${prefix}${textAt(entry, "name")}`;
      return { subject, scope, roleName: `${roleKind}/${name}`, role };
    });
  }

  /** The grants through which someone has this role, or one that aggregates it. */
  grantsOf(role: Resource): Grant[] {
    return this.byRole.get(role) ?? [];
  }

  /** What the subject of `grant` has in its scope. */
  grantsTo({ subject, scope }: Grant): Grant[] {
    return [...new Set([scope, "*"])].flatMap((s) => this.bySubject.get(`${s} ${subject}`) ?? []);
  }

  ownPermissions(role: Resource): Permissions {
    const permissions = this.permissions.get(role) ?? new Permissions(role.data);
    this.permissions.set(role, permissions);
    return permissions;
  }

  /** A role, and the ClusterRoles that it aggregates, directly or not. */
  membersOf(role: Resource | undefined): Set<Resource> {
    if (!role) return new Set();
    const known = this.members.get(role);
    if (known) return known;
    const members = new Set([role]);
    for (const member of members) {
      for (const selector of selectorsOf(member)) {
        for (const other of this.roles.values()) if (selects(selector, other)) members.add(other);
      }
    }
    this.members.set(role, members);
    return members;
  }

  allows(role: Resource | undefined, permission: Permission): boolean {
    return [...this.membersOf(role)].some((one) => this.ownPermissions(one).covers(permission));
  }

  /** Whether the subject of `grant` has the permission in its scope, by whatever role. */
  holds(grant: Grant, permission: Permission): boolean {
    return this.grantsTo(grant).some(({ role, roleName }) =>
      roleName === "ClusterRole/cluster-admin"
        ? CLUSTER_ADMIN.covers(permission)
        : this.allows(role, permission),
    );
  }
}

function roleKey(kind: string, name: string, namespace = ""): string {
  return `${kind}/${kind === "Role" ? namespace : ""}/${name}`;
}

function selects(selector: unknown, { kind, data }: Resource): boolean {
  const labels = recordAt(data, "metadata", "labels");
  const has = (key: string, values?: string[]): boolean =>
    valueAt(labels, key) !== undefined && (values?.includes(textAt(labels, key)) ?? true);
  const meets = (expression: unknown): boolean => {
    const operator = textAt(expression, "operator");
    const values = operator.endsWith("In") ? textsAt(expression, "values") : undefined;
    return has(textAt(expression, "key"), values) === (operator === "In" || operator === "Exists");
  };
  const wanted = Object.entries(recordAt(selector, "matchLabels"));
  return (
    kind === "ClusterRole" &&
    wanted.every(([key, value]) => has(key, [textAt(value)])) &&
    listAt(selector, "matchExpressions").every(meets)
  );
}
