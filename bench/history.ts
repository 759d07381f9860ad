import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { chartwright, clonesIn, git, inScratch, unpack } from "./clones.ts";
import { comparedLines, hasCrds, type PastBump, pastBumps, without } from "./past-bumps.ts";
import { clonedTag, type Held, type Moved, movedBy, writeMirror } from "./past-releases.ts";

// Runs `bump --mirror` with no config on the parents of past bumps, and prints each line that
// differs from the commit, for a person to judge.

const [clones = ".", upstreams = ".", only = ""] = process.argv.slice(2);
const KINDS = [
  { kind: "plain", withCrds: false, candidates: 20, taken: 5 },
  { kind: "CRDs", withCrds: true, candidates: 12, taken: 6 },
];

function first<T>(all: Iterable<T>, count: number): T[] {
  const some: T[] = [];
  for (const one of all) if (some.push(one) === count) break;
  return some;
}

/** A chart or an image moved, and none moved back. */
function isUpdate({ before, after }: Moved): boolean {
  const isBack = after.some(({ source, held = "" }) => {
    const old = before.filter((one) => one.source === source).map((one) => one.held ?? "");
    return (
      old.length > 0 && old.every((tag) => tag.localeCompare(held, "en", { numeric: true }) > 0)
    );
  });
  return after.length > 0 && !isBack;
}

function differences(
  clone: string,
  { commit, files }: PastBump,
  tree: string,
  since: number,
): string[] {
  const written = readdirSync(tree, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => lstatSync(path).mtimeMs >= since)
    .map((path) => relative(tree, path));
  return [...new Set([...files.map(({ path }) => path), ...written])].flatMap((path) => {
    const at = (revision: string): string =>
      git(clone, "ls-tree", revision, path) && git(clone, "show", `${revision}:${path}`);
    const text = existsSync(join(tree, path)) ? readFileSync(join(tree, path), "utf8") : "";
    const [old = [], theirs = [], ours = []] = [at(`${commit}^`), at(commit), text].map((one) =>
      comparedLines(path, one),
    );
    if (theirs.join("\n") === ours.join("\n")) return [];
    const missed = without(without(theirs, old), without(ours, old));
    const beyond = without(without(ours, old), without(theirs, old));
    // A CRD's copy that the commit changed must be the commit's to the byte.
    const isExact = hasCrds(text) && files.some((file) => file.path === path);
    if (missed.length === 0 && (beyond.length === 0 || isExact)) missed.push("(other bytes)");
    const shown = (word: string, lines: string[]): string[] =>
      lines
        .slice(0, 4)
        .map((line) => `${word}\t${path}\t${JSON.stringify(line.trim().slice(0, 160))}`);
    return [...shown("missed", missed), ...shown("beyond", beyond)];
  });
}

function replay(clone: string, bump: PastBump, moved: Moved): { verdict: string; lines: string[] } {
  return inScratch((folder) => {
    const [tree, mirror] = [join(folder, "tree"), join(folder, "mirror")];
    unpack(clone, `${bump.commit}^`, tree);
    writeMirror(mirror, moved, upstreams);
    const since = Date.now();
    const { stdout, stderr } = chartwright(tree, "bump", "--mirror", mirror);
    const lines = differences(clone, bump, tree, since);
    if (!lines.some((line) => line.startsWith("missed")))
      return { verdict: lines.length > 0 ? "more" : "same", lines };
    const said = `${stdout}${stderr}`.split("\n").filter((line) => /^(warning|error)/i.test(line));
    const offered = moved.after.map(({ source, held }) => `mirror\t${source} ${held}`);
    return { verdict: "missed", lines: [...lines, ...new Set(offered), ...said.slice(0, 6)] };
  });
}

const totals = new Map<string, number>();
for (const { name, clone } of clonesIn(clones)) {
  const hasCharts = /Chart\.yaml/.test(git(clone, "ls-tree", "-r", "--name-only", "HEAD"));
  for (const { kind, withCrds, candidates, taken } of KINDS) {
    const bumps = withCrds && !hasCharts ? [] : first(pastBumps(clone, withCrds), candidates);
    const moves = bumps.length > 0 ? movedBy(name, clone, bumps) : [];
    const isCloned = (release: Held): boolean => !!clonedTag(release, upstreams);
    const picked = bumps.flatMap((bump, at) => {
      const moved = moves[at];
      return moved && isUpdate(moved) && (!withCrds || moved.after.some(isCloned))
        ? { bump, moved }
        : [];
    });
    for (const { bump, moved } of picked.slice(0, taken)) {
      if (only && !only.split(",").includes(bump.commit)) continue;
      const { verdict, lines } = replay(clone, bump, moved);
      totals.set(`${kind} ${verdict}`, (totals.get(`${kind} ${verdict}`) ?? 0) + 1);
      console.log(
        [`${verdict}\t${kind} ${name} ${bump.commit} ${bump.subject}`, ...lines].join("\n  "),
      );
    }
  }
}
console.log(`All: ${[...totals].map(([name, count]) => `${count} ${name}`).join(", ")}`);
