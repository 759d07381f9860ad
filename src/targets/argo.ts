import { repositoryPath, section } from "../model/schema.ts";
import { argoUses } from "./argo-resources.ts";
import { discoverCharts } from "./gitops-discovery.ts";
import { gitOpsSites } from "./gitops-sites.ts";
import type { TargetKind } from "./target.ts";

const key = "argo";
const resources = "Application or ApplicationSet";

export const argo: TargetKind = {
  key,
  schema: section({ argo: repositoryPath }).transform(({ argo: glob }) => ({
    label: `argo ${glob}`,
    sites: async ({ tree, upstream }) =>
      gitOpsSites({ key, glob, resources }, await argoUses(tree), upstream),
  })),
  discover: async (tree) => discoverCharts(key, await argoUses(tree)),
};
