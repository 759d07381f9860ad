import type { ChartBytes } from "../../src/charts/package-metadata.ts";
import type { ReadClone } from "./git.ts";

export interface Sample {
  commit: string;
  subject: string;
  /** The folders of the packages that it changes. */
  folders: string[];
}

const NUMBERS = /\b[0-9a-f]{40,64}\b|\d+(\.\d+)*/g;
const MOVES = /^\+.*\b(url|commit|image|\w*[tT]ag): /m;

/**
 * The newest commits that are mechanical bumps. Under `packages/` such a commit adds and removes no
 * file, moves a `url`, a `commit` or an image's tag, and changes nothing but numbers in what the
 * packager writes: all but `exclude/`, and of a patch the lines that it adds.
 */
export function mechanicalBumps(history: ReadClone, count: number): Sample[] {
  const samples: Sample[] = [];
  for (const line of history.lines("log", "--no-merges", "--format=%h %s", "--", "packages")) {
    const [commit = "", ...words] = line.split(" ");
    const changed = history
      .lines("show", "--format=", "--name-status", "--no-renames", commit, "--", "packages")
      .map((entry) => entry.split("\t"));
    if (changed.some(([status]) => status !== "M")) continue;
    const paths = changed.map(([, path = ""]) => path);
    const [before, after] = [
      history.files(`${commit}^`, ...paths),
      history.files(commit, ...paths),
    ];
    const isMechanical = paths.every((path) => ownText(path, before) === ownText(path, after));
    const moves = MOVES.test(
      `${history.run(["show", "--format=", "-U0", commit, "--", "packages"])}`,
    );
    const folders = [...new Set(paths.map((path) => path.split("/", 2).join("/")))];
    if (isMechanical && moves) samples.push({ commit, subject: words.join(" "), folders });
    if (samples.length === count) break;
  }
  return samples;
}

function ownText(path: string, files: ChartBytes): string {
  if (path.includes("/generated-changes/exclude/")) return "";
  return `${files.get(path)}`
    .split("\n")
    .filter((line) =>
      path.endsWith(".patch") ? line.startsWith("+") : !/^packageVersion:/.test(line),
    )
    .join("\n")
    .replace(NUMBERS, "#");
}
