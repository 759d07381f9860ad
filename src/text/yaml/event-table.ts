import {
  COLLECTION_STYLE,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from "js-yaml/browser";
import { lineStart } from "../lines.ts";
import { ABSENT, eventsOf } from "./events.ts";
import { type NodeKind, NodeTable, TableWriter } from "./node-table.ts";

/** Well within the limits of `composeDocuments`, so that it alone decides what is too much. */
const MAX = { length: 2_000_000, events: 200_000, depth: 50, key: 1000 };
/** Tabs, odd line ends, directives, `...`, an inner byte order mark, a blank line after `\`. */
const RARE = /[\t\u2028\u2029]|^\uFEFF?(%|\.\.\.)|.\uFEFF|\\\r?\n *\r?\n/ms;
/** js-yaml takes an indented `---` there for the start of a document. */
const FIRST_LINE = /^\uFEFF?( *)[^ \r\n#\uFEFF]/m;

// js-yaml does not give these places. Each is matched from where the last node ended.
const COLON = / *:/y;
const EMPTY_VALUE = / */y;
const BLOCK_HEADER = /(?: *(?:#.*)?\r?\n)* *(?:- +)*(?:&\S+ +)?(?=[|>][-+]?\s)/y;
const CLOSING = /(?:[\s,]|#.*\n)*[\]}]/y;

/** Thrown at a form that is left to the other parser. */
class Unusual {}

/**
 * The nodes of everyday YAML, from js-yaml's events: the same as `composedTable` gives, several
 * times as fast. Nothing, for a mistake or a form in which the two parsers could differ.
 */
export function eventTable(text: string): NodeTable | undefined {
  if (text.length > MAX.length || RARE.test(text) || FIRST_LINE.exec(text)?.[1]) return undefined;
  try {
    const events = eventsOf(text, MAX.depth);
    return events && events.length <= MAX.events ? new EventReader(text, events).read() : undefined;
  } catch (error) {
    if (error instanceof YAMLException || error instanceof Unusual) return undefined;
    throw error;
  }
}

class EventReader {
  readonly #table = new TableWriter();
  #index = 0;
  /** Where the last thing that was read ends. */
  #offset = 0;

  constructor(
    private readonly text: string,
    private readonly events: readonly Event[],
  ) {}

  read(): NodeTable {
    // Each document is its own event, one node, and its end.
    while (this.#next()) {
      const root = this.#next();
      if (root?.type === EVENT_ID.MAPPING || root?.type === EVENT_ID.SEQUENCE) {
        this.#table.document();
        this.#collection(root);
      } else if (root?.type !== EVENT_ID.SCALAR || root.valueStart !== ABSENT) throw new Unusual();
      else if (this.#anchorOf(root)) throw new Unusual();
      this.#next();
    }
    return new NodeTable(this.#table, this.text);
  }

  #next(): Event | undefined {
    return this.events[this.#index++];
  }

  #collection(event: MappingEvent | SequenceEvent): void {
    const isMap = event.type === EVENT_ID.MAPPING;
    const isFlow = event.style === COLLECTION_STYLE.FLOW;
    // `[a: b]` holds a map with no brackets of its own.
    if (isFlow && isMap && this.text[event.start] !== "{") throw new Unusual();
    const kind = isFlow ? (isMap ? "flow map" : "flow list") : isMap ? "map" : "list";
    const node = this.#table.add(kind, event.start, 0, this.#anchorOf(event));
    this.#offset = isFlow ? event.start + 1 : event.start;
    const column = kind === "map" ? event.start - lineStart(this.text, event.start) : undefined;
    for (let item = this.#next(); item?.type !== EVENT_ID.POP; item = this.#next()) {
      if (isMap) this.#key(item, this.#offset === event.start ? undefined : column);
      this.#value(isMap ? this.#next() : item, isMap && !isFlow);
    }
    if (isFlow) this.#skip(CLOSING);
    this.#table.close(node, this.#offset);
  }

  /** Text on one line, with no `?` or anchor before it, and with its colon. */
  #key(event: Event | undefined, column: number | undefined): void {
    if (event?.type !== EVENT_ID.SCALAR || !event.fast || event.anchorStart !== ABSENT)
      throw new Unusual();
    const start = this.#scalar(event);
    // js-yaml also takes a key on the line of a list's last item.
    if (column !== undefined && this.text[start - column - 1] !== "\n") throw new Unusual();
    if (this.#skip(COLON) - start > MAX.key) throw new Unusual();
  }

  #value(event: Event | undefined, mayBeEmpty: boolean): void {
    if (event?.type === EVENT_ID.MAPPING || event?.type === EVENT_ID.SEQUENCE)
      this.#collection(event);
    else if (event?.type === EVENT_ID.ALIAS) {
      const { anchorStart, anchorEnd } = event;
      this.#table.alias(this.text.slice(anchorStart, anchorEnd), anchorStart - 1, anchorEnd);
      this.#offset = anchorEnd;
    } else if (event?.type !== EVENT_ID.SCALAR) throw new Unusual();
    else if (event.valueStart !== ABSENT) this.#scalar(event);
    else if (!mayBeEmpty || this.#anchorOf(event)) throw new Unusual();
    else this.#table.add("PLAIN", this.#skip(EMPTY_VALUE), this.#offset);
  }

  /** Gives its start. */
  #scalar(event: ScalarEvent): number {
    const kind = STYLES[event.style];
    const isBlock = kind === "BLOCK_LITERAL" || kind === "BLOCK_FOLDED";
    const quote = isBlock || kind === "PLAIN" ? 0 : 1;
    if (isBlock && event.indent === ABSENT) throw new Unusual();
    const start = isBlock ? this.#skip(BLOCK_HEADER) : event.valueStart - quote;
    this.#offset = event.valueEnd + quote;
    const node = this.#table.add(kind, start, this.#offset, this.#anchorOf(event));
    // A block may be most of its file, and never be read.
    if (isBlock) this.#table.strings.set(node, getScalarValue.bind(undefined, this.text, event));
    else if (quote || !event.fast) this.#table.strings.set(node, getScalarValue(this.text, event));
    return start;
  }

  #anchorOf(event: ScalarEvent | MappingEvent | SequenceEvent): string | undefined {
    if (event.tagStart !== ABSENT) throw new Unusual();
    if (event.anchorStart === ABSENT) return undefined;
    if (!" \r\n".includes(this.text.charAt(event.anchorEnd))) throw new Unusual();
    return this.text.slice(event.anchorStart, event.anchorEnd);
  }

  #skip(form: RegExp): number {
    form.lastIndex = this.#offset;
    if (!form.test(this.text)) throw new Unusual();
    this.#offset = form.lastIndex;
    return this.#offset;
  }
}

const STYLES: Record<ScalarEvent["style"], NodeKind> = {
  [SCALAR_STYLE.PLAIN]: "PLAIN",
  [SCALAR_STYLE.SINGLE_QUOTED]: "QUOTE_SINGLE",
  [SCALAR_STYLE.DOUBLE_QUOTED]: "QUOTE_DOUBLE",
  [SCALAR_STYLE.LITERAL_BLOCK]: "BLOCK_LITERAL",
  [SCALAR_STYLE.FOLDED_BLOCK]: "BLOCK_FOLDED",
};
