import { readPackage } from "../../charts/package-file.ts";
import { repositoryPath, section } from "../../model/schema.ts";
import type { Site, Target, TargetKind } from "../target.ts";
import { readPin } from "./pin.ts";

export interface PackageTarget extends Target {
  packageFolder: string;
}

export function isPackageTarget(target: Target): target is PackageTarget {
  return "packageFolder" in target;
}

export const chartPackage: TargetKind = {
  key: "package",
  schema: section({ package: repositoryPath }).transform(
    ({ package: folder }): PackageTarget => ({
      label: `package ${folder}`,
      isCopy: true,
      packageFolder: folder,
      async sites(scope): Promise<Site[]> {
        const found = await readPackage(scope.tree, folder);
        if (found.isLocal) return [];
        const { node, version } = await readPin(found, scope.upstream);
        const site: Site = {
          file: found.file,
          line: node.line,
          version,
          rewrite: async ({ release }) =>
            (await import("./merge.ts")).mergePackage(scope, found, release),
        };
        return [site];
      },
    }),
  ),
};
