import { isRepository } from "../../model/image.ts";
import { compareVersions, parseVersion } from "../../model/version.ts";
import { applyEdits, type Edit } from "../../text/edits.ts";
import { FileError } from "../../text/file-error.ts";
import { each } from "../../text/merge/by-key.ts";
import type { Sides } from "../../text/merge/lines.ts";
import { YamlFile } from "../../text/yaml/file.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { YamlPath } from "../../text/yaml/path.ts";
import { setScalar } from "../../text/yaml/splice.ts";
import { parseImage } from "../image/reference.ts";

const NAME_KEYS = ["repository", "image", "registry", "repo"];
const IMAGE_KEY = /^(repository|image|registry|repo|version|sha\w*|\w*tag|\w*digest\w*)$/i;
const UPSTREAM_ANNOTATION = "annotations catalog.cattle.io/upstream-version";

type Side = "ours" | "theirs";

/**
 * Settles, before a YAML file is merged, the values for which both sides' changes are no conflict.
 * A side that is to give way is made to show the base's text. `versions` are the upstream chart's.
 */
export function settleValues(
  path: string,
  texts: Sides<string>,
  versions: { from: string; to: string },
): Sides<string> {
  const roots = parsed(path, texts);
  if (!roots) return texts;
  const edits: Record<Side, Edit[]> = { ours: [], theirs: [] };
  const isChart = path === "Chart.yaml";
  for (const [base, at] of roots.base.walk()) {
    const [ours, theirs] = [roots.ours.get(...at), roots.theirs.get(...at)];
    const isContested = theirs?.text !== base.text && ours?.text !== base.text;
    if (base.text === undefined || theirs?.text === undefined || !isContested) continue;
    if ([base, ours, theirs].some((node) => node?.isAlias)) continue;
    const isOfChart = isChart && ["version", UPSTREAM_ANNOTATION].includes(at.join(" "));
    const loser =
      !isOfChart && isPackagersImage(roots, at)
        ? theirs
        : isOvertaken(base.text, ours?.text, theirs.text)
          ? ours
          : isOfChart && theirs;
    if (loser) edits[loser === ours ? "ours" : "theirs"].push(shownAs(loser, base));
  }
  for (const at of isChart ? [["version"], UPSTREAM_ANNOTATION.split(" ")] : []) {
    const node = roots.ours.get(...at);
    const next =
      node?.text !== roots.base.get(...at)?.text && followedVersion(node?.text, versions);
    if (!node || !next) continue;
    edits.ours = [...edits.ours.filter(({ start }) => start !== node.start), setScalar(node, next)];
    const [base, theirs] = [roots.base.get(...at), roots.theirs.get(...at)];
    if (base && theirs) edits.theirs.push(shownAs(theirs, base));
  }
  const [ours, theirs] = [
    applyEdits(texts.ours, edits.ours, path),
    applyEdits(texts.theirs, edits.theirs, path),
  ];
  return { base: texts.base, ours, theirs };
}

function parsed(path: string, texts: Sides<string>): Sides<YamlNode> | undefined {
  try {
    const { base, ours, theirs } = each(texts, (text) => new YamlFile(path, text).documents);
    if ([base, ours, theirs].some(({ length }) => length !== 1)) return undefined;
    const roots = base[0] &&
      ours[0] &&
      theirs[0] && { base: base[0], ours: ours[0], theirs: theirs[0] };
    // A key that a template has twice shows only when it is asked for.
    if (roots) for (const [, at] of roots.base.walk()) each(roots, (root) => root.get(...at));
    return roots;
  } catch (error) {
    if (error instanceof FileError) return undefined;
    throw error;
  }
}

function shownAs(node: YamlNode, model: YamlNode): Edit {
  const { start, end } = node;
  const text = model.file.text.slice(model.start, model.end);
  return text && start < end ? { start, end, text } : setScalar(node, model.text ?? "");
}

/** Where a patch replaces an image's repository, or takes the image out, its tag is the patch's too. */
function isPackagersImage({ base, ours }: Sides<YamlNode>, at: YamlPath): boolean {
  const whole = parseImage(base.get(...at)?.text ?? "");
  if (whole.name.includes("/") && isRepository(whole.name) && (whole.tag || whole.digest))
    return parseImage(ours.get(...at)?.text ?? "").name !== whole.name;
  const [old, own] = [base, ours].map((root) => root.get(...at.slice(0, -1)));
  const isReplaced = NAME_KEYS.some((key) => old?.get(key)?.text !== own?.get(key)?.text);
  return isReplaced && IMAGE_KEY.test(`${at.at(-1)}`);
}

/** A version that the patch raised, and that the upstream has reached. */
function isOvertaken(...texts: (string | undefined)[]): boolean {
  const [base, ours, theirs] = texts.map((text = "") => {
    const version = parseVersion(text.replace(/^[^:]*:/, ""));
    // A bare number is a count or a port.
    return version && version.numbers.length > 1 ? version : undefined;
  });
  if (!base || !ours || !theirs) return false;
  return compareVersions(ours, base) > 0 && compareVersions(theirs, ours) >= 0;
}

/** The new version in the spelling of `held`, if that is the old one, with its own `v` or none. */
export function followedVersion(
  held: string | undefined,
  { from, to }: { from?: string; to?: string },
): string | undefined {
  const bare = (text: string): string => text.replace(/^v(?=\d)/, "");
  if (!held || !from || !to || bare(held) !== bare(from)) return undefined;
  return held.slice(0, held.length - bare(held).length) + bare(to);
}
