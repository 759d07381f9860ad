import * as z from "zod";
import { parsedString, pattern, section } from "../model/schema.ts";

const UNIT_MS: Record<string, number> = {
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

/** A length of time, read as milliseconds. */
export const duration = parsedString((text) => {
  const [, count, unit = ""] = /^(\d+(?:\.\d+)?) ?([smhdw])$/.exec(text) ?? [];
  return count ? Number(count) * (UNIT_MS[unit] ?? 0) : undefined;
}, "a length of time such as 30m, 12h or 2d");

export const timeout = duration.refine(
  (ms) => ms > 0 && ms <= 86_400_000,
  "must be more than 0s, and a day at most.",
);

export const label = z.string().min(1).max(50);
export const level = z.enum(["patch", "minor", "major"]);
export const reviewer = parsedString(
  (text) => /^@?([\w-]+(?:\/[\w.-]+)?)$/.exec(text)?.[1],
  "a login, or owner/team",
);

export const pullRequests = section({
  title: pattern(["charts", "upstream", "tag", "version", "branch"], "any").optional(),
  labels: z.array(label).default([]),
  reviewers: z.array(reviewer).default([]),
  limit: z.int().min(0).default(10),
  minimumReleaseAge: duration.default(0),
  signOff: z.boolean().default(false),
  verified: z.boolean().default(false),
  autoMerge: z.array(level).default([]),
  holdOn: z.enum(["warning", "error"]).default("warning"),
}).prefault({});
