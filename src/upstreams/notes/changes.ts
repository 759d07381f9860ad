import { unlessRefused } from "../../model/finding.ts";
import { isRecord, loadDocuments } from "../../text/yaml/data.ts";

/** `artifacthub.io/changes`, a list of strings or of objects, as a Markdown list. */
export function changesAsMarkdown(annotation: string): string {
  const list = parsed(annotation);
  // Artifact Hub would drop what is no list, but it may still say that something breaks.
  if (!Array.isArray(list)) return annotation;
  return list
    .map((entry) => describe(entry).replace(/\s+/g, " ").trim())
    .flatMap((text) => (text ? `- ${text}` : []))
    .join("\n");
}

function parsed(annotation: string): unknown {
  try {
    return loadDocuments(annotation, "artifacthub.io/changes", "strings")[0];
  } catch (error) {
    return unlessRefused(error);
  }
}

function describe(entry: unknown): string {
  if (!isRecord(entry)) return wordsOf(entry);
  const { kind, description, links } = entry;
  // `- BREAKING: no more owls` was meant as a string.
  if (description === undefined) return wordsOf(entry);
  const label = wordsOf(kind).replace(/^./, (first) => first.toUpperCase());
  const linked = (Array.isArray(links) ? links : [])
    .filter(isRecord)
    .map(({ name, url }) => ` ([${wordsOf(name) || "link"}](${wordsOf(url)}))`);
  return (label && `**${label}:** `) + wordsOf(description) + linked.join("");
}

function wordsOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(wordsOf).join(", ");
  if (!isRecord(value)) return String(value ?? "");
  return Object.entries(value)
    .map(([key, item]) => `${key}: ${wordsOf(item)}`)
    .join(", ");
}
