import { Cron } from "croner";
import { messageOf } from "../model/finding.ts";
import type { Schedule } from "./schedule.ts";

const MINUTE_MS = 60_000;
/** Schedules that have not met after this many windows are taken never to meet. */
const MAX_WINDOWS = 200;

function cronOf(pattern: string, timezone: string): Cron {
  return new Cron(pattern, { timezone, mode: "5-part" });
}

/** What is wrong with a pattern, if anything. */
export function cronFault(pattern: string): string | undefined {
  const expected = `expected five cron fields such as "* 6-16 * * 1-4", found ${JSON.stringify(pattern)}`;
  // The library reads text with a colon as one date.
  if (pattern.includes(":")) return `${expected}.`;
  try {
    return cronOf(pattern, "UTC").nextRun(new Date(0)) ? undefined : `${expected}: no day fits it.`;
  } catch (error) {
    return `${expected}: ${messageOf(error).replace(/^CronPattern: |\.$/g, "")}.`;
  }
}

/**
 * The first time from `now` on that is in a window of every schedule, or `Infinity`. A window is a
 * minute that a pattern names.
 */
export function nextWindow(schedules: readonly Schedule[], now: number): number {
  const all = schedules.map(({ cron, timezone }) => cron.map((one) => cronOf(one, timezone)));
  let time = now;
  for (let turn = 0; turn < MAX_WINDOWS && time < Infinity; turn += 1) {
    const before = new Date(time - (time % MINUTE_MS) - 1000);
    const opens = all.map((crons) =>
      Math.min(...crons.map((cron) => cron.nextRun(before)?.getTime() ?? Infinity)),
    );
    if (opens.every((at) => at <= time)) return time;
    time = Math.max(...opens);
  }
  return Infinity;
}
