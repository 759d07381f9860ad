/** Prints a figure. One that misses its goal makes the whole run fail. */
export function show(name: string, figure: string, goal?: { text: string; isMet: boolean }): void {
  const verdict = goal ? `   ${goal.isMet ? "meets" : "MISSES"} ${goal.text}` : "";
  console.log(`  ${name.padEnd(44)}${figure.padStart(12)}${verdict}`);
  if (goal && !goal.isMet) process.exitCode = 1;
}

export function percentile(values: readonly number[], percent: number): number {
  const rank = Math.ceil((values.length * percent) / 100);
  return values.toSorted((a, b) => a - b)[rank - 1] ?? Number.NaN;
}
