import { posix } from "node:path";
import { mayHoldProvider, providerConfigMaps } from "../../charts/provider.ts";
import { fullRepository, isRepository } from "../../model/image.ts";
import { type FileTree, readText, readYaml, requireFile, type TreeFile } from "../../model/tree.ts";
import type { Edit } from "../../text/edits.ts";
import { FileError } from "../../text/file-error.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import { lineNumbers, lineStart } from "../../text/lines.ts";
import type { YamlFile } from "../../text/yaml/file.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import { namingComment } from "./comments.ts";

/** A use of an image, written whole or split over several keys. */
export interface ImageReference {
  /** In full, with its registry. */
  repository: string;
  tag: string | undefined;
  /** The tag that a comment gives for a bare digest. */
  namedTag?: string;
  /** Why it is dead text, which is never edited and holds no version. */
  ignoreReason?: string;
  /** Why it cannot be edited, and what to write. */
  skipReason?: string;
  hasDigest: boolean;
  /** Where its tag, or else its digest, ends. */
  end: number;
  /** Where a digest under a key of its own ends. */
  digestEnd?: number;
  line: number;
  inComment: boolean;
  /** Whether it is plainly an image, and not only shaped like one. */
  isEvident: boolean;
  /** Split over keys that name no registry, so that a template may add any. */
  lacksRegistry?: boolean;
  text: string;
  edits(tag: string, digest: string): Edit[];
}

const WHOLE =
  /(?<![\w./@%$]|[\w}%]-)(?:docker:\/\/|oci:\/\/)?((?:[a-zA-Z0-9.-]+(?::\d+)?\/)?[a-z0-9][a-z0-9._/-]*)(?::(\w(?:[\w.-]{0,126}\w)?))?(?:@(sha256:[0-9a-f]{64}))?/dg;
/** What follows a reference goes on with it, unless it only closes a template's branch. */
const UNFINISHED = /^(?!\{\{-? ?(?:end|else)\b)(\.?[$%{*]|[/:@]\S)/;
const HOST = /^([^/]*[.:][^/]*|localhost)\//;
const TAG_KEYS = ["tag", "imageTag", "newTag", "imageVersion", "version"];
const DIGEST_KEYS = ["digest", "imageDigest", "sha"];
const DIGEST = /^(@?sha256:)?[0-9a-f]{64}$/;

export function isYamlPath(path: string): boolean {
  return /\.ya?ml$/.test(path);
}

export function mayNameImages(path: string): boolean {
  const isDockerfile = /(^|\.)(docker|container)file($|\.)/i.test(posix.basename(path));
  const isTemplate =
    /\.(tpl|gotmpl)$/.test(path) || (isTemplatePath(path) && path.endsWith(".txt"));
  return !path.startsWith(".github/") && (isYamlPath(path) || isTemplate || isDockerfile);
}

const known = new WeakMap<TreeFile, { path: string; references: ImageReference[] }>();

/** Every reference that has a tag or a digest, outside provider ConfigMaps. */
export async function imageReferences(tree: FileTree, path: string): Promise<ImageReference[]> {
  const file = await requireFile(tree, path);
  const kept = known.get(file);
  if (kept?.path === path) return kept.references;
  const references = await readReferences(tree, path);
  known.set(file, { path, references });
  return references;
}

async function readReferences(tree: FileTree, path: string): Promise<ImageReference[]> {
  const text = await readText(tree, path);
  const yaml = isYamlPath(path) ? await parseIfPossible(tree, path, text) : undefined;
  const providers = yaml && mayHoldProvider(text) ? providerConfigMaps(yaml) : [];
  const spans = providers.map(({ document }) => [document.start, document.end] as const);
  return [...wholeReferences(text, path), ...(yaml ? splitReferences(yaml) : [])]
    .filter(({ end }) => !spans.some(([from, to]) => from <= end && end <= to))
    .map((use) =>
      use.tag ? use : { ...use, namedTag: namingComment(use, (tag) => /\d/.test(tag))?.text },
    );
}

async function parseIfPossible(
  tree: FileTree,
  path: string,
  text: string,
): Promise<YamlFile | undefined> {
  try {
    return await readYaml(tree, path);
  } catch (error) {
    // A template need not be YAML until it is rendered.
    const isTemplate = isTemplatePath(path) ? text.includes("{{") : /^\s*\{\{/m.test(text);
    if (error instanceof FileError && isTemplate && !mayHoldProvider(text)) return undefined;
    throw error;
  }
}

function wholeReferences(text: string, path: string): ImageReference[] {
  const lineAt = lineNumbers(text);
  const references: ImageReference[] = [];
  for (const match of text.matchAll(WHOLE)) {
    const [whole, name = "", tag, digest] = match;
    if (!tag && !digest) continue;
    const end = match.index + whole.length;
    const near = text.slice(Math.max(match.index - 500, 0), match.index);
    const before = near.slice(lineStart(near, near.length));
    const isUnfinished = UNFINISHED.test(text.slice(end, end + 12));
    const isPlaced = /(image\w*["']?\s*[:=]|FROM( --\S+)?|--from=)\s*["']?$/i.test(before);
    // `redis:6379` is a host and its port, unless it stands where an image does.
    const isAddress = !name.includes("/") && /^\d+$/.test(tag ?? "") && !isPlaced;
    const isChartTag = path.endsWith("Chart.yaml") && before.includes("#!BuildTag");
    // An action or a variable may give the start of a name, unless that has its registry.
    const isTail = before.endsWith("}") && !HOST.test(name);
    if (isUnfinished || isTail || isAddress || isChartTag) continue;
    const replace = (group: number, value: string): Edit[] => {
      const [start, stop] = match.indices?.[group] ?? [];
      return start === undefined || stop === undefined ? [] : [{ start, end: stop, text: value }];
    };
    references.push({
      repository: fullRepository(name),
      tag,
      hasDigest: digest !== undefined,
      end,
      line: lineAt(match.index),
      inComment: /(^|\s)#|\/\*/.test(before),
      isEvident: isPlaced || (/^[^/]+\.[^/]+\/.+\//.test(name) && !whole.startsWith("oci:")),
      text,
      edits: (newTag, newDigest) => [...replace(2, newTag), ...replace(3, newDigest)],
    });
  }
  return references;
}

function splitReferences(file: YamlFile): ImageReference[] {
  return file.documents.flatMap((document) => {
    const maps = [...document.walk()]
      .map(([node]) => node)
      .filter((node) => node.isMap && !node.isAlias);
    return maps.flatMap((map) => splitReference(map, document) ?? []);
  });
}

function splitReference(map: YamlNode, document: YamlNode): ImageReference | undefined {
  // In a template, the branches of an `if` may each give the same key.
  const own = new Map(
    isTemplatePath(map.file.path) ? map.values.map((node) => [node.key?.text, node]) : [],
  );
  const scalar = (key: string): YamlNode | undefined => {
    const node = own.get(key) ?? map.get(key);
    return node?.text === undefined ? undefined : node;
  };
  const [, name = "", nameTag] = /^(.*?)(?::([\w.-]+))?$/.exec(splitName(map, scalar)) ?? [];
  if (!isRepository(name)) return undefined;

  // A tag within the name is a whole reference, which leaves only the digest to be moved here.
  const tagNode = nameTag ? undefined : TAG_KEYS.map(scalar).find((node) => node !== undefined);
  const digests = DIGEST_KEYS.flatMap((key) => scalar(key) ?? []).filter(({ text }) => text);
  const digestNode = digests.find(({ text = "" }) => DIGEST.test(text));
  const strangeDigest = digestNode ? undefined : digests.find(({ key }) => key?.text !== "sha");
  const [, tag, inlineDigest] =
    /^(?!sha256:)([\w.+-]+)?(?:@(sha256:\w+))?$/.exec(tagNode?.text ?? "") ?? [];
  const onlyDigest = tagNode?.text?.startsWith("sha256:") === true;
  const placed = tag || inlineDigest || onlyDigest ? tagNode : digestNode;
  if (!placed || tagNode?.isTemplated) return undefined;
  const written = withGlobalRegistry(name, document);
  const isUnderImage = /image/i.test(map.key?.text ?? "");
  return {
    repository: fullRepository(written),
    tag: tag ?? nameTag,
    hasDigest: !!(inlineDigest || onlyDigest || digestNode),
    end: placed.end,
    digestEnd: digestNode?.end,
    line: placed.line,
    inComment: false,
    isEvident:
      isUnderImage ||
      onlyDigest ||
      !!scalar("image") ||
      (tagNode?.key?.text !== "version" && (name.includes("/") || !scalar("repository"))),
    lacksRegistry: !HOST.test(written) && !scalar("newTag"),
    text: map.file.text,
    edits(newTag, digest): Edit[] {
      if (strangeDigest && !strangeDigest.isTemplated) {
        const reason = `has a digest that is not sha256:<64 hex digits>, so it cannot move with the tag of ${name}; mend or empty it.`;
        throw map.file.fault(reason, strangeDigest.start);
      }
      const value = onlyDigest ? digest : `${tag ? newTag : ""}${inlineDigest ? `@${digest}` : ""}`;
      const respelled = digestNode?.text?.slice(0, -64) + digest.replace("sha256:", "");
      return [
        ...(tagNode && value ? [setScalar(tagNode, value)] : []),
        ...(digestNode ? [setScalar(digestNode, respelled)] : []),
      ];
    },
  };
}

/** The image that a map names with an empty tag or none, which leaves the tag to a template. */
export function untaggedImage(
  map: YamlNode,
  document: YamlNode,
): Pick<ImageReference, "repository" | "lacksRegistry"> | undefined {
  if ([...TAG_KEYS, ...DIGEST_KEYS].some((key) => map.get(key)?.text)) return undefined;
  const name = splitName(map, (key) => map.get(key));
  if (!isRepository(name)) return undefined;
  const written = withGlobalRegistry(name, document);
  return { repository: fullRepository(written), lacksRegistry: !HOST.test(written) };
}

/** The name that a map's keys spell together, if any. */
function splitName(map: YamlNode, scalar: (key: string) => YamlNode | undefined): string {
  const joined = (...keys: string[]): string =>
    keys.flatMap((key) => scalar(key)?.text?.replace(/\/$/, "") || []).join("/");
  // `name` is an image's only in Kustomize's list, or under a key that says so.
  const isKustomize = scalar("newTag") || (scalar("digest") && joined("name").includes("/"));
  const named = isKustomize || /image$/i.test(map.key?.text ?? "") ? joined("name") : "";
  const name = joined("newName") || joined("repository", "image") || named;
  return name && [joined("registry"), name].filter((part) => part).join("/");
}

function withGlobalRegistry(name: string, values: YamlNode): string {
  const registry = HOST.test(name)
    ? undefined
    : (values.textAt("global", "imageRegistry") ?? values.textAt("global", "image", "registry"));
  return registry && isRepository(`${registry}/${name}`) ? `${registry}/${name}` : name;
}
