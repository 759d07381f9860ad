import { createHash } from "node:crypto";
import * as z from "zod";

const FORMAT = 1;
const MAX_BODY = 65_000;
// We write ours first, and only the first counts, so no text further down can pass for a marker.
// It need not stay on the first line: people and other bots put text above it.
const FIRST_MARKER = /^<!-- chartwright:(\w+) v(\d+) (.*) -->(?:\r?\n|$)/m;

/** State that we keep on GitHub, hidden in the first line of a body. */
class Marker<State> {
  constructor(
    private readonly kind: string,
    private readonly schema: z.ZodType<State>,
  ) {}

  isIn(body: string): boolean {
    return FIRST_MARKER.exec(body)?.[1] === this.kind;
  }

  /** Written by a later release, whose state we would lose by writing ours. */
  isNewer(body: string): boolean {
    return Number(FIRST_MARKER.exec(body)?.[2]) > FORMAT;
  }

  /** Nothing, if the marker is missing or someone has garbled it. */
  read(body: string): State | undefined {
    try {
      return this.isIn(body)
        ? this.schema.parse(JSON.parse(FIRST_MARKER.exec(body)?.[3] ?? ""))
        : undefined;
    } catch {
      return undefined;
    }
  }

  /** The body with this state, in place of any that it had. */
  write(state: State, body: string): string {
    const json = JSON.stringify(this.schema.parse(state)).replace(
      /[<>\u2028\u2029]|(?<=-)-/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
    const marker = `<!-- chartwright:${this.kind} v${FORMAT} ${json} -->\n`;
    // GitHub cannot store half a character or a NUL, and a body that reads back otherwise would be
    // written again by every job.
    return (marker + body.replace(FIRST_MARKER, ""))
      .slice(0, MAX_BODY)
      .replace(/[\p{Cs}\0]/gu, "\uFFFD");
  }
}

/** Names an upstream. A discovered one is known by `id` and `series`; its name is only for people. */
const entry = z.object({
  name: z.string(),
  id: z.string().optional(),
  series: z.string().optional(),
});

const storedMove = entry.extend({
  tag: z.string(),
  pinnedBy: z.string().optional(),
  digest: z.string().optional(),
});

/** A release that a person chose: a tag, or the newest of a major version. */
const keptChoice = entry.extend({
  tag: z.string().optional(),
  major: z.number().optional(),
  /** It was below what the base held when it was chosen, and so is meant to lower that. */
  lowers: z.boolean().optional(),
});

const pullState = z.object({
  /** What the branch holds. */
  moves: z.array(storedMove).default([]),
  /** What it is about, if no release called for it. */
  chore: z.string().optional(),
  /** The digest of the plan that was last carried out. */
  plan: z.string().optional(),
  /** The title that we last gave it. One that a person gave stays until ours changes. */
  title: z.string().optional(),
  choices: z.array(keptChoice).default([]),
  level: z.enum(["patch", "minor", "major"]).optional(),
  hold: z.boolean().optional(),
  /** The moves for which a person said `accept`, and `merge`. */
  accepted: z.string().optional(),
  merge: z.string().optional(),
  /** The promotions whose wait a person has ended. */
  promoted: z.array(z.string()).optional(),
  /** Digests of the findings that hold its merge, as the last `accept` or `merge` found them. */
  shown: z.array(z.string()).optional(),
  /** Another has appeared since. */
  warnedSince: z.boolean().optional(),
  /** A digest of what its rehearsal last objected to. */
  refused: z.string().optional(),
  /** Why we made it a draft. A person may undo that, until the cause is a new one. */
  draft: z.string().optional(),
  /** Labels and reviewers have yet to be added. */
  undressed: z.boolean().optional(),
  /** Those that it has been given, where rules made them other than those of `pullRequests`. */
  labels: z.array(z.string()).optional(),
  reviewers: z.array(z.string()).optional(),
  /** The head that joined the merge queue. It is not queued twice, unless a person asks. */
  queued: z.string().optional(),
  /** We closed it, so nobody has declined it. */
  retired: z.boolean().optional(),
  /** We deleted its branch after a person closed it. One that is restored is left alone. */
  deleted: z.boolean().optional(),
});

export const IGNORE_SCOPES = ["version", "minor", "major"] as const;

const dashboardState = z.object({
  ignores: z
    .array(entry.omit({ series: true }).extend({ tag: z.string(), scope: z.enum(IGNORE_SCOPES) }))
    .default([]),
  /** By `name@tag` or `id@tag`, for the age of releases whose source gives no date. */
  firstSeen: z.record(z.string(), z.number()).default({}),
});

export type MarkerEntry = z.infer<typeof entry>;
export type StoredMove = z.infer<typeof storedMove>;
export type KeptChoice = z.infer<typeof keptChoice>;
export type PullState = z.infer<typeof pullState>;
export type DashboardState = z.infer<typeof dashboardState>;
export type Ignore = DashboardState["ignores"][number];

export const PULL = new Marker("pull", pullState);
export const DASHBOARD = new Marker("dashboard", dashboardState);
/** A comment that is made once. */
export const SAID = new Marker("said", z.object({ id: z.string() }));

export function stateOf(body: string): PullState {
  return PULL.read(body) ?? { moves: [], choices: [] };
}

/** Equal for the entries of one upstream. No name starts with an underscore. */
export function entryKey({ name, id, series = "" }: MarkerEntry): string {
  return id ? `_${shortDigest(`${id}\n${series}`)}` : name;
}

/** Names the releases of a pull request, for what holds only until a newer one comes. */
export function movesKey({ moves, chore }: PullState): string {
  if (chore) return chore;
  return moves
    .map((move) => `${entryKey(move)}@${move.tag}${move.digest ? `@${move.digest}` : ""}`)
    .sort()
    .join(" ");
}

/** GitHub's editor saves CRLF, and trims. */
export function sameBody(a: string, b: string): boolean {
  return a.replaceAll("\r\n", "\n").trim() === b.replaceAll("\r\n", "\n").trim();
}

export function shortDigest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 20);
}
