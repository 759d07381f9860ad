/** Orders text as an English reader would, on every machine alike. */
export function compareText(a: string, b: string): number {
  // Such words sort alike either way, and the first use of a locale loads its tables.
  return /^[a-z0-9-]*$/.test(a + b) ? Number(a > b) - Number(a < b) : a.localeCompare(b, "en");
}
