import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { bump } from "./bump.ts";
import { check } from "./check.ts";
import { diff } from "./diff.ts";
import { fanOut } from "./fan-out.ts";
import { faults } from "./faults.ts";
import type { Figures } from "./measure.ts";
import { outdated } from "./outdated.ts";
import { packages } from "./packages.ts";
import { probes } from "./probes.ts";
import { rehearse } from "./rehearse.ts";
import { release } from "./release.ts";
import { scale } from "./scale.ts";
import { vendor } from "./vendor.ts";
import { webhooks } from "./webhooks.ts";

/** Each is given an empty folder to work in. */
const BENCHMARKS: Record<string, (folder: string) => Promise<Figures[]>> = {
  bump,
  diff,
  rehearse,
  check,
  vendor,
  outdated,
  scale,
  packages,
  webhooks,
  probes,
  release,
  "fan-out": fanOut,
  faults,
};

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(
    `There is no benchmark ${unknown}; there is: ${Object.keys(BENCHMARKS).join(", ")}.`,
  );
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  const folder = mkdtempSync(join(tmpdir(), "chartwright-bench-"));
  try {
    const results = await benchmark(folder);
    const contests = results.flatMap((figures) => [
      ...contest(figures, results),
      ...growth(figures, results),
    ]);
    // The server's benchmarks show their own figures.
    if (results.length === 0) continue;
    console.log([`\n${name}`, ...results.map(row), ...contests.map(({ line }) => line)].join("\n"));
    if (!results.every(meetsGoal) || !contests.every(({ isMet }) => isMet)) process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function meetsGoal({ job: { goal }, timesBareNode, megabytes }: Figures): boolean {
  return !goal || (timesBareNode <= goal.timesBareNode && megabytes <= goal.megabytes);
}

function contest(ours: Figures, all: readonly Figures[]): { line: string; isMet: boolean }[] {
  const { name, rival } = ours.job;
  const theirs = all.find(({ job }) => job === rival?.job);
  if (!rival || !theirs) return [];
  const faster = theirs.milliseconds / ours.milliseconds;
  const smaller = theirs.megabytes / ours.megabytes;
  const isMet = faster >= rival.timesFaster && smaller >= rival.timesSmaller;
  const verdict = `${isMet ? "meets" : "MISSES"} ${rival.timesFaster} ×, 1/${rival.timesSmaller}`;
  const line = `  ${name}: ${faster.toFixed(1)} × as fast, in 1/${smaller.toFixed(1)} of the memory   ${verdict}`;
  return [{ line, isMet }];
}

function growth(ours: Figures, all: readonly Figures[]): { line: string; isMet: boolean }[] {
  const { name, growth: goal } = ours.job;
  const small = all.find(({ job }) => job === goal?.from);
  if (!goal || !small) return [];
  const times = ours.milliseconds / small.milliseconds;
  const isMet = times <= goal.times && ours.megabytes < goal.megabytes;
  const verdict = `${isMet ? "meets" : "MISSES"} ${goal.times} ×, ${goal.megabytes} MB`;
  return [{ line: `  ${name}: ${times.toFixed(1)} × as long   ${verdict}`, isMet }];
}

function row(figures: Figures): string {
  const { job, milliseconds, timesBareNode, megabytes } = figures;
  const cells = [
    `${milliseconds.toFixed(0)} ms`,
    `${timesBareNode.toFixed(1)} ×`,
    `${megabytes.toFixed(0)} MB`,
  ];
  const verdict = meetsGoal(figures) ? "meets" : "MISSES";
  const goal = job.goal && `   ${verdict} ${job.goal.timesBareNode} ×, ${job.goal.megabytes} MB`;
  return `  ${job.name.padEnd(28)}${cells.map((cell) => cell.padStart(9)).join("")}${goal ?? ""}`;
}
