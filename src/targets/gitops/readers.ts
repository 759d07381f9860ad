import type { FileTree } from "../../model/tree.ts";
import { argoUses } from "./argo-resources.ts";
import { fluxUses } from "./flux-resources.ts";
import type { ChartUses } from "./use.ts";

/** A tool whose files say which charts a cluster runs. */
export interface ChartReader {
  /** Its key in `updates`. */
  key: string;
  /** The kinds of resource that it reads, for a person. */
  resources: string;
  /** Whether a path is, by its name alone, a sign of the tool. `read` goes by content instead. */
  mayHold(path: string): boolean;
  read(tree: FileTree): Promise<ChartUses>;
}

/** The targets, discovery, onboarding and the review all read this list. */
export const CHART_READERS: readonly ChartReader[] = [
  {
    key: "flux",
    resources: "HelmRelease, HelmChart or OCIRepository",
    mayHold: (path) => /(^|\/)kustomization\.ya?ml$|helm-?release/i.test(path),
    read: fluxUses,
  },
  {
    key: "argo",
    resources: "Application or ApplicationSet",
    // Its files have no customary name.
    mayHold: () => false,
    read: argoUses,
  },
];
