import { HIGHLIGHT_KINDS, type MoveNotes, NOTES_ROOM } from "../model/notes.ts";
import type { Move } from "../model/plan.ts";
import { codeSpan, link, Markdown } from "./markdown.ts";
import { moveView } from "./plan-view.ts";
import { inertLine, inertNotes } from "./release-notes.ts";
import type { NotesView } from "./views.ts";

export interface NotedMove {
  move: Move;
  notes: MoveNotes;
}

/** Characters. What these two leave of `NOTES_ROOM` is for the notes themselves. */
const ROOM = { highlights: 4000, comparisons: 3000 };
/** With less room than this for each, fewer versions are shown. */
const ROOM_OF_VERSION = 500;

export function notesView(all: readonly NotedMove[]): NotesView {
  const lines = HIGHLIGHT_KINDS.flatMap((wanted) =>
    all.flatMap(({ move: { upstream }, notes }) =>
      notes.highlights
        .filter(({ kind }) => kind === wanted)
        .map(({ kind, tag, text }) => ({ kind, upstream, tag, text: inertLine(text) })),
    ),
  );
  const highlights = fitting(lines, ROOM.highlights);
  const comparisons = fitting(
    all.flatMap(({ move: { upstream }, notes: { comparison } }) =>
      comparison ? { upstream, ...comparison } : [],
    ),
    ROOM.comparisons,
  );
  const noted = all.filter(({ notes }) => notes.versions.length > 0);
  const room = NOTES_ROOM - sizeOf(highlights) - sizeOf(comparisons);
  return {
    highlights,
    moreHighlights: all.reduce(
      (sum, { notes }) => sum + notes.moreHighlights,
      lines.length - highlights.length,
    ),
    comparisons,
    notes: noted.map((one) => quoted(one, room / noted.length)),
  };
}

function quoted({ move, notes }: NotedMove, room: number): NotesView["notes"][number] {
  const versions = notes.versions.slice(0, Math.max(Math.floor(room / ROOM_OF_VERSION), 1));
  const more = notes.more + notes.versions.length - versions.length;
  const isAlone = more === 0 && versions.length === 1 && versions[0]?.tag === move.release.tag;
  const parts: string[] = [];
  let [left, isCut] = [room, false];
  // Shortest first, so that what one leaves of its share goes to the longer ones.
  const bySize = [...versions.entries()].sort(([, a], [, b]) => a.text.length - b.text.length);
  for (const [done, [at, { tag, url, text }]] of bySize.entries()) {
    const heading = isAlone ? "" : `**${link(codeSpan(tag), url)}**\n\n`;
    const share = left / (versions.length - done) - heading.length;
    const quote = inertNotes(text, Math.max(share, 0));
    const part = `${heading}${quote.text}${quote.isCut && !isAlone ? "\n>\n> …" : ""}`;
    parts[at] = part;
    left -= part.length;
    isCut ||= quote.isCut;
  }
  const view = moveView(move);
  return {
    ...view,
    url: view.url ?? versions[0]?.url,
    text: new Markdown(parts.join("\n\n")),
    isCut,
    hasSeveral: !isAlone,
    more,
  };
}

function fitting<Row>(rows: Row[], room: number): Row[] {
  let left = room;
  return rows.filter((row) => {
    left -= sizeOf(row);
    return left >= 0;
  });
}

function sizeOf(rows: unknown): number {
  return JSON.stringify(rows).length;
}
