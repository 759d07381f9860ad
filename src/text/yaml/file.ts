import type { Document } from "yaml";
import { FileError, RareForm } from "../file-error.ts";
import { lineEnd, lineNumbers, lineStart, type Stretch } from "../lines.ts";
import { maskTemplate } from "../template-mask.ts";
import { type ComposeOptions, composeDocuments } from "./compose.ts";
import { composedTable } from "./composed-table.ts";
import { eventTable } from "./event-table.ts";
import { requireBoundedAliases, requireFewValues, type Shape } from "./limits.ts";
import { type Embedding, YamlNode, type YamlSource } from "./node.ts";
import type { NodeTable } from "./node-table.ts";

interface YamlOptions {
  isMasked?: boolean;
  /** Whole lines that are not parsed, in order. */
  skipped?: readonly Stretch[];
}

/**
 * A YAML file whose nodes know where they stand in the text. Every scalar is read as a string,
 * so `1.10` keeps its zero. OBS macros, and the actions of a template, are masked first.
 */
export class YamlFile implements YamlSource {
  readonly masked: string;
  readonly hasMasks: boolean;
  readonly documents: YamlNode[];
  readonly lineAt: (offset: number) => number;
  readonly nodes: NodeTable;
  #isTemplate: boolean | undefined;

  constructor(
    readonly path: string,
    readonly text: string,
    readonly embedding?: Embedding,
    { isMasked = true, skipped = [] }: YamlOptions = {},
  ) {
    this.lineAt = embedding?.outer.lineAt ?? lineNumbers(text);
    this.masked = embedding?.outer.masked ?? asComments(this.#mask(isMasked), skipped);
    this.hasMasks = embedding?.outer.hasMasks ?? this.masked !== text;
    this.nodes = (!embedding && eventTable(this.masked)) || this.#composedTable();
    const { roots } = this.nodes;
    const source = embedding?.source ?? text;
    requireBoundedAliases({ text: source, file: path }, roots, (node) => this.#shapeOf(node));
    this.documents = roots.map((root) => new YamlNode(this, root));
  }

  /** The only document of a file such as Chart.yaml. */
  get root(): YamlNode {
    const [root, second] = this.documents;
    if (second) throw this.fault("has several YAML documents; it must have one.", second.start);
    if (!root?.isMap) throw this.fault("must be a YAML map of keys and values.", root?.start ?? 0);
    return root;
  }

  /** Whether it has a template's actions, whose branches may each give the same key. */
  get isTemplate(): boolean {
    const { path, text, embedding } = this;
    this.#isTemplate ??= embedding
      ? text.slice(embedding.start, embedding.start + embedding.source.length).includes("{{") ||
        embedding.outer.isTemplate
      : maskTemplate(path, text) !== text;
    return this.#isTemplate;
  }

  /** Parses the file afresh, as for another schema. */
  compose(
    options: ComposeOptions,
    source = this.embedding?.source ?? this.masked,
  ): Document.Parsed[] {
    const start = this.embedding?.start ?? 0;
    return composeDocuments({ source, start, fault: this.fault.bind(this) }, options);
  }

  fault(message: string, offset: number): FileError {
    return new FileError(message, this.path, this.lineAt(offset));
  }

  resolve(node: number): number {
    const { nodes } = this;
    const resolved = nodes.resolved(node);
    if (nodes.kind(resolved) !== "alias") return resolved;
    throw this.missingAnchor(nodes.value(node), nodes.start(node));
  }

  missingAnchor(alias: string, at: number): FileError {
    return this.#unreadable(`has no anchor for the alias *${alias}.`, at);
  }

  #composedTable(): NodeTable {
    const parsed = this.compose({ schema: "failsafe" });
    const [error] = parsed.flatMap((document) => document.errors);
    if (error) throw this.#unreadable(`is not valid YAML: ${error.message}.`, error.pos[0]);
    return composedTable(parsed, this.masked);
  }

  #unreadable(message: string, at: number): FileError {
    const { text, path } = this;
    const line = text.slice(lineStart(text, at), lineEnd(text, at)).slice(0, 500);
    const mend = mendOfRareForm(line);
    return mend
      ? new RareForm(`${message} ${mend}`, path, this.lineAt(at))
      : this.fault(message + likelyCause(line), at);
  }

  #mask(isMasked: boolean): string {
    const { path, text } = this;
    requireFewValues(text, path);
    const bareReturn = text.search(/\r(?!\n)/);
    if (bareReturn !== -1)
      throw new RareForm(
        "ends a line with CR alone; use LF or CRLF.",
        path,
        this.lineAt(bareReturn),
      );
    if (!isMasked) return text;
    return maskTemplate(path, text).replace(/%(?=%?\w+%)/g, "_");
  }

  #shapeOf(node: number): Shape<number> {
    const { nodes } = this;
    if (nodes.style(node)) return nodes.value(node).length;
    return nodes.children(node).map((child) => nodes.resolved(child));
  }
}

function asComments(text: string, stretches: readonly Stretch[]): string {
  const pieces = stretches.map(
    ({ start, end }, at) =>
      `${text.slice(stretches[at - 1]?.end ?? 0, start)}${"#".repeat(end - start - 1)}\n`,
  );
  return pieces.join("") + text.slice(stretches.at(-1)?.end ?? 0);
}

/** The parser's own words do not explain what is pasted from a page, or typed without quotes. */
function likelyCause(line: string): string {
  if (line.includes("\u00A0")) return " The line has a no-break space; use a plain one.";
  if (line.startsWith("```")) return " Remove the Markdown fence.";
  const [, opening] = /[:-] +\[?(\{\{|[*@]|>(?= ?[=\d]))/.exec(line) ?? [];
  return opening ? ` Text that starts with ${opening} needs quotes.` : "";
}

function mendOfRareForm(line: string): string | undefined {
  if (/^[ -]*\*[\w-]+:(\s|$)/.test(line)) return "Put a space between the alias and its colon.";
  if (/^ *[|>][-+\d]*\s*(#|$)/.test(line)) return "Move the | or > up to the line of its key.";
  return undefined;
}
