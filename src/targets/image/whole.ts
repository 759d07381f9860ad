import { fullRepository } from "../../model/image.ts";
import { lineNumbers, lineStart, linesWith } from "../../text/lines.ts";
import type { ImagePlace } from "./places.ts";
import { COMPUTED_NAME, COMPUTED_TAG, hasRegistry, type ImageReference } from "./reference.ts";

const WHOLE =
  /(?<![\w./@%$]|[\w}%]-)(?:docker:\/\/|oci:\/\/)?((?:[a-zA-Z0-9.-]+(?::\d+)?\/)?[a-z0-9][a-z0-9._/-]*)(?::(\w(?:[\w.-]{0,126}\w)?))?(?:@(sha256:[0-9a-f]{64}))?/g;
/** What follows a reference goes on with it, unless it only closes a template's branch. */
const UNFINISHED = /^(?!\{\{-? ?(?:end|else)\b)(\.?[$%{*]|[/:@]\S)/;
const COMPUTED = /^[:@][\w.:-]*(?:\{\{.*?\}\}|\$\{.*?\}|\$\(.*?\)|\$\w+|%\w+%)[\w.-]*/;
const COMPUTED_START =
  /^[ \t-]{0,200}(?:"?\w*[iI]mage"?:|FROM) [^#\n]{0,300}?(?:[})]|\$\w{1,80})[\w./-]{0,200}:(v?\d[\w.-]*)(?:@sha256:\w+)?(?=["'\s]|$)/gm;
const PLACED = /(image\w*["']?\s*[:=]|FROM( --\S+)?|--from=)\s*["']?$/i;
const SELECTS = "this tag only selects the image that Kustomize replaces";

/** The images that are written in one piece, wherever in the text. */
export function wholeReferences(
  text: string,
  path: string,
  places: ReadonlyMap<number, ImagePlace>,
): ImageReference[] {
  const lineAt = lineNumbers(text);
  const references: ImageReference[] = [];
  for (const match of matchesIn(text, /[:@]\S/g, WHOLE)) {
    const { 0: whole, 1: name = "", 2: tag, 3: digest } = match;
    const end = match.index + whole.length;
    const tagEnd = digest ? end - digest.length - 1 : end;
    const nameEnd = tag ? tagEnd - tag.length - 1 : tagEnd;
    if (!":@".includes(text[nameEnd] ?? " ") || text[nameEnd + 1] === " ") continue;
    const near = text.slice(Math.max(match.index - 500, 0), match.index);
    const before = near.slice(lineStart(near, near.length));
    const place = places.get(end);
    const isPlaced =
      place !== undefined || PLACED.test(before) || /^\s*FROM( +--\S+)* +$/i.test(before);
    const isUnfinished =
      UNFINISHED.test(text.slice(end, end + 12)) || /^-(\$|\{\{)/.test(text.slice(end, end + 3));
    const [computed] =
      (isPlaced && isUnfinished && COMPUTED.exec(text.slice(nameEnd, nameEnd + 300))) || [];
    if (!computed && (isUnfinished || !(tag || digest))) continue;
    // `redis:6379` is a host and its port, unless it stands where an image does.
    const isAddress = !name.includes("/") && /^\d+$/.test(tag ?? "") && !isPlaced;
    const isChartTag = path.endsWith("Chart.yaml") && before.includes("#!BuildTag");
    // An action or a variable may give the start of a name, unless that has its registry.
    const isTail = before.endsWith("}") && !hasRegistry(name);
    if (isTail || isAddress || isChartTag || name === "sha256") continue;
    // Argo CD writes Kustomize's entries as `old=new`.
    const selects =
      place === "selector" || (/(^|\s)- +["']?$|[[,] *["']?$/.test(before) && text[end] === "=");
    references.push({
      repository: fullRepository(name),
      tag: computed?.slice(1) ?? tag,
      hasDigest: digest !== undefined,
      end,
      line: lineAt(match.index),
      inComment: !path.endsWith(".json") && /(^|\s)#|\/\*/.test(before),
      isEvident: isPlaced || (/^[^/]+\.[^/]+\/.+\//.test(name) && !whole.startsWith("oci:")),
      ignoreReason: selects ? SELECTS : undefined,
      skipReason: computed && COMPUTED_TAG,
      text,
      edits: (newTag, newDigest) => [
        ...(tag ? [{ start: nameEnd + 1, end: tagEnd, text: newTag }] : []),
        ...(digest ? [{ start: tagEnd + 1, end, text: newDigest }] : []),
      ],
    });
  }
  return [...references, ...computedNames(text, lineAt)];
}

/** `image: {{ .Values.hub }}/owl:1.2.0` has a version, but of an image that cannot be told. */
function computedNames(text: string, lineAt: (offset: number) => number): ImageReference[] {
  return matchesIn(text, /:v?\d/g, COMPUTED_START).map(({ 0: whole, 1: tag, index }) => ({
    repository: "",
    tag,
    hasDigest: false,
    end: index + whole.length,
    line: lineAt(index),
    inComment: false,
    isEvident: true,
    skipReason: COMPUTED_NAME,
    text,
    edits: () => [],
  }));
}

/** As `matchAll`, for a form that stays on one line. Few lines have its clue. */
function matchesIn(text: string, clue: RegExp, form: RegExp): RegExpExecArray[] {
  const matches: RegExpExecArray[] = [];
  for (const { start, end } of linesWith(text, clue)) {
    const line = text.slice(start, end);
    form.lastIndex = 0;
    for (let match = form.exec(line); match; match = form.exec(line)) {
      match.index += start;
      matches.push(match);
    }
  }
  return matches;
}
