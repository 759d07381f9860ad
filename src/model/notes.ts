import * as z from "zod";

/** The release notes of one pull request share this many characters. */
export const NOTES_ROOM = 14_000;

/** In the order in which they are shown. */
export const HIGHLIGHT_KINDS = ["breaking", "security", "deprecation"] as const;
export type HighlightKind = (typeof HIGHLIGHT_KINDS)[number];

const versionNotes = z.object({ tag: z.string(), url: z.string().optional(), text: z.string() });

/** What an upstream says of the versions that a move passes. All text is the upstream's Markdown. */
export const moveNotes = z.object({
  /** Newest first. */
  versions: z.array(versionNotes),
  /** How many older versions have notes too. They were searched for highlights. */
  more: z.number(),
  highlights: z.array(
    z.object({ kind: z.enum(HIGHLIGHT_KINDS), tag: z.string(), text: z.string() }),
  ),
  moreHighlights: z.number(),
  /** The tags whose notes announce a breaking change. */
  breaking: z.array(z.string()),
  comparison: z.object({ range: z.string(), url: z.string() }).optional(),
  /** Why there may be notes that were not searched. */
  unread: z.enum(["failed", "too-many"]).optional(),
});

export type VersionNotes = z.infer<typeof versionNotes>;
export type MoveNotes = z.infer<typeof moveNotes>;
