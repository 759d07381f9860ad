import { groupBy } from "../../model/group-by.ts";
import { FileError } from "../../text/file-error.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import { embeddedYaml } from "../../text/yaml/embedded.ts";
import { YamlFile } from "../../text/yaml/file.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { formatYamlPath, parseYamlPath, type YamlPath } from "../../text/yaml/path.ts";
import { hasRegistry } from "./reference.ts";

export const TAG_KEYS = ["tag", "imageTag", "newTag", "imageVersion", "version"];
export const DIGEST_KEYS = ["digest", "imageDigest", "sha"];

/** Keys that may spell an image together: a map's, or those of a list of `--set` parameters. */
export interface ImageKeys {
  /** The path to them from `values`. */
  path: YamlPath;
  /** The key that they stand under. */
  under: string;
  names: string[];
  scalar(key: string): YamlNode | undefined;
  /** What a key is called among them, where all begin with one word, as `proxyImageTag` does. */
  spelling?(key: string): string;
  /** The document, or the chart's values within it. */
  values: YamlNode;
  /** The source of an Argo CD Application, or the like, that gives those values to a chart. */
  source?: YamlNode;
  /** The string that holds them, where they cannot be edited in it. */
  unreadable?: YamlNode;
}

/** What a scalar is known to hold: an image, a container's image, or Kustomize's `name`. */
export type ImagePlace = "image" | "container" | "selector";

interface Found {
  maps: ImageKeys[];
  /** By the offset at which the scalar's text ends. */
  places: Map<number, ImagePlace>;
}

type Scope = Pick<ImageKeys, "values" | "source" | "unreadable">;

const VALUES_KEY = /^(values|valuesObject|valuesInline|valuesContent)$/;
const VERSION_KEYS = new Set([...TAG_KEYS, ...DIGEST_KEYS, "<<"]);
const IMAGE_KEY = /image(_?(name|ref|reference|url|uri))?$/i;

/** Where documents may name images, the YAML in their strings included. */
export function imagePlaces(documents: readonly YamlNode[]): Found {
  const found: Found = { maps: [], places: new Map() };
  for (const values of documents) visit(values, [], [], { values }, found);
  return found;
}

/** A scalar's text ends before its quote, which may be an escaped one. */
export function endsOf({ end }: { end: number }): number[] {
  return [end, end - 1];
}

function visit(
  node: YamlNode,
  path: YamlPath,
  above: YamlNode[],
  scope: Scope,
  found: Found,
): void {
  if (node.style) {
    const place = scope.unreadable ? undefined : placeOf(node, above);
    if (place) for (const end of endsOf(node)) found.places.set(end, place);
    else if (!node.isAlias) visitString(node, above, scope, found);
    return;
  }
  if (node.isAlias) return;
  const { values, items } = node;
  const chain = [node, ...above];
  if (node.isMap) found.maps.push(...keysIn(node, values, path, scope));
  if (/^(parameters|set|setString)$/.test(node.key?.text ?? ""))
    found.maps.push(...parameters(node, { ...scope, source: above[1] }));
  for (const [index, item] of items.entries()) visit(item, [...path, index], chain, scope, found);
  for (const value of values) {
    const key = value.key?.text ?? "";
    if (value.isMap && VALUES_KEY.test(key) && (path.length > 0 || scope.values.get("kind")))
      visit(value, [], chain, { ...scope, values: value, source: above[0] }, found);
    else visit(value, [...path, key], chain, scope, found);
  }
}

function visitString(node: YamlNode, above: YamlNode[], scope: Scope, found: Found): void {
  // A Chart.yaml's strings are for catalogues.
  if (node.style === "PLAIN" || node.file.path.endsWith("Chart.yaml")) return;
  const text = node.text ?? "";
  const mayHold =
    /(tag|digest|version|sha|registry)["']?: /i.test(text) && /image|repository/i.test(text);
  if (!mayHold && !/path["']?: *["']?\/\S{0,200}\/image\b/.test(text)) return;
  const embedded = embeddedYaml(node);
  const unreadable = scope.unreadable ?? (embedded ? undefined : node);
  for (const values of (embedded ?? parsedAlone(node))?.documents ?? []) {
    if (!values.style) visit(values, [], [], { values, source: above[1], unreadable }, found);
  }
}

function parsedAlone({ file, text = "" }: YamlNode): YamlFile | undefined {
  try {
    return new YamlFile(file.path, text);
  } catch (error) {
    if (error instanceof FileError) return undefined;
    throw error;
  }
}

function placeOf(node: YamlNode, [parent, list]: YamlNode[]): ImagePlace | undefined {
  const key = node.key?.text;
  const listKey = list?.isList ? list.key?.text : undefined;
  if (key === undefined) return /images$/i.test(parent?.key?.text ?? "") ? "image" : undefined;
  if (key === "image" && /^(containers|initContainers)$/.test(listKey ?? "")) return "container";
  const sibling = (form: RegExp): YamlNode | undefined =>
    parent?.values.find((other) => form.test(other.key?.text ?? ""));
  if (key === "name" && listKey === "images" && sibling(/^(newTag|newName|digest)$/))
    return "selector";
  // A variable, a parameter or a JSON patch says beside its value what that is.
  const label = key === "value" ? sibling(/^(name|path)$/)?.text : key;
  const isOfImages =
    /^(name|newName|ref|reference|repository)$/.test(key) &&
    /image$/i.test(parent?.key?.text ?? "");
  const isImage =
    IMAGE_KEY.test(label ?? "") ||
    label?.startsWith("RELATED_IMAGE_") ||
    isOfImages ||
    parent?.key?.text === "images";
  return isImage && !node.text?.trim().includes("\n") ? "image" : undefined;
}

export function imageKeys(
  map: YamlNode,
  values: YamlNode,
  path: YamlPath,
  all = map.values,
): ImageKeys {
  // In a template, the branches of an `if` may each give the same key, and Helm takes a string's last.
  const isLenient = isTemplatePath(map.file.path) || map.file.embedding !== undefined;
  const names = all.map(({ key }) => key?.text ?? "");
  const own = new Map(names.map((name, at) => [name, all[at]]));
  // With no merged or repeated key, a look-up in the map would find no more than `own` has.
  const isComplete = !own.has("<<") && (isLenient || own.size === all.length);
  return {
    path,
    under: map.key?.text ?? "",
    names,
    values,
    scalar(key): YamlNode | undefined {
      const node = isComplete || (isLenient && own.has(key)) ? own.get(key) : map.get(key);
      return node?.text === undefined ? undefined : node;
    },
  };
}

function keysIn(map: YamlNode, values: YamlNode[], path: YamlPath, scope: Scope): ImageKeys[] {
  const names = values.map(({ key }) => key?.text ?? "");
  const mayHold = names.some(
    (name) => VERSION_KEYS.has(name) || /^(image|repository)$|[a-z](Tag|ImageVersion)$/.test(name),
  );
  if (!mayHold) return [];
  const keys = { ...imageKeys(map, scope.values, path, values), ...scope };
  return [keys, ...prefixesIn(keys).map((prefix) => prefixedKeys(keys, prefix))];
}

/** `proxyImage` and `proxyImageTag` are an image of their own, and so is `proxyTag` under `image`. */
function prefixesIn({ names, under, scalar }: ImageKeys): string[] {
  const prefixes = names.flatMap((name) => {
    const [, prefix, ending] = /^(?!imageTag)(\w+?)(ImageTag|ImageVersion|Tag)$/.exec(name) ?? [];
    const isOfImage = /image$/i.test(under) || names.includes(`${prefix}Image`);
    const isTag = ending !== "Tag" || (isOfImage && /\d/.test(scalar(name)?.text ?? ""));
    return prefix && isTag ? prefix : [];
  });
  return [...new Set(prefixes)];
}

function prefixedKeys(keys: ImageKeys, prefix: string): ImageKeys {
  const prefixed = (key: string): string => prefix + key.charAt(0).toUpperCase() + key.slice(1);
  const sharesRegistry =
    !keys.scalar(prefixed("registry")) && !hasRegistry(keys.scalar(prefixed("image"))?.text ?? "");
  const spelling = (key: string): string =>
    key === "registry" && sharesRegistry ? key : prefixed(key);
  const under = /image$/i.test(keys.under) ? keys.under : "";
  return { ...keys, under, names: [], spelling, scalar: (key) => keys.scalar(spelling(key)) };
}

/** Argo CD's `parameters` and the `set` of helmfile or k3s, by the map that each name leads into. */
function parameters({ items, values }: YamlNode, scope: Scope): ImageKeys[] {
  const field = (item: YamlNode, name: string): YamlNode | undefined =>
    item.values.find(({ key }) => key?.text === name);
  const pairs = [
    ...items.map((item) => [field(item, "name")?.text, field(item, "value")] as const),
    ...values.map((value) => [value.key?.text, value] as const),
  ];
  const given = pairs.flatMap(([name = "", node]) => {
    const path = parseYamlPath(name);
    return path && path.length > 1 && node?.style
      ? [{ path: path.slice(0, -1), name: String(path.at(-1)), node }]
      : [];
  });
  return [...groupBy(given, ({ path }) => formatYamlPath(path)).values()].map((group) => {
    const nodes = new Map(group.map(({ name, node }) => [name, node]));
    const path = group[0]?.path ?? [];
    return {
      ...scope,
      path,
      under: String(path.at(-1)),
      names: [...nodes.keys()],
      scalar: (key) => nodes.get(key),
    };
  });
}
