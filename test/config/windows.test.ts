import { expect, test } from "vitest";
import { nextWindow } from "../../src/config/windows.ts";

const berlin = (...cron: string[]) => ({ cron, timezone: "Europe/Berlin" });
const OFFICE = berlin("* 6-16 * * 1-4");

test.each([
  ["within a window", [OFFICE], "2027-03-25T15:59:59Z", "2027-03-25T15:59:59Z"],
  ["at its first instant", [OFFICE], "2027-03-25T05:00:00Z", "2027-03-25T05:00:00Z"],
  ["across the start of summer time", [OFFICE], "2027-03-25T16:00:00Z", "2027-03-29T04:00:00Z"],
  [
    "the second run of an hour that comes twice",
    [berlin("* 2 * * *")],
    "2027-10-31T01:30:00Z",
    "2027-10-31T01:30:00Z",
  ],
  [
    "an hour that is skipped",
    [berlin("* 2 * * *")],
    "2027-03-28T00:30:00Z",
    "2027-03-29T00:00:00Z",
  ],
  [
    "the nearer of two patterns",
    [berlin("* 6 * * *", "* 20 * * *")],
    "2027-01-01T12:00:00Z",
    "2027-01-01T19:00:00Z",
  ],
  [
    "where two schedules meet",
    [OFFICE, { cron: ["* 12 * * 3"], timezone: "UTC" }],
    "2027-01-04T12:00:00Z",
    "2027-01-06T12:00:00Z",
  ],
])("the next window: %s", (_, schedules, now, opens) => {
  expect(nextWindow(schedules, Date.parse(now))).toBe(Date.parse(opens));
});

test("schedules that never meet have no window", () => {
  expect(nextWindow([OFFICE, berlin("* * * * 6")], 0)).toBe(Infinity);
});
