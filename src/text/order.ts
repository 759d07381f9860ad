/** Orders text as an English reader would, on every machine alike. */
export function compareText(a: string, b: string): number {
  // Such words sort alike either way, and the first use of a locale loads its tables.
  return /^[a-z0-9-]*$/.test(a + b) ? compareCodeUnits(a, b) : a.localeCompare(b, "en");
}

/** The order of `sort()` with no argument. */
export function compareCodeUnits(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
