import { posix } from "node:path";
import { lastPart } from "../../model/image.ts";
import { perTree } from "../../model/tree.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { type GitLocation, isRemote, locateUrl } from "./git-ref.ts";
import { literal } from "./manifests.ts";
import { scanFiles } from "./scan.ts";
import {
  type ChartUse,
  ChartUses,
  inlineValues,
  locate,
  locateHelmChart,
  type ValuesLayer,
  valuesFile,
} from "./use.ts";

export const FLEET_PATH = /(^|\/)fleet\.ya?ml$/;

/** The remote chart of every Fleet bundle, and each customization that picks another or its version. */
export const fleetUses = perTree(async (tree) => {
  const hasClue = (text: string): boolean => text.includes("helm");
  const { items, unreadable } = await scanFiles(tree, FLEET_PATH, hasClue, ({ documents }) =>
    documents.flatMap(usesIn),
  );
  return new ChartUses(items, unreadable);
});

function usesIn(root: YamlNode): ChartUse[] {
  const file = root.file.path;
  const top = root.get("helm");
  const bundle = root.textAt("name") ?? top?.textAt("releaseName") ?? posix.dirname(file);
  const customized = (root.get("targetCustomizations")?.items ?? []).flatMap((entry, index) => {
    const helm = entry.get("helm");
    const picks = helm && ["repo", "chart", "version"].some((key) => helm.get(key));
    return picks
      ? { name: `${bundle} for ${entry.textAt("name") ?? `target ${index + 1}`}`, helm }
      : [];
  });
  return [...(top ? [{ name: bundle, helm: top }] : []), ...customized].flatMap(
    ({ name, helm }) => {
      const location = locationOf((key) => helm.get(key) ?? top?.get(key));
      const values = [...new Set([top, helm])].flatMap(valuesOf);
      return location
        ? { kind: "Fleet bundle", name, file, line: helm.line, ...location, values }
        : [];
    },
  );
}

function locationOf(field: (key: string) => YamlNode | undefined): GitLocation | undefined {
  const [repository, chart] = [field("repo"), field("chart")];
  const [url, name = ""] = [literal(repository), literal(chart)];
  const isGit = chart && !url && isRemote(name) && !/^oci:|\.(tgz|tar\.gz)$/.test(name);
  if (isGit) return locateUrl(chart);
  // For Fleet a registry's URL names the chart itself.
  const isArtifact = url?.startsWith("oci://") && lastPart(url) === name;
  const location = isArtifact ? locate(url) : locateHelmChart(repository, chart);
  return location && { ...location, pin: { version: field("version") } };
}

/** Fleet lets the files override `values`. */
function valuesOf(helm: YamlNode | undefined): ValuesLayer[] {
  const files = (helm?.get("valuesFiles")?.items ?? []).flatMap((item) => valuesFile(item));
  return [...inlineValues(helm?.get("values")), ...files];
}
