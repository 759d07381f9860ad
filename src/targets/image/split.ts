import { fullRepository, isRepository } from "../../model/image.ts";
import type { Edit } from "../../text/edits.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import { imageName, type ValuesContext } from "./name.ts";
import { DIGEST_KEYS, type ImageKeys, TAG_KEYS } from "./places.ts";
import {
  COMPUTED_NAME,
  COMPUTED_TAG,
  hasRegistry,
  type ImageReference,
  parseImage,
} from "./reference.ts";

const DIGEST = /^(@?sha256:)?[0-9a-f]{64}$/;
const FLAVOUR_KEY = /^(?!image)(\w+?)_?(?:SHA|Sha|Digest)(?:256)?$/;
const MAY_BE_GIT =
  "this `repo` is under no key that ends in `image`, so it may be a git repository; write an upstream with a `value` target";
const NO_NAME =
  "only this image's tag is written here, and its name is in a chart elsewhere; write its `repository` beside it, or use a `value` target";

/** The image that keys spell together; several, where each flavour of it has a digest. */
export function splitReferences(keys: ImageKeys, context: ValuesContext): ImageReference[] {
  const spelled = imageName(keys, context);
  const { name, tag, digest } = parseImage(spelled?.written ?? "");
  const isImage = /image$/i.test(keys.under);
  const ownTag = keys.scalar("tag")?.text;
  const mayBeGit = !spelled && !!keys.scalar("repo")?.text && /\d/.test(ownTag ?? "");
  if (!isRepository(name) && !(isImage && ownTag) && !mayBeGit) return [];
  const repository = isRepository(name) ? fullRepository(name) : "";
  const holder = tag || digest ? nameHolder(keys, spelled?.written ?? "") : undefined;
  const version = holder ? inName(keys, holder, repository) : inKeys(keys, name);
  if (!version) return [];
  const isEvident =
    /image/i.test(keys.under) ||
    mayBeGit ||
    version.hasDigest ||
    !!keys.scalar("registry") ||
    /^image/.test(spelled?.key ?? "") ||
    !!keys.scalar("image") ||
    ((!!holder || version.node.key?.text !== "version") &&
      (name.includes("/") || spelled?.key !== "repository"));
  const { node, ...rest } = version;
  const unnamed = spelled ? COMPUTED_NAME : mayBeGit ? MAY_BE_GIT : NO_NAME;
  const use: ImageReference = {
    ...rest,
    repository,
    alias: spelled?.alone && fullRepository(parseImage(spelled.alone).name),
    namedTag: rest.tag ? undefined : defaultTag(keys, context),
    end: node.end,
    line: node.line,
    inComment: false,
    isEvident,
    lacksRegistry: context.chartText !== undefined && !hasRegistry(name) && !keys.scalar("newTag"),
    skipReason: rest.skipReason ?? (repository ? undefined : unnamed),
    text: node.file.text,
  };
  return holder || use.skipReason ? [use] : withFlavours(use, node, keys, context);
}

/** The appVersion, for a chart's main image whose tag is left to it. */
function defaultTag(
  { path }: ImageKeys,
  { templates, layers, chartText = "" }: ValuesContext,
): string | undefined {
  if (path.join() !== "image" || layers.length > 0 || !templates?.tagsByAppVersion)
    return undefined;
  return /^\uFEFF?appVersion: *["']?([\w.+-]+)/m.exec(chartText)?.[1];
}

type Versioned = Pick<
  ImageReference,
  "tag" | "hasDigest" | "digestEnd" | "edits" | "covers" | "skipReason"
> & { node: YamlNode };

/** The scalar in which a name with a tag or digest of its own ends. */
function nameHolder(keys: ImageKeys, written: string): YamlNode | undefined {
  return ["newName", "image", "imageName", "name", "repository", "imageRepository", "repo"]
    .map(keys.scalar)
    .find((node) => node?.text && /[:@]/.test(node.text) && written.endsWith(node.text.trim()));
}

function digestKey(keys: ImageKeys, names: readonly string[]): YamlNode | undefined {
  return names.map(keys.scalar).find((node) => DIGEST.test(node?.text ?? ""));
}

function setDigest(node: YamlNode | undefined, digest: string): Edit[] {
  return node ? [setScalar(node, node.text?.slice(0, -64) + digest.replace("sha256:", ""))] : [];
}

/** A tag within the name, unless that is a whole reference with nothing to add. */
function inName(keys: ImageKeys, node: YamlNode, repository: string): Versioned | undefined {
  const text = node.text?.trim() ?? "";
  const { name, tag, digest } = parseImage(text);
  const digestNode = digestKey(keys, [...DIGEST_KEYS, ...TAG_KEYS]);
  const isWhole =
    fullRepository(name) === repository &&
    node.file.text.slice(node.start, node.end).includes(text);
  if (isWhole && !digestNode) return undefined;
  return {
    node,
    tag,
    hasDigest: !!(digest || digestNode),
    digestEnd: digestNode?.end,
    covers: [node],
    edits: (newTag, newDigest) => [
      setScalar(node, `${name}${tag ? `:${newTag}` : ""}${digest ? `@${newDigest}` : ""}`),
      ...setDigest(digestNode, newDigest),
    ],
  };
}

function inKeys(keys: ImageKeys, name: string): Versioned | undefined {
  const tagNode = TAG_KEYS.map(keys.scalar).find((node) => node !== undefined);
  const text = tagNode?.text ?? "";
  if (tagNode && /\{\{|\$[{(\w]|%\w+%/.test(text))
    return {
      node: tagNode,
      tag: text,
      hasDigest: false,
      skipReason: COMPUTED_TAG,
      edits: () => [],
    };
  const digestNode = digestKey(keys, DIGEST_KEYS);
  const strange = digestNode
    ? undefined
    : ["digest", "imageDigest"].map(keys.scalar).find((node) => node?.text);
  const [, tag, inlineDigest] = /^(?!sha256:)([\w.+-]+)?(?:@(sha256:\w+))?$/.exec(text) ?? [];
  const onlyDigest = text.startsWith("sha256:");
  const node = tag || inlineDigest || onlyDigest ? tagNode : digestNode;
  if (!node) return undefined;
  return {
    node,
    tag,
    hasDigest: !!(inlineDigest || onlyDigest || digestNode),
    digestEnd: digestNode?.end,
    // `1.2.0@sha256:…` has the shape of a name with a digest.
    covers: [node],
    edits(newTag, digest): Edit[] {
      if (strange && !strange.isTemplated) {
        const reason = `has a digest that is not sha256:<64 hex digits>, so it cannot move with the tag of ${name}; mend or empty it.`;
        throw node.file.fault(reason, strange.start);
      }
      const value = onlyDigest ? digest : `${tag ? newTag : ""}${inlineDigest ? `@${digest}` : ""}`;
      return [
        ...(tagNode && value ? [setScalar(tagNode, value)] : []),
        ...setDigest(digestNode, digest),
      ];
    },
  };
}

/** Keys such as `slimSHA`. The image that has that digest in Chart.yaml is whose it is. */
function withFlavours(
  use: ImageReference,
  tagNode: YamlNode,
  keys: ImageKeys,
  { chartText = "" }: ValuesContext,
): ImageReference[] {
  const nodes = keys.names
    .filter((key) => FLAVOUR_KEY.test(key))
    .flatMap((key) => digestKey(keys, [key]) ?? []);
  const { tag } = use;
  if (nodes.length === 0 || !tag || !/image/i.test(keys.under)) return [use];
  const flavours: ImageReference[] = [];
  for (const node of nodes) {
    const [, flavour = ""] = FLAVOUR_KEY.exec(node.key?.text ?? "") ?? [];
    const digits = node.text?.slice(-64);
    const [, name, listed] =
      new RegExp(String.raw`image: *["']?([\w./:-]+):([\w.-]+)@sha256:${digits}`).exec(chartText) ??
      [];
    if (!name || !listed) {
      const skipReason = `the image whose digest is in \`${node.key?.text}\` is not known; list it with that digest under \`artifacthub.io/images\` in Chart.yaml`;
      return [{ ...use, skipReason }];
    }
    const suffix = listed.startsWith(`${tag}-`)
      ? listed.slice(tag.length)
      : listed.endsWith(`-${flavour}`)
        ? `-${flavour}`
        : "";
    flavours.push({
      ...use,
      repository: fullRepository(name),
      tag: listed,
      hasDigest: true,
      digestEnd: node.end,
      lacksRegistry: false,
      edits(newTag, digest): Edit[] {
        if (!newTag.endsWith(suffix))
          throw node.file.fault(
            `cannot hold the tag ${newTag}, which does not end in ${suffix}.`,
            node.start,
          );
        const version = newTag.slice(0, newTag.length - suffix.length);
        return [
          ...(use.hasDigest ? [] : [setScalar(tagNode, version)]),
          ...setDigest(node, digest),
        ];
      },
    });
  }
  return use.hasDigest ? [use, ...flavours] : flavours;
}
