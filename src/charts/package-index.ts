import type { Draft } from "../model/draft.ts";
import { type FileTree, readYaml } from "../model/tree.ts";
import type { Edit } from "../text/edits.ts";
import { FileError } from "../text/file-error.ts";
import { lineEnding, lineStart } from "../text/lines.ts";
import { writeGoYaml } from "../text/yaml/go-yaml.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { compareChartVersions } from "./chart-version.ts";
import type { Fields } from "./package-metadata.ts";

export const INDEX_FILE = "index.yaml";

/** The entries of one chart in a tree's index.yaml. */
export async function indexEntries(tree: FileTree, name: string): Promise<YamlNode[]> {
  if (!(await tree.read(INDEX_FILE))) return [];
  return (await readYaml(tree, INDEX_FILE)).root.get("entries", name)?.items ?? [];
}

/** Puts an entry where Helm would, in place of those that `isReplaced` picks. All else stays. */
export async function putIndexEntry(
  draft: Draft,
  entry: Fields,
  isReplaced: (old: YamlNode) => boolean,
): Promise<void> {
  const { root, text } = await readYaml(draft, INDEX_FILE);
  const entries = root.get("entries");
  const list = entries?.get(`${entry.name}`);
  if (!entries?.key || [entries, list].some((node) => node?.isFlow && node.end > node.start + 2))
    throw new FileError("is not an index as Helm writes it; run `make index`.", INDEX_FILE);
  const startOf = (node: YamlNode): number => lineStart(text, (node.key ?? node).start);
  const endOf = (node: YamlNode): number => text.indexOf("\n", node.end) + 1 || text.length;
  const placed = (start: number, end: number, lines: string): Edit => {
    const lead = start > 0 && text[start - 1] !== "\n" ? "\n" : "";
    return { start, end, text: (lead + lines).replaceAll("\n", lineEnding(text)) };
  };
  const written = (indent: number): string => writeGoYaml({ [`${entry.name}`]: [entry] }, indent);
  const [first] = list?.items ?? [];
  const edits: Edit[] = [];
  if (list && first) {
    const lines = written(Math.max(first.column - 2, 0)).replace(/.*\n/, "");
    const [replaced, ...stale] = list.items.filter(isReplaced);
    const older = list.items.find(
      (old) => compareChartVersions(old.textAt("version") ?? "", `${entry.version}`) <= 0,
    );
    const at = older ? startOf(older) : endOf(list);
    const gone = replaced ? [replaced, ...stale] : [];
    const here = gone.find((old) => startOf(old) === at);
    edits.push(
      placed(at, here ? endOf(here) : at, lines),
      ...gone.filter((old) => old !== here).map((old) => placed(startOf(old), endOf(old), "")),
    );
  } else if (entries.values.length === 0) {
    edits.push(placed(startOf(entries), endOf(entries), `entries:\n${written(2)}`));
  } else {
    const next = list ?? entries.values.find(({ key }) => (key?.text ?? "") > `${entry.name}`);
    const at = next ? startOf(next) : endOf(entries);
    edits.push(placed(at, list ? endOf(list) : at, written(entries.column)));
  }
  await draft.edit(INDEX_FILE, edits);
}
