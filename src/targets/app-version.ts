import { readChart } from "../charts/chart.ts";
import { discoverAppVersions } from "../discover/app-versions.ts";
import { repositoryPath, section } from "../model/schema.ts";
import { scalarSite } from "./scalar-reference.ts";
import { type Site, type TargetKind, unmatched } from "./target.ts";

export const appVersion: TargetKind = {
  key: "appVersion",
  schema: section({ appVersion: repositoryPath }).transform(({ appVersion: folder }) => ({
    label: `appVersion ${folder}`,
    async sites({ tree, upstream }): Promise<Site[]> {
      const chart = await readChart(tree, folder);
      const node = chart.root.get("appVersion");
      if (!node)
        throw unmatched(
          chart.file,
          'has no appVersion; add `appVersion: ""` to have it filled in.',
        );
      return [scalarSite(node, "appVersion", upstream)];
    },
  })),
  discover: discoverAppVersions,
};
