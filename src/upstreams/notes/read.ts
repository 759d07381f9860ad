import { posix } from "node:path";
import { unlessRefused } from "../../model/finding.ts";
import {
  HIGHLIGHT_KINDS,
  type MoveNotes,
  NOTES_ROOM,
  type VersionNotes,
} from "../../model/notes.ts";
import { describeOrigin, isOnForge, type Origin } from "../../model/origin.ts";
import type { Move } from "../../model/plan.ts";
import type { Release } from "../../model/release.ts";
import { compareVersions } from "../../model/version.ts";
import { originOf } from "../../net/http.ts";
import { shorten } from "../../text/lines.ts";
import type { Upstream } from "../upstream.ts";
import { changesAsMarkdown } from "./changes.ts";
import { highlightsOf } from "./highlights.ts";
import { type NotesAccess, spanInSource } from "./source-repository.ts";
import { type Span, spanOf } from "./span.ts";

/** Each version of a chart in a registry costs two requests. */
export const MAX_INSPECTED = 30;
const MAX_VERSIONS = 20;
const MAX_HIGHLIGHTS_OF_KIND = 8;
const MAX_HIGHLIGHT = 300;

/** All that has been read so far. */
interface Found extends Pick<MoveNotes, "comparison" | "unread"> {
  releases: Release[];
}

/** The notes of every version that a move passes. A look-up that fails leaves them `unread`. */
export async function readNotes(
  upstream: Upstream,
  move: Move,
  access: NotesAccess,
): Promise<MoveNotes> {
  const found: Found = { releases: [move.release] };
  try {
    const span = await spanOf(upstream, move.from, move.release);
    found.releases = span.passed;
    found.comparison = comparisonOf(upstream.origin, span, access);
    if (!isOnForge(upstream.origin)) await addNamedNotes(found, upstream, move, span, access);
  } catch (error) {
    unlessRefused(error);
    found.unread = "failed";
  }
  return summary(found);
}

/** From a chart's annotation, and from the repository that it or an image names as its source. */
async function addNamedNotes(
  found: Found,
  { origin, source }: Upstream,
  move: Move,
  { held, passed }: Span,
  access: NotesAccess,
): Promise<void> {
  const metadata = await source.metadata?.(move.release.tag);
  if (!metadata) return;
  const heldMetadata = metadata.isChart && held ? await source.metadata?.(held.tag) : undefined;
  if (metadata.isChart) {
    const inspected = origin.kind === "oci" ? passed.slice(0, MAX_INSPECTED) : passed;
    if (inspected.length < passed.length) found.unread = "too-many";
    const changes = await Promise.all(
      inspected.map(async ({ tag }) => (await source.metadata?.(tag))?.changes),
    );
    changes.push(heldMetadata?.changes);
    found.releases = inspected.map((release, at) => {
      // Many charts leave the annotation as it was for the version before.
      const own = changes[at] !== changes[at + 1] && changes[at];
      return own ? { ...release, notes: changesAsMarkdown(own) } : release;
    });
  }
  const name = posix.basename(describeOrigin(origin));
  const inSource = await spanInSource({ ...move, name, metadata, heldMetadata }, access);
  if (!inSource) return;
  found.comparison = comparisonOf(inSource.origin, inSource, access);
  found.releases = [...found.releases, ...inSource.passed];
  if (!inSource.isOfApplication)
    found.releases.sort((a, b) => compareVersions(b.version, a.version));
}

function comparisonOf(
  origin: Origin,
  { held, passed: [to] }: Span,
  { githubUrl, giteaUrl }: NotesAccess,
): MoveNotes["comparison"] {
  if (!isOnForge(origin) || !held || !to || held.tag === to.tag) return undefined;
  const range = `${held.tag}...${to.tag}`;
  const site = origin.host
    ? originOf(origin.host)
    : { github: githubUrl, gitea: giteaUrl }[origin.kind];
  if (!site) return undefined;
  const path = encodeURIComponent(range).replaceAll("%2F", "/");
  return { range, url: `${site}/${origin.repository}/compare/${path}` };
}

/** All notes are searched, however few of them are kept to be shown. */
function summary({ releases, comparison, unread }: Found): MoveNotes {
  const versions = releases.flatMap(({ tag, url, notes }): VersionNotes | [] =>
    notes?.trim() ? { tag, url, text: notes } : [],
  );
  const all = versions.flatMap(({ tag, text }) =>
    highlightsOf(text).map((line) => ({ ...line, tag, text: shorten(line.text, MAX_HIGHLIGHT) })),
  );
  const distinct = [...new Map(all.map((line) => [`${line.kind} ${line.text}`, line])).values()];
  const highlights = HIGHLIGHT_KINDS.flatMap((wanted) =>
    distinct.filter(({ kind }) => kind === wanted).slice(0, MAX_HIGHLIGHTS_OF_KIND),
  );
  return {
    versions: versions
      .slice(0, MAX_VERSIONS)
      .map((version) => ({ ...version, text: version.text.slice(0, NOTES_ROOM + 1) })),
    more: Math.max(versions.length - MAX_VERSIONS, 0),
    highlights,
    moreHighlights: distinct.length - highlights.length,
    breaking: [...new Set(all.flatMap(({ kind, tag }) => (kind === "breaking" ? tag : [])))],
    comparison,
    unread,
  };
}
