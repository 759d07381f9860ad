// Pairs of chart versions, and what a real API server makes of the upgrade from one to the other.
//
// Each of UPGRADES is an `Upgrade`. `upgradeFiles(pair)` gives its two charts, in the folders
// `old/` and `new/`. The verdicts are those of `helm install owl old`, which always succeeds, and
// then `helm upgrade owl new`, both with --no-hooks in the namespace `release-namespace`.
// They say nothing of whether `new/` can be installed afresh. Pairs share the names of
// cluster-wide objects, so a server that is used again must be emptied in between.
import { chart, type Manifests } from "./manifests.ts";
import { CRD_UPGRADES } from "./upgrades/crds.ts";
import { IMMUTABLE_UPGRADES } from "./upgrades/immutable.ts";
import { INVALID_UPGRADES } from "./upgrades/invalid.ts";
import type { Files } from "./workspace.ts";

export interface Upgrade {
  /** The one thing that changes. No two pairs have the same. */
  about: string;
  old: Manifests;
  next: Manifests;
  helm3: "accepted" | "refused";
  helm4: "accepted" | "refused";
  /** Only a whole cluster refuses it, with hooks and controllers. A bare server accepts it. */
  needsCluster: boolean;
}

export const UPGRADES: Upgrade[] = [
  ...IMMUTABLE_UPGRADES,
  ...INVALID_UPGRADES,
  ...CRD_UPGRADES,
].map(([about, verdict, old, next, needs]) => ({
  about,
  old,
  next,
  helm3: verdict === "refused" || verdict === "Helm 3 refuses" ? "refused" : "accepted",
  helm4: verdict === "refused" || verdict === "Helm 4 refuses" ? "refused" : "accepted",
  needsCluster: needs === "needs a cluster",
}));

export function upgradeFiles({ old, next }: Upgrade): Files {
  return { ...chart("old", old), ...chart("new", next) };
}
