import { type Alias, type Document, isAlias, type Node, parseAllDocuments, visit } from "yaml";
import { TextFault } from "./fault.ts";
import { isTemplatePath, maskActions } from "./go-template.ts";
import { lineEnd, lineNumbers, lineStart } from "./lines.ts";
import { YamlNode } from "./yaml-node.ts";

/**
 * A YAML file whose nodes know where they stand in the text. Every scalar is read as a string,
 * so `1.10` keeps its zero. OBS macros, and Go actions under `templates/`, are masked first.
 */
export class YamlFile {
  readonly masked: string;
  readonly documents: YamlNode[];
  readonly lineAt: (offset: number) => number;
  readonly #parsed: Document.Parsed[];
  #anchored: Map<Alias, Node | undefined> | undefined;

  constructor(
    readonly path: string,
    readonly text: string,
  ) {
    this.lineAt = lineNumbers(text);
    const bareReturn = text.search(/\r(?!\n)/);
    if (bareReturn !== -1)
      throw this.fault("ends a line with CR alone; use LF or CRLF.", bareReturn);
    this.masked = (isTemplatePath(path) ? maskActions(text) : text).replace(/%(?=%?\w+%)/g, "_");
    this.#parsed = parseAllDocuments(this.masked, {
      schema: "failsafe",
      // The parser's own check is quadratic; YamlNode refuses a repeated key when asked for it.
      uniqueKeys: false,
      prettyErrors: false,
    });
    const [error] = this.#parsed.flatMap((document) => document.errors);
    if (error) {
      const [at] = error.pos;
      throw this.fault(`is not valid YAML: ${error.message}.${likelyCause(text, at)}`, at);
    }
    this.documents = this.#parsed.flatMap(({ contents }) =>
      contents && contents.range[1] > contents.range[0] ? [new YamlNode(this, contents)] : [],
    );
  }

  /** The only document of a file such as Chart.yaml. */
  get root(): YamlNode {
    const [root, second] = this.documents;
    if (second) throw this.fault("has several YAML documents; it must have one.", second.start);
    if (!root?.isMap) throw this.fault("must be a YAML map of keys and values.", root?.start ?? 0);
    return root;
  }

  fault(message: string, offset: number): TextFault {
    return new TextFault(message, this.path, this.lineAt(offset));
  }

  resolve(node: Node): Node {
    if (!isAlias(node)) return node;
    this.#anchored ??= anchoredNodes(this.#parsed);
    const anchored = this.#anchored.get(node);
    if (anchored) return anchored;
    const at = node.range?.[0] ?? 0;
    throw this.fault(
      `has no anchor for the alias *${node.source}.${likelyCause(this.text, at)}`,
      at,
    );
  }
}

/** The parser's own words do not explain what is pasted from a page, or typed without quotes. */
function likelyCause(text: string, offset: number): string {
  const line = text.slice(lineStart(text, offset), lineEnd(text, offset)).slice(0, 500);
  if (line.includes("\u00A0")) return " The line has a no-break space; use a plain one.";
  if (line.startsWith("```")) return " Remove the Markdown fence.";
  const [, opening] = /[:-] +\[?(\{\{|[*@]|>(?= ?[=\d]))/.exec(line) ?? [];
  return opening ? ` Text that starts with ${opening} needs quotes.` : "";
}

function anchoredNodes(documents: Document.Parsed[]): Map<Alias, Node | undefined> {
  const anchored = new Map<Alias, Node | undefined>();
  for (const document of documents) {
    const latest = new Map<string, Node>();
    visit(document, {
      Node(_key, node): void {
        if (isAlias(node)) anchored.set(node, latest.get(node.source));
        else if (node.anchor) latest.set(node.anchor, node);
      },
    });
  }
  return anchored;
}
