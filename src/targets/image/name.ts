import { DOCKER_HUB, isRepository, lastPart } from "../../model/image.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { YamlPath } from "../../text/yaml/path.ts";
import type { ImageKeys } from "./places.ts";
import { hasRegistry, parseImage } from "./reference.ts";
import type { ChartTemplates, ValuePath } from "./templates.ts";

/** What stands behind some values: other values that they override, and a chart. */
export interface ValuesContext {
  /** Nearest first. */
  layers: YamlNode[];
  templates?: ChartTemplates;
  /** The chart's Chart.yaml. */
  chartText?: string;
}

export interface ImageName {
  /** With the tag and digest that its last part may have. */
  written: string;
  /** The key that holds the most of it. */
  key: string;
  /** The name without the `registry` that stands beside its map. */
  alone?: string;
}

type Read = (key: string) => string;

const GLOBAL_REGISTRIES = [
  ["global", "imageRegistry"],
  ["global", "image", "registry"],
  ["global", "registry"],
];

/** The name that keys spell together, if any. */
export function imageName(keys: ImageKeys, context: ValuesContext): ImageName | undefined {
  const { layers } = context;
  const read: Read = (key) => {
    const node =
      keys.scalar(key) ??
      (layers.length > 0
        ? firstAt(layers, [...keys.path, keys.spelling?.(key) ?? key])
        : undefined);
    return node?.text?.trim().replace(/\/$/, "") ?? "";
  };
  const key = nameKey(keys, read);
  if (!key) return undefined;
  if (read("newTag") || key === "newName")
    return { key, written: key === "name" ? parseImage(read(key)).name : read(key) };
  const roots = [keys.values, ...layers];
  const spelled = keys.spelling
    ? undefined
    : spelledParts(keys, key, read, roots, context.templates);
  const parts = spelled ?? likelyParts(keys, key, read, context.templates);
  const name = parts.reduceRight((rest, part) => withPrefix(part, rest));
  const own =
    (spelled && hasRegistry(name)) || parts.includes(read("registry"))
      ? ""
      : read("registry") || read("imageRegistry");
  const written = withPrefix(own, name);
  // A whole reference is mostly used as it stands.
  if (hasRegistry(written) || (key === "image" && parseImage(written).name !== written))
    return { key, written };
  // In a chart, only its templates tell whether a `registry` beside `image` belongs to it.
  const beside =
    context.templates || keys.under !== "image"
      ? undefined
      : keys.values.get(...keys.path.slice(0, -1), "registry")?.text;
  const registry = [
    beside && hasRegistry(`${beside}/x`) ? beside : undefined,
    ...GLOBAL_REGISTRIES.map((path) => firstAt(roots, path)?.text),
  ].find((text) => text);
  return {
    key,
    written: registry && isRepository(`${registry}/x`) ? withPrefix(registry, written) : written,
    alone: beside ? written : undefined,
  };
}

function firstAt(roots: readonly YamlNode[], path: YamlPath): YamlNode | undefined {
  return roots.map((root) => root.get(...path)).find((node) => node !== undefined);
}

function nameKey({ under, path }: ImageKeys, read: Read): string | undefined {
  const isImage = /image$/i.test(under);
  const isListed = path.at(-2) === "images" && read("name").includes("/");
  // `name` is an image's only in Kustomize's list, or under a key that says so; `repo` may be git's.
  const isKustomize = read("newTag") || (read("digest") && read("name").includes("/"));
  return [
    "newName",
    "repository",
    "imageRepository",
    ...(isImage ? ["repo"] : []),
    "image",
    "imageName",
    ...(isImage || isKustomize || isListed ? ["name"] : []),
  ].find(read);
}

/** A name that brings its own registry does not get it twice, nor Docker Hub's before it. */
function withPrefix(prefix: string, name: string): string {
  const isNeedless = hasRegistry(name) && (name.startsWith(`${prefix}/`) || prefix === DOCKER_HUB);
  return !prefix || isNeedless ? name : `${prefix}/${name}`;
}

/** The longest name that a template joins around this key. */
function spelledParts(
  { path }: ImageKeys,
  key: string,
  read: Read,
  roots: readonly YamlNode[],
  templates: ChartTemplates | undefined,
): string[] | undefined {
  const own = [...path, key].join(".");
  const isOwn = ({ keys, isAbsolute }: ValuePath): boolean =>
    isAbsolute ? keys.join(".") === own : keys.at(-1) === key && !templates?.read.has(own);
  const textOf = ({ keys, isAbsolute }: ValuePath): string => {
    const isSibling = !isAbsolute || keys.slice(0, -1).join(".") === path.join(".");
    return isSibling
      ? read(keys.at(-1) ?? "")
      : (firstAt(roots, keys)?.text?.replace(/\/$/, "") ?? "");
  };
  const names = (templates?.joined ?? []).flatMap((parts) => {
    const at = parts.findIndex((part) => typeof part !== "string" && part.some(isOwn));
    if (at === -1) return [];
    const texts = parts.map((part, index) => {
      if (index === at) return read(key);
      return typeof part === "string" ? part : (part.map(textOf).find((text) => text) ?? "");
    });
    // Only the registry may be left out.
    const given = texts[0] ? texts : texts.slice(1);
    return given.length > 1 && isRepository(parseImage(given.join("/")).name) ? [given] : [];
  });
  return names.sort((a, b) => b.length - a.length)[0];
}

/** With no template to say so, `name` and `namespace` count only where the rest is too short. */
function likelyParts(
  keys: ImageKeys,
  key: string,
  read: Read,
  templates: ChartTemplates | undefined,
): string[] {
  const main = read(key);
  const second = {
    repository: read("image"),
    repo: read("image"),
    imageRepository: read("imageName") || read("image"),
  }[key];
  if (second) return hasRegistry(second) ? [second] : [main, second];
  const isUsedAlone =
    templates?.read.has([...keys.path, key].join(".")) || templates?.read.has(`.${key}`);
  if (isUsedAlone || !/image$/i.test(keys.under)) return [main];
  if (read("namespace") && !main.includes("/")) return [read("namespace"), main];
  const isShort = /^[^/]*[.:][^/]*(\/[^/:]+)?$/.test(withPrefix(read("registry"), main));
  const name = read("name");
  return key !== "name" && name && isShort && name !== lastPart(main) ? [main, name] : [main];
}
