const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}/g;

/** Where a placeholder of a pattern matched. */
export interface Capture {
  name: string;
  text: string;
  start: number;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

export function placeholdersIn(pattern: string): string[] {
  return Array.from(pattern.matchAll(PLACEHOLDER), ([, name = ""]) => name);
}

export function fillPattern(pattern: string, values: Record<string, string>): string {
  return pattern.replace(PLACEHOLDER, (whole, name: string) => values[name] ?? whole);
}

/**
 * Finds literal text with `{{name}}` placeholders. `shapes` gives the regular expression, free of
 * capturing groups, that each placeholder stands for.
 */
export function findPattern(
  text: string,
  pattern: string,
  shapes: Record<string, string>,
): Capture[] {
  const source = sourceOf(pattern, shapes);
  // `VERSION={{version}}` must not match the tail of `GO_VERSION=1.0`, nor of any other name.
  const boundary = /^[A-Za-z0-9]/.test(pattern) ? String.raw`(?<!\w|\w-)` : "";
  const names = placeholdersIn(pattern);
  return [...text.matchAll(new RegExp(boundary + source, "dg"))].flatMap((match) =>
    names.map((name, index) => ({
      name,
      text: match[index + 1] ?? "",
      start: match.indices?.[index + 1]?.[0] ?? match.index,
    })),
  );
}

/** Where the pattern fits only the tail of a longer name: that name, with the rest of the match. */
export function findInsideName(
  text: string,
  pattern: string,
  shapes: Record<string, string>,
): string | undefined {
  const match = new RegExp(sourceOf(pattern, shapes)).exec(text);
  const head = match && /\w[\w-]*$/.exec(text.slice(Math.max(match.index - 100, 0), match.index));
  return head ? head[0] + match[0] : undefined;
}

function sourceOf(pattern: string, shapes: Record<string, string>): string {
  return pattern
    .split(PLACEHOLDER)
    .map((part, index) =>
      index % 2 === 1 ? `(${shapes[part]})` : escapeRegExp(part).replaceAll("\n", "\\r?\\n"),
    )
    .join("");
}
