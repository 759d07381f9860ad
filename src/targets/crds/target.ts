import { posix } from "node:path";
import { chartsAround, readChart } from "../../charts/chart.ts";
import { Refusal } from "../../model/finding.ts";
import { releaseName, repositoryPath, section } from "../../model/schema.ts";
import { type FileTree, isWithin } from "../../model/tree.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { scalarReference } from "../scalar-reference.ts";
import { type Reference, type TargetKind, unmatched } from "../target.ts";

export const crds: TargetKind = {
  key: "crds",
  schema: section({
    crds: repositoryPath,
    asset: releaseName.optional(),
    file: repositoryPath.optional(),
  })
    .refine(({ asset, file }) => !asset || !file, "expected `asset` or `file`, not both.")
    .transform(({ crds: folder, ...where }) => ({
      label: `crds ${folder}`,
      isCopy: true,
      async references(context): Promise<Reference[]> {
        if (!context.tree.paths().some((path) => isWithin(path, folder)))
          throw unmatched(folder, "is no folder with files in it; correct `crds` in the config.");
        const node = await recordedBase(context.tree, folder);
        // Nothing else records what the copies came from, so it moves with them.
        const record = scalarReference(node, "appVersion", context.upstream);
        const rewrite: Reference["rewrite"] = async (input) => {
          const { mergeCrds } = await import("./merge.ts");
          const merged = await mergeCrds(context, { folder, where, record }, input.release);
          return { ...merged, ...(await record.rewrite(input)) };
        };
        return [{ ...record, rewrite }];
      },
    })),
};

async function recordedBase(tree: FileTree, folder: string): Promise<YamlNode> {
  for (const around of await chartsAround(tree, posix.join(folder, "Chart.yaml"))) {
    const chart = await readChart(tree, around);
    const node = chart.root.get("appVersion");
    if (node && chart.appVersion) return node;
  }
  const reason =
    "no chart around it has an appVersion, so its local changes cannot be told from the upstream's. Set appVersion to the release that the CRDs were copied from.";
  throw new Refusal("base-missing", reason, { file: folder });
}
