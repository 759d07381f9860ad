import { posix } from "node:path";
import * as z from "zod";
import { repositoryPath, section } from "../model/schema.ts";
import { type FileTree, isForgeFile, readYaml } from "../model/tree.ts";
import type { Edit } from "../text/edits.ts";
import { pathMatcher } from "../text/glob.ts";
import { isSelfContained } from "../text/go-template.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import { isRecord } from "../text/yaml/data.ts";
import { addMissing } from "../text/yaml/insert.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { formatYamlPath, parseYamlPath, type YamlPath } from "../text/yaml/path.ts";

interface Field {
  path: YamlPath;
  value: unknown;
}

const defaults = z.record(z.string(), z.json()).transform((entries, context) =>
  Object.entries(entries).flatMap(([key, value]): Field[] => {
    const path = parseYamlPath(key);
    if (path?.every((step) => typeof step === "string")) return leaves({ path, value });
    const message = 'expected a path of keys, such as a.b["c.d"], with no list index.';
    context.addIssue({ code: "custom", message, path: [key] });
    return [];
  }),
);

/** Fields that every resource of a kind must have. */
export const ensureRule = section({
  kind: z.string().min(1),
  in: repositoryPath.optional(),
  defaults,
});

export type EnsureRule = z.infer<typeof ensureRule>;

function leaves({ path, value }: Field): Field[] {
  if (!isRecord(value) || Object.keys(value).length === 0) return [{ path, value }];
  return Object.entries(value).flatMap(([key, inner]) =>
    leaves({ path: [...path, key], value: inner }),
  );
}

/** A resource that lacks some of its fields. */
export interface Gap {
  file: string;
  line: number;
  resource: string;
  fields: Field[];
  isEncrypted: boolean;
  /** Why the fields cannot be added safely. */
  obstacle?: string;
  edits: Edit[];
}

/** The files that may hold a resource which the rules are about. */
export async function ensuredFiles(
  tree: FileTree,
  rules: readonly EnsureRule[],
): Promise<string[]> {
  if (rules.length === 0) return [];
  const patches = await kustomizePatches(tree);
  const scoped = rules.map(({ kind, in: glob }) => ({ kind, covers: pathMatcher(glob ?? ".") }));
  const files: string[] = [];
  for (const path of tree.paths()) {
    if (!/\.ya?ml$/.test(path) || isForgeFile(path) || patches.has(path)) continue;
    const kinds = scoped.filter(({ covers }) => covers(path)).map(({ kind }) => kind);
    const text = kinds.length > 0 ? ((await tree.read(path))?.bytes.toString() ?? "") : "";
    const named = Array.from(text.matchAll(/\bkind["']?: *["']?(\w+)/g), ([, kind]) => kind);
    if (kinds.some((kind) => named.includes(kind))) files.push(path);
  }
  return files;
}

/** A default added to a patch would override what the patched resource has set. */
async function kustomizePatches(tree: FileTree): Promise<Set<string>> {
  const patches = new Set<string>();
  for (const path of tree.paths().filter((name) => /(^|\/)kustomization\.ya?ml$/.test(name))) {
    if (!(await tree.read(path))?.bytes.includes("patches")) continue;
    const [root] = (await readYaml(tree, path)).documents;
    const entries = ["patches", "patchesStrategicMerge"].flatMap(
      (key) => root?.get(key)?.items ?? [],
    );
    for (const entry of entries)
      patches.add(posix.join(posix.dirname(path), entry.text ?? entry.textAt("path") ?? ""));
  }
  return patches;
}

export async function gapsIn(
  tree: FileTree,
  file: string,
  rules: readonly EnsureRule[],
): Promise<Gap[]> {
  const { documents, text } = await readYaml(tree, file);
  const here = rules.filter((rule) => pathMatcher(rule.in ?? ".")(file));
  return documents.flatMap((document) => {
    const kind = document.get("apiVersion") && document.textAt("kind");
    const wanted = here.filter((rule) => rule.kind === kind).flatMap((rule) => rule.defaults);
    // Where rules overlap, the last one decides.
    const byPath = new Map(wanted.map((field) => [formatYamlPath(field.path), field]));
    const fields = [...byPath.values()].filter(({ path }) => isUnset(document.get(...path)));
    if (fields.length === 0) return [];
    const name = document.textAt("metadata", "name");
    const obstacle = fields.map(({ path }) => obstacleTo(document, path)).find((found) => found);
    const isEncrypted = isSopsEncrypted(text);
    const edits = obstacle || isEncrypted ? [] : addMissing(document, nested(fields));
    const resource = name ? `${kind}/${name}` : `${kind}`;
    return { file, line: document.line, resource, fields, isEncrypted, obstacle, edits };
  });
}

function isUnset(node: YamlNode | undefined): boolean {
  return !node || (node.text === "" && node.style === "PLAIN");
}

function obstacleTo(document: YamlNode, path: YamlPath): string | undefined {
  const { text } = document.file;
  let parent = document;
  for (const [index, step] of path.entries()) {
    const node = parent.get(step);
    const at = formatYamlPath(path.slice(0, index + 1));
    if (!node) {
      const column = parent.values[0]?.key?.column;
      const within = text.slice(parent.start, parent.end + 200);
      const isFilledIn = index < path.length - 1 && new RegExp(`indent ${column}\\b`).test(within);
      return isFilledIn ? `a template may also write its ${at}` : undefined;
    }
    const isInherited = !parent.values.some(({ key }) => key?.text === step);
    if (node.isAlias || isInherited) return `its ${at} is shared with others through an anchor`;
    if (node.isTemplated) return `a template computes its ${at}`;
    if (opensWithin(document, node)) return `its ${at} stands inside a template's condition`;
    if (!node.isMap && !isUnset(node)) return `its ${at} is not a map`;
    parent = node;
  }
  return undefined;
}

/** Whether a condition that began after the resource's `kind` is still open at this node. */
function opensWithin(document: YamlNode, node: YamlNode): boolean {
  const from = document.get("kind")?.end ?? document.start;
  return !isSelfContained(document.file.text.slice(from, Math.max(from, node.key?.start ?? 0)));
}

function nested(fields: readonly Field[]): Record<string, unknown> {
  const keys = new Set(fields.map(({ path }) => String(path[0])));
  return Object.fromEntries(
    [...keys].map((key) => {
      const own = fields.filter(({ path }) => path[0] === key);
      const deeper = own.flatMap(({ path, value }) =>
        path.length > 1 ? { path: path.slice(1), value } : [],
      );
      return [key, deeper.length > 0 ? nested(deeper) : own[0]?.value];
    }),
  );
}
