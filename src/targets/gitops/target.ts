import { repositoryPath, section } from "../../model/schema.ts";
import type { TargetKind } from "../target.ts";
import { discoverCharts } from "./discovery.ts";
import { CHART_READERS, type ChartReader } from "./readers.ts";
import { gitOpsReferences } from "./references.ts";

export const GITOPS_KINDS: readonly TargetKind[] = CHART_READERS.map(kindOf);

function kindOf({ key, resources, read }: ChartReader): TargetKind {
  return {
    key,
    schema: section({ [key]: repositoryPath }).transform(({ [key]: glob = "" }) => ({
      label: `${key} ${glob}`,
      isChart: true,
      references: async (context) =>
        gitOpsReferences({ key, glob, resources }, await read(context.tree), context),
    })),
    discover: async (tree) => discoverCharts(key, await read(tree)),
  };
}
