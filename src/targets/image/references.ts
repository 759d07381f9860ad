import { posix } from "node:path";
import { chartFile } from "../../charts/chart.ts";
import { mayHoldProvider, providerConfigMaps } from "../../charts/provider.ts";
import { ifReadable } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { fullRepository, isRepository, lastPart } from "../../model/image.ts";
import {
  type FileTree,
  isForgeFile,
  perTree,
  readText,
  readYaml,
  requireFile,
  type TreeFile,
} from "../../model/tree.ts";
import { FileError } from "../../text/file-error.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import { escapeRegExp } from "../../text/pattern.ts";
import { YamlFile } from "../../text/yaml/file.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { YamlPath } from "../../text/yaml/path.ts";
import { namingComment } from "./comments.ts";
import { holdsOnlyCrds, plainCrds } from "./crd-text.ts";
import { argumentReferences, isDockerfile } from "./dockerfile.ts";
import { withOverrides } from "./kustomize.ts";
import { imageName } from "./name.ts";
import { DIGEST_KEYS, endsOf, type ImageKeys, imageKeys, imagePlaces, TAG_KEYS } from "./places.ts";
import { hasRegistry, type ImageReference } from "./reference.ts";
import { splitReferences } from "./split.ts";
import type { ChartTemplates } from "./templates.ts";
import { unedited, valuesContexts } from "./value-files.ts";
import { wholeReferences } from "./whole.ts";

export function isYamlPath(path: string): boolean {
  return /\.ya?ml$/i.test(path);
}

export function mayNameImages(path: string): boolean {
  const isTemplate =
    /\.(tpl|gotmpl)$/.test(path) || (isTemplatePath(path) && path.endsWith(".txt"));
  return (
    !isForgeFile(path) &&
    (isYamlPath(path) || path.endsWith(".json") || isTemplate || isDockerfile(path))
  );
}

async function parseIfPossible(
  tree: FileTree,
  path: string,
  text: string,
): Promise<YamlFile | undefined> {
  try {
    const skipped = plainCrds(text);
    return skipped.length > 0
      ? new YamlFile(path, text, undefined, { skipped })
      : await readYaml(tree, path);
  } catch (error) {
    // A template need not be YAML until it is rendered.
    const isTemplate = isTemplatePath(path)
      ? text.includes("{{")
      : /^\uFEFF?[ \t]*\{\{/m.test(text);
    if (error instanceof FileError && isTemplate && !mayHoldProvider(text)) return undefined;
    throw error;
  }
}

const knownIn = perTree(
  () => new WeakMap<TreeFile, { path: string; references: ImageReference[] }>(),
);

/** Every reference that has a tag or a digest, outside provider ConfigMaps. */
export async function imageReferences(tree: FileTree, path: string): Promise<ImageReference[]> {
  const file = await requireFile(tree, path);
  if (path.endsWith(".json") && !isJsonManifest(file.bytes)) return [];
  const known = knownIn(unedited(tree));
  const kept = known.get(file);
  if (kept?.path === path) return kept.references;
  const references = await Promise.all(
    withSharing(await readReferences(tree, path)).map((use) => withNamedTag(tree, path, use)),
  );
  known.set(file, { path, references });
  return references;
}

/** Whether `apiVersion` and `kind` are keys of the outermost object. Nothing is parsed. */
function isJsonManifest(bytes: Buffer): boolean {
  if (!bytes.includes('"apiVersion"') || !bytes.includes('"kind"')) return false;
  const missing = new Set(['"apiVersion"', '"kind"']);
  let depth = 0;
  const tokens = /("[^"\\]*(?:\\.[^"\\]*)*"?)(\s*:\s*(?="))?|[[\]{}]/g;
  for (const [token, text = "", isKey] of bytes.toString("latin1").matchAll(tokens)) {
    if (!text) depth += "[{".includes(token) ? 1 : -1;
    else if (depth === 1 && isKey) missing.delete(text);
    if (missing.size === 0) return true;
  }
  return false;
}

async function readReferences(tree: FileTree, path: string): Promise<ImageReference[]> {
  const text = await readText(tree, path);
  const isData = (isYamlPath(path) && !holdsOnlyCrds(text)) || path.endsWith(".json");
  const yaml = isData ? await parseIfPossible(tree, path, text) : undefined;
  const providers = yaml && mayHoldProvider(text) ? providerConfigMaps(yaml) : [];
  const spans = providers.map(({ document }) => [document.start, document.end] as const);
  const isFree = ({ end }: { end: number }): boolean =>
    !spans.some(([from, to]) => from <= end && end <= to);
  const { maps, places } = imagePlaces(yaml?.documents.filter(isFree) ?? []);
  const split =
    isDockerfile(path) && !yaml ? argumentReferences(text, path) : await splitIn(tree, path, maps);
  const covered = new Set(split.flatMap(({ covers = [] }) => covers.flatMap(endsOf)));
  const whole = wholeReferences(text, path, places).filter(
    (use) => isFree(use) && !covered.has(use.end),
  );
  return [...(await withOverrides(tree, path, whole, places)), ...split];
}

async function splitIn(tree: FileTree, path: string, maps: ImageKeys[]): Promise<ImageReference[]> {
  const found: ImageReference[] = [];
  for (const keys of maps) {
    for (const context of await valuesContexts(tree, path, keys)) {
      const uses = splitReferences(keys, context);
      const { unreadable } = keys;
      found.push(...(unreadable ? uses.map((use) => uneditable(use, unreadable)) : uses));
    }
  }
  return found;
}

function uneditable(use: ImageReference, { line, start, file }: YamlNode): ImageReference {
  const skipReason =
    "this image is in a string whose escapes or folded lines rule out an edit; write the string as a `|` block";
  return { ...use, line, end: start, text: file.text, covers: [], skipReason };
}

/** Images that end at one place have their tag from one anchor, key or argument. */
function withSharing(all: readonly ImageReference[]): ImageReference[] {
  return [...groupBy(all, ({ end }) => end).values()].flatMap((uses) => {
    const named = uses.filter(({ repository }) => repository);
    const distinct = new Map(
      (named.length > 0 ? named : uses).map((use) => [
        `${use.repository} ${use.tag} ${use.digestEnd}`,
        use,
      ]),
    );
    const names = [...new Set(named.map(({ repository }) => repository))];
    return [...distinct.values()].map((use) =>
      names.length > 1
        ? { ...use, sharedWith: names.filter((name) => name !== use.repository) }
        : use,
    );
  });
}

/** The image that a map names with an empty tag or none, which leaves the tag to a template. */
export function untaggedImage(
  map: YamlNode,
  document: YamlNode,
  { path = [], templates }: { path?: YamlPath; templates?: ChartTemplates } = {},
): Pick<ImageReference, "repository" | "lacksRegistry"> | undefined {
  if ([...TAG_KEYS, ...DIGEST_KEYS].some((key) => map.get(key)?.text)) return undefined;
  const name = imageName(imageKeys(map, document, path), { layers: [], templates })?.written;
  if (!name || !isRepository(name)) return undefined;
  return { repository: fullRepository(name), lacksRegistry: !hasRegistry(name) };
}

/** A bare digest's tag is in a comment, or beside that digest in its chart's list of images. */
async function withNamedTag(
  tree: FileTree,
  path: string,
  use: ImageReference,
): Promise<ImageReference> {
  if (use.tag) return use;
  const commented = namingComment(use, (tag) => /\d/.test(tag))?.text;
  const [digest] = /[0-9a-f]{64}/.exec(use.text.slice(Math.max(use.end - 65, 0), use.end)) ?? [];
  if (commented || !digest) return { ...use, namedTag: commented };
  const chart = await ifReadable(() => tree.read(chartFile(posix.dirname(path))));
  const listed = new RegExp(
    String.raw`${escapeRegExp(lastPart(use.repository))}:([\w.-]+)@sha256:${digest}`,
  );
  return { ...use, namedTag: listed.exec(chart?.bytes.toString() ?? "")?.[1] ?? use.namedTag };
}
