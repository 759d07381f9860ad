import { posix } from "node:path";
import { chartFolders, readChart } from "../../charts/chart.ts";
import { declaredDependencies, localFolder } from "../../charts/dependencies.ts";
import { lockEntry } from "../../charts/lock.ts";
import { ifReadable } from "../../model/finding.ts";
import { chartOrigin, type Origin } from "../../model/origin.ts";
import { type FileTree, readYaml } from "../../model/tree.ts";
import { CHART_READERS } from "../../targets/gitops/readers.ts";
import type { ChartUse } from "../../targets/gitops/use.ts";
import type { Overrides } from "../rules/override-orphaned.ts";
import { dataOf, overridesOf } from "./consumer-values.ts";

/** A parent chart, or a release of a tool such as Flux, as the consumer of one chart. */
export interface ChartConsumer {
  /** The same in two versions of the repository. */
  id: string;
  chart: string | undefined;
  /** Where the chart comes from: an upstream, or a folder of the repository. */
  origin?: Origin;
  folder?: string;
  version: string | undefined;
  overrides(): Promise<Overrides>;
}

export async function chartConsumers(tree: FileTree): Promise<ChartConsumer[]> {
  const consumers: ChartConsumer[][] = [];
  for (const reader of CHART_READERS)
    consumers.push(
      (await reader.read(tree)).all.flatMap((use) =>
        use.pin.git ? [] : gitOpsConsumer(tree, use),
      ),
    );
  for (const folder of chartFolders(tree)) {
    // A chart that cannot be read is `check`'s to report.
    consumers.push((await ifReadable(() => parentAsConsumers(tree, folder))) ?? []);
  }
  return consumers.flat();
}

async function parentAsConsumers(tree: FileTree, parent: string): Promise<ChartConsumer[]> {
  const declared = await declaredDependencies(tree, parent);
  const consumers: ChartConsumer[] = [];
  for (const dependency of declared.dependencies) {
    const { name, repository, node } = dependency;
    const key = node.textAt("alias") ?? name;
    const file = posix.join(parent, "values.yaml");
    consumers.push({
      id: `${parent} ${key}`,
      chart: name,
      origin: chartOrigin(repository, name),
      folder: repository ? localFolder(parent, repository) : posix.join(parent, "charts", name),
      version:
        (await lockEntry(tree, declared, dependency))?.textAt("version") ?? dependency.version,
      async overrides(): Promise<Overrides> {
        const [root] = (await tree.read(file)) ? (await readYaml(tree, file)).documents : [];
        const [own, global] = [root?.get(key), root?.get("global")];
        return {
          label: `Chart/${(await readChart(tree, parent)).name}`,
          file,
          values: { ...(global && { global: dataOf(global) }), ...dataOf(own) },
          lineOf: (path) => own?.get(...path)?.key?.line,
        };
      },
    });
  }
  return consumers;
}

function gitOpsConsumer(tree: FileTree, use: ChartUse): ChartConsumer {
  const { kind, name, file, chart, origin, pin } = use;
  return {
    id: `${file} ${kind}/${name} ${chart}`,
    chart,
    origin,
    version: pin.version?.text,
    overrides: () => overridesOf(tree, use),
  };
}
