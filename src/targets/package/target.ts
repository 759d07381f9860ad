import { readPackage } from "../../charts/package-file.ts";
import { repositoryPath, section } from "../../model/schema.ts";
import type { Reference, Target, TargetKind } from "../target.ts";
import { readPackagePin } from "./pin.ts";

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
      isChart: true,
      isCopy: true,
      packageFolder: folder,
      async references(context): Promise<Reference[]> {
        const found = await readPackage(context.tree, folder);
        if (found.isLocal) return [];
        const { node, version } = await readPackagePin(found, context.upstream);
        const reference: Reference = {
          file: found.file,
          line: node.line,
          version,
          rewrite: async ({ release }) =>
            (await import("./merge.ts")).mergePackage(context, found, release),
        };
        return [reference];
      },
    }),
  ),
};
