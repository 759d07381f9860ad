import { posix } from "node:path";
import type { Draft } from "../model/draft.ts";
import { type FileTree, readText, readYaml } from "../model/tree.ts";
import { lineStart } from "../text/lines.ts";
import { escapeRegExp } from "../text/pattern.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { formatYamlPath, type YamlPath } from "../text/yaml/path.ts";
import { readChart } from "./chart.ts";
import { declaredDependencies } from "./dependencies.ts";

const VALUE_ROW = /^(\|\s*)([^|\s]+)(\s*\|[^|\n]*\|\s*`)([^`\n]*)(`\s*\|)(.*)/gm;

interface ChangedValue {
  path: YamlPath;
  before: YamlNode;
  after: YamlNode;
}

/** Makes a helm-docs README say what helm-docs would now say of what changed since `before`. */
export async function updateReadme(draft: Draft, before: FileTree, folder: string): Promise<void> {
  const path = posix.join(folder, "README.md");
  const bytes = (await draft.read(path))?.bytes;
  if (!bytes?.includes("img.shields.io") && !bytes?.includes("|")) return;
  const [old, chart] = [await readChart(before, folder), await readChart(draft, folder)];
  let text = await readText(draft, path);
  if (old.version !== chart.version) text = withBadge(text, "Version", chart.version);
  if (chart.appVersion && old.appVersion !== chart.appVersion)
    text = withBadge(text, "AppVersion", chart.appVersion);
  text = await withRequirements(text, before, draft, folder);
  if (text.search(VALUE_ROW) !== -1) {
    text = withValues(text, await changedValues(before, draft, posix.join(folder, "values.yaml")));
  }
  await draft.write(path, text);
}

function withBadge(text: string, label: string, version: string): string {
  const badge = new RegExp(
    String.raw`(!\[${label}: )[^\]\n]*(\]\(https://img\.shields\.io/badge/${label}-)\S*?(-informational)`,
    "g",
  );
  const inUrl = version.replaceAll("-", "--");
  return text.replace(
    badge,
    (_whole, open, middle, close) => open + version + middle + inUrl + close,
  );
}

async function withRequirements(
  text: string,
  before: FileTree,
  after: FileTree,
  folder: string,
): Promise<string> {
  const old = (await declaredDependencies(before, folder)).dependencies;
  return (await declaredDependencies(after, folder)).dependencies.reduce(
    (result, { name, version, node }, index) => {
      const was = old[index];
      if (was?.name !== name || was.version === version) return result;
      const alias = node.textAt("alias");
      const title = escapeRegExp(alias ? `${alias}(${name})` : name);
      const row = new RegExp(
        String.raw`^(\|[^|\n]*\| *${title} *\| *)${escapeRegExp(was.version)}(?= *\|)`,
        "gm",
      );
      return result.replace(row, (_whole, head) => head + version);
    },
    text,
  );
}

async function changedValues(
  before: FileTree,
  after: FileTree,
  file: string,
): Promise<ChangedValue[]> {
  const [oldFile, newFile] = [await before.read(file), await after.read(file)];
  if (!oldFile || !newFile || oldFile.bytes.equals(newFile.bytes)) return [];
  const scalars = async (tree: FileTree): Promise<[YamlNode, YamlPath][]> =>
    [...((await readYaml(tree, file)).documents[0]?.walk() ?? [])].filter(
      ([node]) => node.text !== undefined,
    );
  const old = new Map((await scalars(before)).map(([node, path]) => [formatYamlPath(path), node]));
  return (await scalars(after)).flatMap(([node, path]) => {
    const was = old.get(formatYamlPath(path));
    return was && was.text !== node.text ? [{ path, before: was, after: node }] : [];
  });
}

function withValues(text: string, changes: readonly ChangedValue[]): string {
  const byRow = new Map<string, ChangedValue[]>();
  for (const change of changes) {
    for (const depth of change.path.keys()) {
      const key = rowKey(change.path.slice(0, depth + 1));
      byRow.set(key, [...(byRow.get(key) ?? []), change]);
    }
  }
  return text.replace(
    VALUE_ROW,
    (row, open, key: string, type: string, shown: string, close, about: string) => {
      const inRow = byRow.get(key) ?? [];
      const own = inRow.find(({ path }) => rowKey(path) === key);
      if (!own) return open + key + type + inRow.reduce(withMember, shown) + close + about;
      const old = own.before.text ?? "";
      const isNumber = old !== "" && Number(shown) === Number(old);
      if (shown !== JSON.stringify(old) && !isNumber && !(shown === "nil" && old === ""))
        return row;
      const described = about.replace(description(own.before), () => description(own.after));
      const asString = type.replace(/\b(float|int)\b/, "string");
      return (
        open +
        key +
        asString +
        JSON.stringify(own.after.text) +
        close +
        (description(own.before) ? described : about)
      );
    },
  );
}

/** A documented map or list is shown as one piece of JSON. */
function withMember(json: string, { path, before, after }: ChangedValue): string {
  const step = path.at(-1);
  const name = typeof step === "string" ? `${JSON.stringify(step)}:` : "";
  const pieces = json.split(name + JSON.stringify(before.text));
  return pieces.length === 2 ? pieces.join(name + JSON.stringify(after.text)) : json;
}

function rowKey(path: YamlPath): string {
  return formatYamlPath(path)
    .replace(/\[("[^"]*")\]/g, ".$1")
    .replace(/^\./, "");
}

function description({ key, file }: YamlNode): string {
  const start = key ? lineStart(file.text, key.start) : 0;
  const above = file.text.slice(lineStart(file.text, Math.max(start - 1, 0)), start);
  return /^\s*# -- (.*\S)/.exec(above)?.[1] ?? "";
}
