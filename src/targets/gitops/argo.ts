import { repositoryPath, section } from "../../model/schema.ts";
import type { TargetKind } from "../target.ts";
import { argoUses } from "./argo-resources.ts";
import { discoverCharts } from "./discovery.ts";
import { gitOpsReferences } from "./references.ts";

const key = "argo";
const resources = "Application or ApplicationSet";

export const argo: TargetKind = {
  key,
  schema: section({ argo: repositoryPath }).transform(({ argo: glob }) => ({
    label: `argo ${glob}`,
    references: async ({ tree, upstream }) =>
      gitOpsReferences({ key, glob, resources }, await argoUses(tree), upstream),
  })),
  discover: async (tree) => discoverCharts(key, await argoUses(tree)),
};
