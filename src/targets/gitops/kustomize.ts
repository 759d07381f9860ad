import { perTree } from "../../model/tree.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { isRemote, locateUrl } from "./git-ref.ts";
import { KUSTOMIZATION_PATH } from "./patches.ts";
import { scanFiles } from "./scan.ts";
import { type ChartUse, ChartUses, inlineValues, locateHelmChart, valuesFile } from "./use.ts";

/** The `helmCharts` of every kustomization, and what it fetches by URL. */
export const kustomizeUses = perTree(async (tree) => {
  const hasClue = (text: string): boolean => /helmCharts|:\/\/|git@|\.com[:/]|ref=/.test(text);
  const { items, unreadable } = await scanFiles(
    tree,
    KUSTOMIZATION_PATH,
    hasClue,
    ({ documents }) => documents.flatMap((root) => [...chartsIn(root), ...remoteBases(root)]),
  );
  return new ChartUses(items, unreadable);
});

function chartsIn(root: YamlNode): ChartUse[] {
  return (root.get("helmCharts")?.items ?? []).flatMap((entry) => {
    const repository = entry.get("repo");
    const location = repository && locateHelmChart(repository, entry.get("name"));
    if (!location) return [];
    const [file, inline] = [
      valuesFile(entry.get("valuesFile")),
      inlineValues(entry.get("valuesInline")),
    ];
    const merge = entry.textAt("valuesMerge");
    const kept = merge === "replace" && inline.length > 0 ? [] : file;
    return {
      kind: "helmCharts entry",
      name: entry.textAt("releaseName") ?? entry.textAt("name") ?? "",
      file: root.file.path,
      line: entry.line,
      ...location,
      pin: { version: entry.get("version") },
      values: [
        ...(merge === "merge" ? [...inline, ...file] : [...kept, ...inline]),
        ...(entry.get("additionalValuesFiles")?.items ?? []).flatMap((item) => valuesFile(item)),
      ],
    };
  });
}

function remoteBases(root: YamlNode): ChartUse[] {
  return ["resources", "bases", "components"]
    .flatMap((key) => root.get(key)?.items ?? [])
    .filter(({ text = "" }) => isRemote(text))
    .map((entry) => {
      const location = locateUrl(entry);
      // A login in the URL must not reach a message.
      const [, host = ""] =
        /^(?:git::)?(?:[a-z+]+:\/\/)?(?:[^/]*@)?([^/:?]*)/i.exec(entry.text ?? "") ?? [];
      const name = location.origin?.repository ?? host;
      return {
        kind: "remote base",
        name,
        file: root.file.path,
        line: entry.line,
        ...location,
        values: [],
      };
    });
}
