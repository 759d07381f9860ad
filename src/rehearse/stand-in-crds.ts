import { listAt, textAt } from "../review/manifest-data.ts";
import type { Resource } from "../review/rule.ts";
import { type Cluster, CRDS_PATH } from "./cluster.ts";

const UNMATCHED = /no matches for kind \\?"(\w+)\\?" in version \\?"([a-z\d.-]+)\/([a-z\d]+)\\?"/g;
/** Kubernetes' own groups that it has dropped, or serves only when told to. */
const UNSERVED_GROUPS =
  /^(settings|auditregistration|internal\.apiserver|storagemigration|resource)\.k8s\.io$/;

/** CRDs that accept anything, for the kinds of other projects, such as ServiceMonitor. */
export class StandInCrds {
  /** Those that were needed, for the report. */
  readonly kinds = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    /** The CRDs of both versions. */
    private readonly shipped: readonly Resource[],
  ) {}

  /** Defines what helm has missed, but for `own` CRDs and Kubernetes' APIs. Says whether there was any. */
  async addMissing(complaint: string, own: readonly Resource[]): Promise<boolean> {
    const missed = new Map(Array.from(complaint.matchAll(UNMATCHED), (match) => [match[0], match]));
    let isAdded = false;
    for (const [, kind = "", group = "", version = ""] of missed.values()) {
      const isKubernetes =
        !group.includes(".") || UNSERVED_GROUPS.test(group) || this.cluster.isBuiltIn(group);
      if (isKubernetes || definitionOf(own, group, kind)) continue;
      if (!(await this.#define(group, version, kind))) continue;
      this.kinds.add(kind);
      isAdded = true;
    }
    if (isAdded) await this.cluster.settle();
    return isAdded;
  }

  async #define(group: string, version: string, kind: string): Promise<boolean> {
    const { api } = this.cluster;
    // Where the new version begins to ship the CRD, it must meet one of that name.
    const real = definitionOf(this.shipped, group, kind)?.data;
    const plural = textAt(real, "spec", "names", "plural") || `${kind.toLowerCase()}s`;
    const name = `${plural}.${group}`;
    const path = `${CRDS_PATH}/${encodeURIComponent(name)}`;
    const held = listAt(JSON.parse((await api.ask("GET", path)).body), "spec", "versions");
    const schema = {
      openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
    };
    const versions = [...held, { name: version, served: true, storage: held.length === 0, schema }];
    if (held.length > 0)
      return (await api.ask("PATCH", path, { spec: { versions } })).status === 200;
    const { status } = await api.ask("POST", CRDS_PATH, {
      // Groups under k8s.io, such as the Gateway API's, need this annotation.
      metadata: { name, annotations: { "api-approved.kubernetes.io": "unapproved, a stand-in" } },
      spec: {
        group,
        names: { kind, plural },
        scope: textAt(real, "spec", "scope") || "Namespaced",
        versions,
      },
    });
    return status === 201;
  }
}

function definitionOf(
  crds: readonly Resource[],
  group: string,
  kind: string,
): Resource | undefined {
  return crds.find(
    ({ data }) =>
      textAt(data, "spec", "group") === group && textAt(data, "spec", "names", "kind") === kind,
  );
}
