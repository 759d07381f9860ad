import { posix } from "node:path";
import { mayHoldProvider, providerConfigMaps } from "../charts/provider.ts";
import { fullRepository, isRepository } from "../model/image.ts";
import { type FileTree, readText, readYaml } from "../model/tree.ts";
import type { Edit } from "../text/edits.ts";
import { TextFault } from "../text/fault.ts";
import { isTemplatePath } from "../text/go-template.ts";
import { lineNumbers, lineStart } from "../text/lines.ts";
import type { YamlFile } from "../text/yaml-file.ts";
import type { YamlNode } from "../text/yaml-node.ts";
import { setScalar } from "../text/yaml-splice.ts";

/** A use of an image, written whole or split over several keys. */
export interface ImageReference {
  /** In full, with its registry. */
  repository: string;
  tag: string | undefined;
  hasDigest: boolean;
  /** Where its tag, or else its digest, ends. */
  end: number;
  line: number;
  inComment: boolean;
  text: string;
  edits(tag: string, digest: string): Edit[];
}

const WHOLE =
  /(?<![\w./@}%$]|\w-)(?:docker:\/\/|oci:\/\/)?((?:[a-zA-Z0-9.-]+(?::\d+)?\/)?[a-z0-9][a-z0-9._/-]*)(?::(\w(?:[\w.-]{0,126}\w)?))?(?:@(sha256:[0-9a-f]{64}))?/dg;
const TAG_KEYS = ["tag", "imageTag", "newTag", "imageVersion", "version"];
const DIGEST_KEYS = ["digest", "imageDigest", "sha"];

export function isYamlPath(path: string): boolean {
  return /\.ya?ml$/.test(path);
}

export function mayNameImages(path: string): boolean {
  const isDockerfile = /(^|\.)(docker|container)file($|\.)/i.test(posix.basename(path));
  const isTemplate =
    /\.(tpl|gotmpl)$/.test(path) || (isTemplatePath(path) && path.endsWith(".txt"));
  return !path.startsWith(".github/") && (isYamlPath(path) || isTemplate || isDockerfile);
}

/** Every reference that has a tag or a digest, outside provider ConfigMaps. */
export async function imageReferences(tree: FileTree, path: string): Promise<ImageReference[]> {
  const text = await readText(tree, path);
  const yaml = isYamlPath(path) ? await parseIfPossible(tree, path, text) : undefined;
  const providers = yaml && mayHoldProvider(text) ? providerConfigMaps(yaml) : [];
  const spans = providers.map(({ document }) => [document.start, document.end] as const);
  return [...wholeReferences(text, path), ...(yaml ? splitReferences(yaml) : [])].filter(
    ({ end }) => !spans.some(([from, to]) => from <= end && end <= to),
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
    if (error instanceof TextFault && isTemplate && !mayHoldProvider(text)) return undefined;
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
    const isUnfinished = /^(\.?[$%{*]|[/:@]\S)/.test(text.slice(end, end + 2));
    // `redis:6379` is a host and its port, unless it stands where an image does.
    const isAddress =
      !name.includes("/") &&
      /^\d+$/.test(tag ?? "") &&
      !/(image\w*["']?\s*[:=]|FROM( --\S+)?|--from=)\s*["']?$/i.test(before);
    const isChartTag = path.endsWith("Chart.yaml") && before.includes("#!BuildTag");
    if (isUnfinished || isAddress || isChartTag) continue;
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
  const names = scalar("newTag")
    ? [scalar("newName") ?? scalar("name")]
    : ["repository", "image"].map(scalar);
  if (!names.some((node) => node?.text)) return undefined;
  const name = [scalar("registry"), ...names]
    .flatMap((node) => node?.text?.replace(/\/$/, "") || [])
    .join("/");
  if (!isRepository(name)) return undefined;

  const tagNode = TAG_KEYS.map(scalar).find((node) => node !== undefined);
  const digestNode = DIGEST_KEYS.map(scalar).find((node) =>
    /^(sha256:)?[0-9a-f]{64}$/.test(node?.text ?? ""),
  );
  const [, tag, inlineDigest] =
    /^(?!sha256:)([\w.+-]+)?(?:@(sha256:\w+))?$/.exec(tagNode?.text ?? "") ?? [];
  const onlyDigest = tagNode?.text?.startsWith("sha256:") === true;
  const placed = tag || inlineDigest || onlyDigest ? tagNode : digestNode;
  if (!placed || tagNode?.isTemplated) return undefined;
  return {
    repository: fullRepository(withGlobalRegistry(name, document)),
    tag,
    hasDigest: !!(inlineDigest || onlyDigest || digestNode),
    end: placed.end,
    line: placed.line,
    inComment: false,
    text: map.file.text,
    edits(newTag, digest): Edit[] {
      const written = onlyDigest
        ? digest
        : `${tag ? newTag : ""}${inlineDigest ? `@${digest}` : ""}`;
      const bare = digestNode?.text?.startsWith("sha256:") ? digest : digest.replace("sha256:", "");
      return [
        ...(tagNode && written ? [setScalar(tagNode, written)] : []),
        ...(digestNode ? [setScalar(digestNode, bare)] : []),
      ];
    },
  };
}

function withGlobalRegistry(name: string, values: YamlNode): string {
  const hasHost = /^([^/]*[.:][^/]*|localhost)\//.test(name);
  const registry = hasHost
    ? undefined
    : (values.textAt("global", "imageRegistry") ?? values.textAt("global", "image", "registry"));
  return registry && isRepository(`${registry}/${name}`) ? `${registry}/${name}` : name;
}
