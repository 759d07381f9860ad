const MARKER = '"$imagepolicy"';

/** Whether a line's comment hands its value to Flux's image automation. The marker is JSON. */
export function hasImagePolicy(line: string): boolean {
  const comment = line.indexOf("#");
  return comment !== -1 && line.includes(MARKER, comment);
}

/** The numbers of such lines, from 1. */
export function imagePolicyLines(text: string): Set<number> {
  const lines = text.includes(MARKER) ? text.split("\n") : [];
  return new Set(lines.flatMap((line, index) => (hasImagePolicy(line) ? index + 1 : [])));
}
