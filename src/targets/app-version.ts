import { readChart } from "../charts/chart.ts";
import { repositoryPath, section } from "../model/schema.ts";
import { scalarReference } from "./scalar-reference.ts";
import { type Reference, type TargetKind, unmatched } from "./target.ts";

export const appVersion: TargetKind = {
  key: "appVersion",
  schema: section({ appVersion: repositoryPath }).transform(({ appVersion: folder }) => ({
    label: `appVersion ${folder}`,
    async references({ tree, upstream }): Promise<Reference[]> {
      const chart = await readChart(tree, folder);
      const node = chart.root.get("appVersion");
      if (!node)
        throw unmatched(
          chart.file,
          'has no appVersion; add `appVersion: ""` to have it filled in.',
        );
      return [scalarReference(node, "appVersion", upstream)];
    },
  })),
};
