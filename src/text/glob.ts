import picomatch from "picomatch";

/** Matches the paths that a glob names, and all that lies in the folders that it names. */
export function pathMatcher(globs: string | readonly string[]): (path: string) => boolean {
  const patterns = [globs].flat().flatMap((glob) => (glob === "." ? ["**"] : [glob, `${glob}/**`]));
  if (patterns.length === 0) return () => false;
  // Each of many targets may go through all paths, and most differ from the start.
  const starts = patterns.map(fixedStart);
  const matches = nameMatcher(patterns);
  return (path) => starts.some((start) => path.startsWith(start)) && matches(path);
}

/** What every path that a glob matches starts with. picomatch takes `a|b` for either. */
function fixedStart(glob: string): string {
  return glob.includes("|") ? "" : (/^\w[\w-]*(\/\w[\w-]*)*/.exec(glob)?.[0] ?? "");
}

export function nameMatcher(globs: string | readonly string[]): (name: string) => boolean {
  // Most are plain names, and making a pattern of one takes longer than all its uses.
  if (typeof globs === "string" && /^\w[\w./:-]*$/.test(globs)) return (name) => name === globs;
  const matches = picomatch([globs].flat(), { dot: true, noextglob: true, nonegate: true });
  return (name) => matches(name);
}

/** A config's paths have no way to escape what a glob gives a meaning to. */
export function asGlob(path: string): string {
  return path.replace(/[*[\]{}()|"]/g, "?");
}
