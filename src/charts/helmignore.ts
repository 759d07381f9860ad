import { posix } from "node:path";
import picomatch from "picomatch";
import { FileError } from "../text/file-error.ts";
import { withoutBom } from "../text/lines.ts";

/** Helm adds this to every chart's own rules. */
const ALWAYS = "templates/.?*";
const GO_GLOB = { dot: true, nobrace: true, noextglob: true, nonegate: true, noglobstar: true };

/** Tells which paths of a chart its `.helmignore` leaves out of the archive. */
export function helmignore(text: string, file: string): (path: string) => boolean {
  const rules = [...withoutBom(text).split("\n"), ALWAYS].flatMap((line, index) => {
    const rule = line.trim();
    if (rule === "" || rule.startsWith("#")) return [];
    if (!rule.includes("**")) return [parseRule(rule)];
    throw new FileError("has `**`, which Helm refuses; use `*` or a folder.", file, index + 1);
  });
  const isIgnored = (path: string, isFolder: boolean): boolean =>
    path !== "." &&
    (rules.some((rule) => rule(path, isFolder)) || isIgnored(posix.dirname(path), true));
  return (path) => isIgnored(path, false);
}

function parseRule(rule: string): (path: string, isFolder: boolean) => boolean {
  const glob = rule.replace(/^!|\/$/g, "");
  const literal = glob.replace(/^\//, "").replace(/[()|"]/g, "\\$&");
  // To Helm, no path starts with `./`.
  const fits =
    literal && !literal.startsWith("./") ? picomatch(literal, GO_GLOB) : (): boolean => false;
  return (path, isFolder) => {
    const matches =
      (isFolder || !rule.endsWith("/")) && fits(glob.includes("/") ? path : posix.basename(path));
    // Unlike git, Helm takes `!x` to leave out all that is not x.
    return matches !== rule.startsWith("!");
  };
}
