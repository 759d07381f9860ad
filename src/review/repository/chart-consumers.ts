import { posix } from "node:path";
import { chartFolders, readChart } from "../../charts/chart.ts";
import { declaredDependencies, localFolder } from "../../charts/dependencies.ts";
import { lockEntry } from "../../charts/lock.ts";
import { ifReadable } from "../../model/finding.ts";
import { chartOrigin, type Origin } from "../../model/origin.ts";
import { type FileTree, readYaml } from "../../model/tree.ts";
import { CHART_READERS } from "../../targets/gitops/readers.ts";
import type { ChartUse } from "../../targets/gitops/use.ts";
import { isRecord, loadDocuments } from "../../text/yaml/data.ts";
import { MAX_DEPTH, TOO_DEEP } from "../../text/yaml/limits.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { Overrides } from "../rules/override-orphaned.ts";

/** A parent chart, HelmRelease or Application, as the consumer of one chart. */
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
    consumers.push((await reader.read(tree)).all.map(gitOpsConsumer));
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

function gitOpsConsumer({
  kind,
  name,
  file,
  line,
  chart,
  origin,
  pin,
  values,
}: ChartUse): ChartConsumer {
  const overrides = async (): Promise<Overrides> => {
    const { map, text, parameters } = values;
    const data = map ? dataOf(map) : parsed(text?.text ?? "", file);
    for (const item of parameters?.items ?? []) {
      const steps = (item.textAt("name") ?? "").split(/(?<!\\)\./);
      if (steps.length > MAX_DEPTH) throw item.file.fault(TOO_DEEP, item.start);
      setValue(data, steps, item.textAt("value") ?? "");
    }
    const lineOf = (path: readonly string[]): number =>
      map?.get(...path)?.key?.line ?? (text ?? parameters)?.line ?? line;
    return { label: `${kind}/${name}`, file, values: data, lineOf };
  };
  return {
    id: `${file} ${kind}/${name} ${chart}`,
    chart,
    origin,
    version: pin.version?.text,
    overrides,
  };
}

function setValue(
  data: Record<string, unknown>,
  [step = "", ...rest]: string[],
  value: string,
): void {
  const key = step.replaceAll("\\.", ".");
  if (key === "__proto__" || key.includes("[")) return;
  const inner = Object.hasOwn(data, key) && isRecord(data[key]) ? data[key] : {};
  data[key] = rest.length > 0 ? inner : ({ true: true, false: false }[value] ?? value);
  if (rest.length > 0) setValue(inner, rest, value);
}

/** A map as typed data. The file is read again, since its nodes hold every scalar as a string. */
function dataOf(node: YamlNode | undefined): Record<string, unknown> {
  if (!node?.isMap) return {};
  const { documents, masked, path } = node.file;
  const all = loadDocuments(masked, path);
  for (const [index, document] of documents.entries()) {
    if (node.start < document.start || node.start > document.end) continue;
    const [, at = []] =
      [...document.walk()].find(([other]) => other.isMap && other.start === node.start) ?? [];
    const found = at.reduce<unknown>((data, step) => Object(data)[step], all[index]);
    return isRecord(found) ? structuredClone(found) : {};
  }
  return {};
}

function parsed(text: string, file: string): Record<string, unknown> {
  const [data] = loadDocuments(text, file);
  return isRecord(data) ? data : {};
}
