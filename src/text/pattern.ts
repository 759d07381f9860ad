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
  const source = pattern
    .split(PLACEHOLDER)
    .map((part, index) =>
      index % 2 === 1 ? `(${shapes[part]})` : escapeRegExp(part).replaceAll("\n", "\\r?\\n"),
    )
    .join("");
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
