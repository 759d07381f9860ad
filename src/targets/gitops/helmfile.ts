import { posix } from "node:path";
import { lastPart } from "../../model/image.ts";
import { perTree } from "../../model/tree.ts";
import type { YamlFile } from "../../text/yaml/file.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { type GitLocation, locateUrl } from "./git-ref.ts";
import { HelmfileRepositories, helmfileState } from "./helmfile-repositories.ts";
import { isComputed } from "./manifests.ts";
import { KUSTOMIZATION_PATH } from "./patches.ts";
import { besideFile, scanFiles, type Unreadable } from "./scan.ts";
import {
  type ChartLocation,
  type ChartUse,
  ChartUses,
  inlineValues,
  locate,
  locateHelmChart,
  type ValuesLayer,
  valuesFile,
} from "./use.ts";

const HELMFILE_PATH = /\.(ya?ml|gotmpl)$/i;
// A byte order mark, read as Latin-1, may stand before the first key.
const topLevel = (keys: string): RegExp =>
  new RegExp(`^[\\x80-\\xff]{0,3}["']?(${keys})["']? *:`, "m");
const [RELEASES, STATE] = [topLevel("releases"), topLevel("releases|repositories|bases")];

interface HelmfileRelease {
  name: string;
  node: YamlNode;
  chart: YamlNode;
  version: YamlNode | undefined;
  values: ValuesLayer[];
}

/** The releases and their dependencies in every file with `releases` at its top, whatever its name. */
export const helmfileUses = perTree(async (tree) => {
  const hasClue = (text: string, file: string): boolean =>
    STATE.test(text) && !KUSTOMIZATION_PATH.test(file);
  const { items, unreadable } = await scanFiles(tree, HELMFILE_PATH, hasClue, (file) => [
    { state: helmfileState(file), releases: releasesIn(file) },
  ]);
  const repositories = new HelmfileRepositories(
    items.map(({ state }) => state),
    new Set(items.flatMap(({ state, releases }) => (releases.length > 0 ? state.file : []))),
  );
  const folders = new Set(items.length > 0 ? tree.paths().map((path) => posix.dirname(path)) : []);
  const uses = items
    .flatMap(({ releases }) => releases)
    .flatMap((release): ChartUse[] => {
      const { name, node, version, values } = release;
      const location = locationOf(release, repositories, folders);
      const place = { kind: "helmfile release", name, file: node.file.path, line: node.line };
      return location ? [{ ...place, pin: { version }, ...location, values }] : [];
    });
  const mayBeHelmfile = ({ file, text = "" }: Unreadable): boolean =>
    /helmfile/i.test(file) || (RELEASES.test(text) && /\bchart *:/.test(text));
  return new ChartUses(uses, unreadable.filter(mayBeHelmfile));
});

function releasesIn({ documents }: YamlFile): HelmfileRelease[] {
  const templates = new Map(
    documents
      .flatMap((root) => root.get("templates")?.values ?? [])
      .map((node) => [node.key?.text, node]),
  );
  return documents
    .flatMap((root) => root.get("releases")?.items ?? [])
    .flatMap((node) => {
      const field = (key: string): YamlNode | undefined => inherited(node, key, templates);
      const [name, chart] = [field("name")?.text ?? "", field("chart")];
      const dependencies = (field("dependencies")?.items ?? []).flatMap((entry) => {
        const [chart, version] = [entry.get("chart"), entry.get("version")];
        return chart ? { name, node: entry, chart, version, values: [] } : [];
      });
      const values = [
        ...(field("values")?.items ?? []).flatMap((item) =>
          item.isMap ? inlineValues(item) : valuesFile(item),
        ),
        ...(field("set")?.items ?? []).map((parameter) => ({ parameter })),
      ];
      return [
        ...(chart ? [{ name, node, chart, version: field("version"), values }] : []),
        ...dependencies,
      ];
    });
}

/** A release's own field, or that of a template which it inherits. */
function inherited(
  release: YamlNode,
  key: string,
  templates: ReadonlyMap<string | undefined, YamlNode>,
): YamlNode | undefined {
  const pending = new Set([release]);
  for (const node of pending) {
    const own = node.get(key);
    if (own) return own;
    for (const entry of node.get("inherit")?.items ?? []) {
      const template = templates.get(entry.textAt("template"));
      if (template && !entry.get("except")?.items.some(({ text }) => text === key))
        pending.add(template);
    }
  }
  return undefined;
}

/** `acme/owl` is a folder if there is one, and else a chart of the repository `acme`. */
function locationOf(
  { chart, version }: HelmfileRelease,
  repositories: HelmfileRepositories,
  folders: ReadonlySet<string>,
): ChartLocation | GitLocation | undefined {
  const [written, file] = [chart.text?.trim() ?? "", chart.file.path];
  if (/^\.{0,2}\//.test(written) || folders.has(besideFile(file, written) ?? "")) return undefined;
  if (written.startsWith("git::")) return locateUrl(chart);
  if (isComputed(chart) && !version) return undefined;
  if (isComputed(chart) || written.includes("://")) return locateHelmChart(undefined, chart);
  const [, alias, name] = /^([^/]+)\/(.+)$/.exec(written) ?? [];
  if (!alias || !name) return undefined;
  const urls = repositories.urlsOf(alias, file);
  const [url] = urls;
  if (urls.size === 1) return locate(url, name);
  const skipReason =
    urls.size === 0
      ? `no helmfile declares the repository ${alias}`
      : `several helmfiles declare a repository ${alias}, and this one does not`;
  return version && { chart: lastPart(name), origin: undefined, skipReason };
}
