export interface Commit {
  id: string;
  tree: string;
  parents: string[];
  authorEmail: string;
  committerEmail: string;
  committedAt: number;
  message: string;
  /** What it leaves at each path that it changes; zeros for a removal. A merge lists none. */
  files: { path: string; blob: string }[];
}

/** The options of `git log` whose output `parseLog` reads. */
export const LOG_OPTIONS = [
  "-z",
  "--raw",
  "--no-abbrev",
  "--no-renames",
  "--format=%x00%x00%H%n%T%n%P%n%ae%n%ce%n%ct%n%B",
];

export function parseLog(output: string): Commit[] {
  return output
    .split(/\0\0(?=\w{40}\n)/)
    .slice(1)
    .map(parseCommit);
}

function parseCommit(record: string): Commit {
  const [head = ""] = record.split("\0", 1);
  const [
    id = "",
    tree = "",
    parents = "",
    authorEmail = "",
    committerEmail = "",
    time,
    ...message
  ] = head.split("\n");
  const changes = record.slice(head.length).matchAll(/:\d+ \d+ \w+ (\w+) \w+\0([^\0]+)/g);
  return {
    id,
    tree,
    parents: parents.split(" "),
    authorEmail,
    committerEmail,
    committedAt: Number(time) * 1000,
    message: message.join("\n"),
    files: Array.from(changes, ([, blob = "", path = ""]) => ({ path, blob })),
  };
}
