import { createHash } from "node:crypto";
import type { Commit } from "../../git/commit-log.ts";
import type { FileChange, Plan } from "../../model/plan.ts";
import type { TreeFile } from "../../model/tree.ts";
import { shortDigest } from "../repo/markers.ts";
import type { RepoServices } from "../repo/services.ts";

const TRAILER = "Chartwright-Digest: v1";
const GITHUB = /^noreply@/;

const LOCK_TIME = /^generated: "?\d{4}-.*/m;

type Change = Pick<FileChange, "path" | "after">;

/** Names a plan by the lines that it adds, so that it stays the same while the base moves around it. */
export function planDigest({ changes }: Plan): string {
  const linesOf = (file?: TreeFile): string[] =>
    file?.bytes.toString("latin1").replace(LOCK_TIME, "").split("\n") ?? [];
  const added = changes.map(({ path, before, after }) => {
    const old = new Set(linesOf(before));
    return [path, after?.executable, linesOf(after).filter((line) => !old.has(line))];
  });
  return shortDigest(JSON.stringify(added));
}

/** Names a commit by its message and its changes, as git would list them. */
function digestOf(message: string, changes: readonly Change[]): string {
  const blobOf = (bytes: Buffer): string =>
    createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
  return digestFiles(
    message,
    changes.map(({ path, after }) => ({
      path,
      blob: after ? blobOf(after.bytes) : "0".repeat(40),
    })),
  );
}

function digestFiles(message: string, files: Commit["files"]): string {
  const lines = files.map(({ path, blob }) => `${blob} ${path}`).sort();
  // A rebase may tidy the message's white space.
  const words = message.replace(new RegExp(`^${TRAILER} .*`, "m"), "").match(/\S+/g) ?? [];
  return shortDigest([words.join(" "), ...lines].join("\0"));
}

/** An amended commit keeps its author, but no longer fits this trailer. */
export function trailerFor(message: string, changes: readonly Change[]): string {
  return `${TRAILER} ${digestOf(message, changes)}`;
}

export interface Authorship {
  /** People's commits. */
  theirs: Commit[];
  /** The paths that we changed and nobody else has, with the blob that we left there. */
  oursAlone: Map<string, string>;
  /** The paths that people changed. */
  touched: string[];
  /** Some file holds both our work and theirs. */
  isMixed: boolean;
}

/** Who did what on a branch. When in doubt, a commit is a person's. */
export async function authorship(
  services: RepoServices,
  base: string,
  head: string,
): Promise<Authorship> {
  const theirs: Commit[] = [];
  const touched: string[] = [];
  const oursAlone = new Map<string, string>();
  const commits = (await services.clone.commitsBetween(base, head)).reverse();
  // GitHub Enterprise gives the commits that it signs an address of its own domain.
  const isBotUser = (email: string): boolean =>
    email.split("@")[0] === services.forge.botUser.email.split("@")[0];
  for (const commit of commits) {
    const byGitHub = GITHUB.test(commit.committerEmail);
    const isOurs =
      isBotUser(commit.authorEmail) &&
      // Whoever has GitHub rebase our one commit becomes its committer. One more may be a cherry-pick.
      (byGitHub || isBotUser(commit.committerEmail) || commit === commits[0]) &&
      commit.message.includes(`${TRAILER} ${digestFiles(commit.message, commit.files)}`);
    if (isOurs) {
      for (const { path, blob } of commit.files) oursAlone.set(path, blob);
      continue;
    }
    const resolved = await resolvedByHand(services, commit);
    // GitHub's "Update branch" adds nothing of a person's.
    if (byGitHub && resolved?.length === 0) continue;
    theirs.push(commit);
    touched.push(...(resolved ?? commit.files.map(({ path }) => path)));
  }
  const isMixed = touched.some((path) => oursAlone.has(path));
  for (const path of touched) oursAlone.delete(path);
  return { theirs, oursAlone, touched, isMixed };
}

/** For a merge, the paths at which it is not what git would have made. */
async function resolvedByHand(
  { clone }: RepoServices,
  commit: Commit,
): Promise<string[] | undefined> {
  const [first, second] = commit.parents;
  if (!first || !second) return undefined;
  const { tree } = await clone.merge(first, second);
  return (await clone.tree(tree)).differences(await clone.tree(commit.tree));
}
