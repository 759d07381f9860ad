import { posix } from "node:path";
import { chartsAround } from "../../charts/chart.ts";
import { Refusal } from "../../model/finding.ts";
import { type FileTree, isWithin, requireFile } from "../../model/tree.ts";
import { escapeBraces } from "../../text/go-template.ts";
import { decode, lineNumbers } from "../../text/lines.ts";
import { crdName, crdsIn, type Document, documentsIn } from "./documents.ts";

export interface CopyFile {
  path: string;
  text: string;
  executable: boolean;
  isTemplate: boolean;
  documents: Document[];
}

/** A CRD as the repository has it. */
export interface CrdCopy extends Document {
  name: string;
  file: CopyFile;
}

const ESCAPE = /\{\{-? *(?:printf? +)?(?:"([^"\\\n]*)"|`([^`\n]*)`) *-?\}\}/g;

export async function readCopies(tree: FileTree, folder: string): Promise<CrdCopy[]> {
  const copies: CrdCopy[] = [];
  for (const path of tree.paths().filter((own) => isWithin(own, folder) && /\.ya?ml$/.test(own))) {
    const { bytes, executable } = await requireFile(tree, path);
    const text = decode(bytes, path);
    const [chart = "."] = await chartsAround(tree, path);
    const isTemplate = isWithin(path, posix.join(chart, "templates"));
    const file = { path, text, executable, isTemplate, documents: documentsIn(text) };
    requireMergeable(file);
    for (const document of file.documents) {
      const count = crdsIn(document.body);
      if (count === 0) continue;
      const name = crdName(document.body);
      if (count > 1)
        throw unreadable(file, document, "has two CRDs with no `---` line between them; add one.");
      if (!name)
        throw unreadable(
          file,
          document,
          "has a CRD whose name cannot be read; write its metadata.name out.",
        );
      copies.push({ ...document, name, file });
    }
  }
  return copies;
}

/** A copy that went unseen would stay at the old release while appVersion moved on. */
function requireMergeable({ path, text, documents }: CopyFile): void {
  const isSeen = documents.some(({ body }) => crdsIn(body) > 0 || /^kind: *(?!List)\w/m.test(body));
  if (isSeen || !/kind"?: *["']?CustomResourceDefinition/.test(text) || !/\bplural"?:/.test(text))
    return;
  const reason =
    "has a CRD that cannot be merged; write each as a document of block YAML, with LF or CRLF line ends.";
  throw new Refusal("crd-invalid", reason, { file: path });
}

function unreadable({ path, text }: CopyFile, { start }: Document, reason: string): Refusal {
  return new Refusal("crd-invalid", reason, { file: path, line: lineNumbers(text)(start) });
}

/**
 * Writes the upstream's text as this copy would hold it. A line that the copy has escaped keeps
 * that spelling, which is then no local change.
 */
export function spellingOf(copy: CrdCopy): (text: string) => string {
  if (!copy.file.isTemplate) return (text) => text;
  if (/\{\{-? *`/.test((copy.lead + copy.body).replace(ESCAPE, ""))) {
    const reason = `${copy.name} has a raw string of several lines, which cannot be merged; escape each \`{{\` by itself, as {{ "{{" }}.`;
    throw unreadable(copy.file, copy, reason);
  }
  const spelled = new Map<string, string>();
  for (const line of copy.body.split("\n").filter((own) => own.includes("{{"))) {
    const rendered = line.replace(ESCAPE, (_escape, quoted, raw) => quoted ?? raw);
    if (!line.replace(ESCAPE, "").includes("{{")) spelled.set(rendered.trim(), line.trim());
  }
  return (text) =>
    text
      .split("\n")
      .map((line) => {
        const own = /\{\{|\}\}/.test(line) ? spelled.get(line.trim()) : undefined;
        return own ? line.replace(line.trim(), () => own) : escapeBraces(line);
      })
      .join("\n");
}

/** Prose that was copied into a template with its braces bare does not render as it is written. */
export function withProseEscaped({ body, file }: CrdCopy, base: string): string {
  if (!file.isTemplate || !base.includes("{{")) return body;
  const prose = new Set(base.split("\n").filter((line) => line.includes("{{")));
  return body
    .split("\n")
    .map((line) => (prose.has(line) ? escapeBraces(line) : line))
    .join("\n");
}
