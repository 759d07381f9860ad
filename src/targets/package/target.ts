import { readPart } from "../../charts/package-file.ts";
import { repositoryPath, section } from "../../model/schema.ts";
import type { Reference, Target, TargetKind } from "../target.ts";
import { readPackagePin } from "./pin.ts";

export interface PackageTarget extends Target {
  packageFolder: string;
  /** The subchart or additional chart that it follows, if not the main chart. */
  packagePart: string | undefined;
}

export function isPackageTarget(target: Target): target is PackageTarget {
  return "packageFolder" in target;
}

export const chartPackage: TargetKind = {
  key: "package",
  schema: section({ package: repositoryPath, part: repositoryPath.optional() }).transform(
    ({ package: folder, part }): PackageTarget => ({
      label: `package ${folder}${part ? ` ${part}` : ""}`,
      isChart: true,
      isCopy: true,
      packageFolder: folder,
      packagePart: part,
      async references(context): Promise<Reference[]> {
        const found = await readPart(context.tree, folder, part);
        if (found.isLocal) return [];
        const { node, version, skipReason } = await readPackagePin(found, context.upstream);
        const reference: Reference = {
          file: found.file,
          line: node.line,
          version,
          skipReason,
          rewrite: async ({ release }) =>
            (await import("./merge.ts")).mergePackage(context, found, release),
        };
        return [reference];
      },
    }),
  ),
};
