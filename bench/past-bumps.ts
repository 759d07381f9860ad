import { git } from "./clones.ts";

export interface PastBump {
  commit: string;
  subject: string;
  files: { path: string; before: string; after: string }[];
}

const DEPTH = "1500";
const VERSION = /(sha256:)?[0-9a-f]{64}|v?\d+(\.\d+)+[\w.+-]*/g;

export function hasCrds(text: string): boolean {
  return /^kind: CustomResourceDefinition/m.test(text);
}

/** A file's lines, less a chart's own version, its changelog and the time of its lock. */
export function comparedLines(path: string, text: string): string[] {
  if (/changelog/i.test(path)) return [];
  const own = /Chart\.yaml$/.test(path)
    ? /^version:.*\n|^ +["']?artifacthub\.io\/changes["']?:.*\n( {3,}.*\n|\n)*/gm
    : /^generated:.*\n|!\[Version: [^)]*\)/gm;
  return text.replace(own, "").split("\n");
}

/** The newest commits that change only versions and digests or, with `withCrds`, CRDs as well. */
export function* pastBumps(clone: string, withCrds: boolean): Generator<PastBump> {
  const format = ["--no-merges", "--no-renames", "--name-status", "--format=%x00%h %s"];
  for (const entry of git(clone, "log", "-n", DEPTH, ...format).split("\0")) {
    const [head = "", ...changes] = entry.split("\n").filter((line) => line);
    const [commit = "", ...words] = head.split(" ");
    const paths = changes.map((line) => line.slice(2));
    if (paths.length > 30 || !changes.every((line) => line.startsWith("M"))) continue;
    if (paths.some((path) => path.startsWith(".")) || !paths.some((path) => /\.ya?ml$/.test(path)))
      continue;
    if (withCrds && !(paths.some((path) => /crd/.test(path)) && /\d\.\d/.test(head))) continue;
    const files = paths.map((path) => ({
      path,
      before: git(clone, "show", `${commit}^:${path}`),
      after: git(clone, "show", `${commit}:${path}`),
    }));
    const rest = files.filter(({ path, after }) => !hasCrds(after) && !/crds\.bz2$/.test(path));
    if (withCrds === rest.length < files.length && rest.every(isMechanical))
      yield { commit, subject: words.join(" "), files };
  }
}

function isMechanical({ path, before, after }: PastBump["files"][number]): boolean {
  const masked = (text: string): string =>
    comparedLines(path, text).join("\n").replace(VERSION, "");
  return masked(before) === masked(after);
}

/** The lines of `all` that are left once each of `others` has taken one away. */
export function without(all: readonly string[], others: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const line of others) counts.set(line, (counts.get(line) ?? 0) + 1);
  return all.filter((line) => {
    const left = counts.get(line) ?? 0;
    counts.set(line, left - 1);
    return left <= 0;
  });
}
