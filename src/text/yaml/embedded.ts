import { isDeepStrictEqual } from "node:util";
import { FileError } from "../file-error.ts";
import { maskActions } from "../go-template.ts";
import { lineEnd } from "../lines.ts";
import { loadDocuments } from "./data.ts";
import { YamlFile } from "./file.ts";
import type { Embedding, YamlNode } from "./node.ts";

/**
 * The YAML inside a string. Its nodes have the offsets and lines of the file around it, so
 * `setScalar` edits that file in place. Nothing, if it is no YAML or cannot be edited so.
 */
export function embeddedYaml(node: YamlNode): YamlFile | undefined {
  if (!node.style || node.file.embedding?.quote) return undefined;
  try {
    const embedding = node.style.startsWith("BLOCK") ? inBlock(node) : inQuotes(node);
    if (node.style !== "BLOCK_LITERAL" && !readsAlike(embedding.source, node)) return undefined;
    const source = maskActions(embedding.source);
    return new YamlFile(node.file.path, node.file.text, { ...embedding, source });
  } catch (error) {
    if (error instanceof FileError) return undefined;
    throw error;
  }
}

/** YAML may be indented as a whole, but its `---` must stand at the margin. */
function inBlock({ file, start: header, end }: YamlNode): Embedding {
  const start = Math.min(lineEnd(file.text, header), end);
  const block = file.masked.slice(start, end);
  const margin = /\n( *)\S/.exec(block)?.[1] ?? "";
  const marker = new RegExp(String.raw`^${margin}(---|\.\.\.)(?=\s|$)`, "gm");
  return { outer: file, start, source: block.replace(marker, `$1${margin}`) };
}

/** Each escape gives way to as many characters that mean the same, so that offsets hold. */
function inQuotes({ file, start, end, style }: YamlNode): Embedding {
  if (style === "PLAIN") return { outer: file, start, source: file.masked.slice(start, end) };
  const quote = style === "QUOTE_DOUBLE" ? '"' : "'";
  let isOpen = false;
  const source = file.masked
    .slice(start + 1, end - 1)
    .replace(quote === '"' ? /\\r\\n|\\./g : /''/g, (escaped) => {
      if (escaped.endsWith("n")) return "\n".padStart(escaped.length);
      if (!escaped.endsWith(quote)) return escaped;
      isOpen = !isOpen;
      return isOpen ? ` ${quote}` : `${quote} `;
    });
  return { outer: file, start: start + 1, source, quote };
}

/** Folded lines and other escapes make the bytes say something else than the string does. */
function readsAlike(source: string, { text = "", file }: YamlNode): boolean {
  const [ours, real] = [source, text].map((yaml) =>
    loadDocuments(maskActions(yaml).trimEnd(), file.path, "strings"),
  );
  return isDeepStrictEqual(ours, real);
}
