import { readObject, writeObject } from "./objects.ts";

export interface Identity {
  name: string;
  email: string;
  date?: string | undefined;
}

export interface Commit {
  tree: string;
  parents: string[];
  author: Identity;
  committer: Identity;
  message: string;
}

export const WEB_COMMITTER: Identity = { name: "GitHub", email: "noreply@github.com" };

export function writeCommit(gitDir: string, commit: Commit): string {
  const lines = [
    `tree ${commit.tree}`,
    ...commit.parents.map((parent) => `parent ${parent}`),
    `author ${formatIdentity(commit.author)}`,
    `committer ${formatIdentity(commit.committer)}`,
    "",
    `${commit.message.trimEnd()}\n`,
  ];
  return writeObject(gitDir, "commit", Buffer.from(lines.join("\n")));
}

function formatIdentity({ name, email, date }: Identity): string {
  return `${name} <${email}> ${Math.floor((date ? Date.parse(date) : Date.now()) / 1000)} +0000`;
}

export function readCommit(gitDir: string, sha: string): Commit {
  const [head = "", ...paragraphs] = readObject(gitDir, sha).toString().split("\n\n");
  const fields = (name: string) =>
    head
      .split("\n")
      .filter((line) => line.startsWith(`${name} `))
      .map((line) => line.slice(name.length + 1));
  return {
    tree: fields("tree").join(),
    parents: fields("parent"),
    author: parseIdentity(fields("author").join()),
    committer: parseIdentity(fields("committer").join()),
    message: paragraphs.join("\n\n").trimEnd(),
  };
}

function parseIdentity(line: string): Identity {
  const [, name = "", email = "", seconds = "0"] = /^(.*) <(.*)> (\d+)/.exec(line) ?? [];
  return { name, email, date: new Date(Number(seconds) * 1000).toISOString().replace(".000", "") };
}

export const treeOf = (gitDir: string, sha: string) => readCommit(gitDir, sha).tree;

/** As `git rev-list --reverse --topo-order head --not ...excluded`. */
export function history(gitDir: string, head: string, excluded: string[] = []): string[] {
  const seen = new Set<string>();
  const visit = (sha: string, found: string[]) => {
    if (seen.has(sha)) return found;
    seen.add(sha);
    for (const parent of readCommit(gitDir, sha).parents) visit(parent, found);
    found.push(sha);
    return found;
  };
  for (const sha of excluded) visit(sha, []);
  return visit(head, []);
}

export function contains(gitDir: string, head: string, ancestor: string): boolean {
  return history(gitDir, head).includes(ancestor);
}

export function mergeBase(gitDir: string, ours: string, theirs: string): string | undefined {
  const known = new Set(history(gitDir, ours));
  return history(gitDir, theirs).findLast((sha) => known.has(sha));
}
