import type { FileTree } from "../../model/tree.ts";
import { argoUses } from "./argo-resources.ts";
import { FLEET_PATH, fleetUses } from "./fleet.ts";
import { fluxUses } from "./flux-resources.ts";
import { helmfileUses } from "./helmfile.ts";
import { k3sUses } from "./k3s.ts";
import { kustomizeUses } from "./kustomize.ts";
import { KUSTOMIZATION_PATH } from "./patches.ts";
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
    resources: "HelmRelease, HelmChart, OCIRepository or GitRepository",
    mayHold: (path) =>
      /(^|\/)(kustomization\.ya?ml$|flux-system\/)|helm-?release|oci-?repository/i.test(path),
    read: fluxUses,
  },
  {
    key: "argo",
    resources: "Application or ApplicationSet",
    mayHold: (path) =>
      /\.(ya?ml|json)$/i.test(path) &&
      /argo-?cd|(^|\/)\.?argo\/|app(lication)?-?sets?\b|app-of-apps|(^|\/)applications\/|\bapplication\.\w+$/i.test(
        path,
      ) &&
      // Spring calls its settings application.yaml.
      !/(^|\/)src\/\w+\/resources\//.test(path),
    read: argoUses,
  },
  {
    key: "kustomize",
    resources: "`helmCharts` entry or remote base",
    mayHold: (path) => KUSTOMIZATION_PATH.test(path),
    read: kustomizeUses,
  },
  {
    key: "helmfile",
    resources: "helmfile release",
    mayHold: (path) =>
      /helmfile[^/]*\.(ya?ml|gotmpl)$|(^|\/)helmfile(s|\.d)?\/|\.ya?ml\.gotmpl$/i.test(path),
    read: helmfileUses,
  },
  {
    key: "fleet",
    resources: "Fleet bundle",
    mayHold: (path) => FLEET_PATH.test(path),
    read: fleetUses,
  },
  {
    key: "k3s",
    resources: "HelmChart of helm.cattle.io",
    mayHold: (path) => /(helm-?chart|k3s|rke2).*\.(ya?ml(\.j2)?|json)$/i.test(path),
    read: k3sUses,
  },
];
