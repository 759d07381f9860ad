import * as z from "zod";
import { graded } from "../../config/review.ts";
import type { NotedMove } from "../../messages/notes-view.ts";
import { type Finding, finding } from "../../model/finding.ts";
import { type MoveNotes, moveNotes } from "../../model/notes.ts";
import { originId } from "../../model/origin.ts";
import type { Move } from "../../model/plan.ts";
import { formatVersion } from "../../model/version.ts";
import { MAX_INSPECTED, readNotes } from "../../upstreams/notes/read.ts";
import type { BaseBranch, RepoContext } from "./context.ts";
import { Topic } from "./facts.ts";
import { shortDigest } from "./markers.ts";

/** By a repository's job, a branch and an upstream: the notes that were last read in full. */
const NOTED = new Topic(
  "noted",
  z.object({ format: z.literal(1), branch: z.string(), move: z.string(), notes: moveNotes }),
);

const MAX_NAMED = 5;

/** A repository's notes are kept apart from its other facts, which each of its jobs replaces. */
export function notesName(repositoryJob: string): string {
  return `notes/${repositoryJob}`;
}

/** The notes of a branch's moves, with the findings that they give. */
export async function branchNotes(
  repo: RepoContext,
  base: BaseBranch,
  branch: string,
  moves: readonly Move[],
): Promise<{ noted: NotedMove[]; findings: Finding[] }> {
  const { upstreamClient } = repo.services;
  const access = { upstreamClient, githubUrl: "https://github.com", ...upstreamClient.sites };
  const read = await Promise.all(
    moves
      .filter(({ digest }) => !digest)
      .map(async (move) => {
        const { upstream } = base.planContext.get(move.upstream);
        return { move, origin: upstream.origin, notes: await readNotes(upstream, move, access) };
      }),
  );
  const noted: NotedMove[] = [];
  for (const { move, origin, notes } of read) {
    const key = shortDigest([repo.services.job, branch, move.upstream].join("\n"));
    const which = [originId(origin), move.from && formatVersion(move.from), move.release.tag];
    noted.push({ move, notes: await steadied(repo, key, { branch, move: which.join(), notes }) });
  }
  return { noted, findings: graded(noted.flatMap(findingsOf), base.planContext.config.review) };
}

/** While a host is down, the notes that it last gave stand, so that the body stays as it is. */
async function steadied(
  { services: { factStore, job }, tips }: RepoContext,
  key: string,
  now: { branch: string; move: string; notes: MoveNotes },
): Promise<MoveNotes> {
  const [kept] = await NOTED.byTopic(factStore, key);
  const last = kept?.move === now.move ? kept.notes : undefined;
  if (now.notes.unread === "failed") return last ?? now.notes;
  if (JSON.stringify(last) === JSON.stringify(moveNotes.parse(now.notes))) return now.notes;
  const others = NOTED.among(await factStore.factsOf(notesName(job)))
    .filter((other) => other.key !== key && tips.has(other.branch))
    .map(({ key: own, ...other }) => NOTED.fact(own, other));
  await factStore.replace(notesName(job), [...others, NOTED.fact(key, { format: 1, ...now })]);
  return now.notes;
}

// The cause of a failure is left out, since it may differ from one job to the next.
function findingsOf({ move: { upstream, release }, notes }: NotedMove): Finding[] {
  const { breaking, unread } = notes;
  const findings: Finding[] = [];
  if (breaking.length > 0) {
    const more = breaking.length > MAX_NAMED ? ` and ${breaking.length - MAX_NAMED} more` : "";
    const tags = breaking.slice(0, MAX_NAMED).join(", ") + more;
    const message = `The notes of ${upstream} ${tags} announce a breaking change; see whether it touches you.`;
    findings.push(finding("notes-breaking", "warning", message));
  }
  if (unread) {
    const what =
      unread === "failed"
        ? `The notes of ${upstream} up to ${release.tag} could not all be fetched`
        : `Only the notes of the newest ${MAX_INSPECTED} versions of ${upstream} were read`;
    const message = `${what}, so a breaking change may be missed; read them at the upstream.`;
    findings.push(finding("notes-unread", "warning", message));
  }
  return findings;
}
