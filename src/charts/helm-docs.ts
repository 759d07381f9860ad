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
  if (text.search(VALUE_ROW) !== -1)
    text = (await valueRowEditor(before, draft, posix.join(folder, "values.yaml")))(text);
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

/** Makes the rows of a table of values show those of `file` that changed. */
export async function valueRowEditor(
  before: FileTree,
  after: FileTree,
  file: string,
  isShownAnew: (json: string) => boolean = () => true,
): Promise<(text: string) => string> {
  const [oldFile, newFile] = [await before.read(file), await after.read(file)];
  if (!oldFile || !newFile || oldFile.bytes.equals(newFile.bytes)) return (text) => text;
  const byRow = async (tree: FileTree): Promise<Map<string, YamlNode>> => {
    const nodes = [...((await readYaml(tree, file)).documents[0]?.walk() ?? [])];
    return new Map(nodes.map(([node, path]) => [rowKey(path), node]));
  };
  const [olds, news] = [await byRow(before), await byRow(after)];
  return (text) =>
    text.replace(
      VALUE_ROW,
      (row, open, key: string, type: string, shown: string, close, about: string) => {
        const [was, now] = [olds.get(key), news.get(key)];
        if (!was || !now || shownValue(was).json === shownValue(now).json) return row;
        if (!isShownAnew(shownValue(now).json)) return row;
        if (!isShown(was, shown))
          return open + key + type + withMembers(shown, was, now) + close + about;
        const { type: kind, json } = shownValue(now);
        // A comment may name the type, as in `# -- (int) …`.
        const typed = /^\(\S+\)/.test(description(now))
          ? type
          : type.replace(/\b(string|int|float|bool|list|object)\b/, kind);
        const described = description(was)
          ? about.replace(description(was), () => description(now))
          : about;
        return open + key + typed + (json === "null" ? "nil" : json) + close + described;
      },
    );
}

function isShown(node: YamlNode, shown: string): boolean {
  const { text } = node;
  if (shown === shownValue(node).json || shown === JSON.stringify(text)) return true;
  return text === "" ? shown === "nil" : Number(shown) === Number(text);
}

/** A value as helm-docs gives it: Go's type for it, and JSON with the keys in order. */
function shownValue(node: YamlNode): { type: string; json: string } {
  const { text, style } = node;
  if (node.isList)
    return { type: "list", json: `[${node.items.map((item) => shownValue(item).json)}]` };
  if (text === undefined) {
    const members = node.values.toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
    return { type: "object", json: `{${members.map(member)}}` };
  }
  if (style === "PLAIN") {
    if (text === "") return { type: "string", json: "null" };
    if (/^(true|True|TRUE|false|False|FALSE)$/.test(text))
      return { type: "bool", json: text.toLowerCase() };
    if (/^[-+]?0[0-7]+$/.test(text)) return { type: "int", json: `${Number.parseInt(text, 8)}` };
    if (/^([-+]?\d+|0x[\da-fA-F]+|0o[0-7]+)$/.test(text))
      return { type: "int", json: `${BigInt(text)}` };
    if (/^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i.test(text))
      return { type: "float", json: `${Number(text)}` };
  }
  return { type: "string", json: JSON.stringify(text) };
}

function nameOf({ key }: YamlNode): string {
  return key?.text ?? "";
}

function member(node: YamlNode): string {
  return (node.key ? `${JSON.stringify(nameOf(node))}:` : "") + shownValue(node).json;
}

/** Where a map or list is not shown as we would show it, each changed value that is there once. */
function withMembers(json: string, before: YamlNode, after: YamlNode): string {
  const old = new Map([...before.walk()].map(([node, path]) => [formatYamlPath(path), node]));
  return [...after.walk()].slice(1).reduce((result, [node, path]) => {
    const was = node.text !== undefined && old.get(formatYamlPath(path));
    const pieces = was ? result.split(member(was)) : [];
    return pieces.length === 2 ? pieces.join(member(node)) : result;
  }, json);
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
