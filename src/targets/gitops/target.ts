import { originOnGitea } from "../../model/gitea-address.ts";
import { repositoryPath, section } from "../../model/schema.ts";
import type { Reference, TargetKind } from "../target.ts";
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
      async references(context): Promise<Reference[]> {
        const { tree, upstream } = context;
        const { origin } = upstream;
        const all = await read(tree);
        const uses =
          origin.kind === "gitea"
            ? all.traced((url) => (upstream.isOnGiteaAt(url) ? origin : undefined))
            : all;
        return gitOpsReferences({ key, glob, resources }, uses, context);
      },
    })),
    discover: async (tree, giteaUrl) =>
      discoverCharts(
        key,
        (await read(tree)).traced((url) => originOnGitea(url, giteaUrl)),
      ),
  };
}
