import { repositoryPath, section } from "../model/schema.ts";
import { fluxUses } from "./flux-resources.ts";
import { discoverCharts } from "./gitops-discovery.ts";
import { gitOpsSites } from "./gitops-sites.ts";
import type { TargetKind } from "./target.ts";

const key = "flux";
const resources = "HelmRelease, HelmChart or OCIRepository";

export const flux: TargetKind = {
  key,
  schema: section({ flux: repositoryPath }).transform(({ flux: glob }) => ({
    label: `flux ${glob}`,
    sites: async ({ tree, upstream }) =>
      gitOpsSites({ key, glob, resources }, await fluxUses(tree), upstream),
  })),
  discover: async (tree) => discoverCharts(key, await fluxUses(tree)),
};
