import { repositoryPath, section } from "../../model/schema.ts";
import type { TargetKind } from "../target.ts";
import { discoverCharts } from "./discovery.ts";
import { fluxUses } from "./flux-resources.ts";
import { gitOpsReferences } from "./references.ts";

const key = "flux";
const resources = "HelmRelease, HelmChart or OCIRepository";

export const flux: TargetKind = {
  key,
  schema: section({ flux: repositoryPath }).transform(({ flux: glob }) => ({
    label: `flux ${glob}`,
    references: async ({ tree, upstream }) =>
      gitOpsReferences({ key, glob, resources }, await fluxUses(tree), upstream),
  })),
  discover: async (tree) => discoverCharts(key, await fluxUses(tree)),
};
