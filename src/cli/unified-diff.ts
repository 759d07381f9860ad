import { isUtf8 } from "node:buffer";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { FileChange } from "../model/plan.ts";
import { type Colour, type Paint, printable } from "./context.ts";

const COLOURS: Record<string, Colour> = { "+": "green", "-": "red", "@": "cyan" };

/** The changes as a patch that `git apply` and `patch -p1` accept. */
export function unifiedDiff(changes: readonly FileChange[]): string {
  return changes.map(patchOf).join("");
}

/** The same for a terminal: coloured, and with control characters replaced. */
export function paintedDiff(changes: readonly FileChange[], paint: Paint): string {
  const coloured = (line: string, index: number): string => {
    const colour = index < 2 ? "bold" : COLOURS[line.charAt(0)];
    return `${colour ? paint(colour, line) : line}\n`;
  };
  return changes
    .flatMap((change) => printable(patchOf(change)).slice(0, -1).split("\n").map(coloured))
    .join("");
}

function patchOf({ path, before, after }: FileChange): string {
  const [from, to] = [before ? `a/${path}` : "/dev/null", after ? `b/${path}` : "/dev/null"];
  if ([before, after].some((file) => file && !isUtf8(file.bytes)))
    return `Binary files ${from} and ${to} differ\n`;
  const [old = "", next = ""] = [before, after].map((file) => file?.bytes.toString());
  return createTwoFilesPatch(from, to, old, next, undefined, undefined, {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
  });
}
