import { EVENT_ID, type Event, parseEvents } from "js-yaml/browser";
import { lineStart, type Stretch } from "../lines.ts";

/** js-yaml's offset for what a node does not have. */
export const ABSENT = -1;
/** A shorter block is quicker to parse than to cut. */
const MIN_CUT = 200;
/** What looks like a block's header, with its first line; or a long run of `#`, as skipped lines are. */
const BULK = /[:-] [|>][-+]?\r?\n(( +)[^ \r\n].*\r?\n)|#{200}#*/g;

/** A stretch that the parser is not given. */
interface Cut extends Stretch {
  /** The block that it must be the rest of. */
  block?: { valueStart: number; indent: number };
}

/**
 * js-yaml's events for a text. It reads a character at a time, so it is spared all but the first
 * line of a long block. Nothing, if that turns out to have been no block.
 */
export function eventsOf(text: string, maxDepth: number): Event[] | undefined {
  const cuts = cutsIn(text);
  if (cuts.length === 0) return parseEvents(text, { maxDepth });
  const kept = [...cuts, { start: text.length }].map(({ start }, at) =>
    text.slice(cuts[at - 1]?.end ?? 0, start),
  );
  const events = parseEvents(kept.join(""), { maxDepth });
  const shift = shifter(cuts);
  const indents = new Map<number, number>();
  for (const event of events) {
    if (event.type === EVENT_ID.DOCUMENT || event.type === EVENT_ID.POP) continue;
    event.anchorStart = shift(event.anchorStart);
    event.anchorEnd = shift(event.anchorEnd);
    if (event.type === EVENT_ID.SCALAR) {
      event.valueStart = shift(event.valueStart);
      event.valueEnd = shift(event.valueEnd);
      if (event.indent !== ABSENT) indents.set(event.valueStart, event.indent);
    } else if (event.type !== EVENT_ID.ALIAS) event.start = shift(event.start);
  }
  const isRight = cuts.every(
    ({ block }) => !block || indents.get(block.valueStart) === block.indent,
  );
  return isRight ? events : undefined;
}

function cutsIn(text: string): Cut[] {
  const cuts: Cut[] = [];
  BULK.lastIndex = 0;
  for (let found = BULK.exec(text); found; found = BULK.exec(text)) {
    const { 1: first, 2: margin, index } = found;
    const start = BULK.lastIndex;
    if (!first || !margin) cuts.push({ start: index + 1, end: start });
    else if (!text.slice(lineStart(text, index), index).includes("#")) {
      const after = new RegExp(String.raw`\n(?! {${margin.length}}| *\r?\n)`, "g");
      after.lastIndex = start - 1;
      if (!after.test(text)) break;
      const block = { valueStart: start - first.length, indent: margin.length };
      if (after.lastIndex - start >= MIN_CUT) cuts.push({ start, end: after.lastIndex, block });
      BULK.lastIndex = after.lastIndex;
    }
  }
  return cuts;
}

/** From offsets in what was kept to those in the text. They must be asked for in order. */
function shifter(cuts: readonly Cut[]): (offset: number) => number {
  let [next, added] = [0, 0];
  return (offset) => {
    if (offset === ABSENT) return offset;
    for (let cut = cuts[next]; cut && offset + added >= cut.start; cut = cuts[++next])
      added += cut.end - cut.start;
    return offset + added;
  };
}
