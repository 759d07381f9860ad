import { annotation, annotationWords, definedKind, isCrd } from "../manifest-data.ts";
import { resourceFinding } from "../resource-finding.ts";
import type { Resource, Rule } from "../rule.ts";

export const syncWave: Rule = ({ pairs }) => {
  const oldCrds = crdsByKind(pairs.flatMap(({ before }) => before ?? []));
  const crds = crdsByKind(pairs.flatMap(({ after }) => after ?? []));
  return pairs.flatMap(({ before, after }) => {
    // Argo CD sees a provider's ConfigMap, not what it holds.
    if (!after || after.provider) return [];
    const crd = laterCrd(after, crds);
    if (crd && !(before && laterCrd(before, oldCrds))) {
      const predicate =
        `is in sync wave ${waveOf(after)}, before its CRD ${crd.name} in wave ${waveOf(crd)}, ` +
        "so a first sync by Argo CD fails. Put the CRD in an earlier wave.";
      return resourceFinding(after, "sync-wave", "warning", predicate);
    }
    if (!before || waveOf(before) === waveOf(after)) return [];
    const predicate = `moves from sync wave ${waveOf(before)} to ${waveOf(after)}.`;
    return resourceFinding(after, "sync-wave", "note", predicate);
  });
};

function waveOf(resource: Resource): number {
  const wave = annotation(resource, "argocd.argoproj.io/sync-wave");
  return /^[+-]?\d+$/.test(wave) ? Number(wave) : 0;
}

function crdsByKind(resources: readonly Resource[]): Map<string, Resource> {
  const crds = resources.filter((resource) => isCrd(resource) && !resource.provider);
  return new Map(crds.map((crd) => [definedKind(crd), crd]));
}

function laterCrd(resource: Resource, crds: Map<string, Resource>): Resource | undefined {
  const crd = crds.get(`${resource.group}/${resource.kind}`);
  // Waves order only what runs in one phase.
  if (!crd || phaseOf(crd) !== phaseOf(resource)) return undefined;
  return waveOf(resource) < waveOf(crd) ? crd : undefined;
}

function phaseOf(resource: Resource): string {
  const [argo] = annotationWords(resource, "argocd.argoproj.io/hook");
  if (argo) return argo;
  const [helm] = annotationWords(resource, "helm.sh/hook");
  if (!helm) return "Sync";
  return helm.startsWith("pre-") ? "PreSync" : "PostSync";
}
