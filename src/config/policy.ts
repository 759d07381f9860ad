import * as z from "zod";
import { BUMPS } from "../model/plan.ts";
import { VersionRange } from "../model/range.ts";
import { oneOrMany, parsedString, repositoryPath, section } from "../model/schema.ts";
import type { Level } from "../model/version.ts";
import { duration, label, level, reviewer } from "./pull-requests.ts";
import { schedule } from "./schedule.ts";

/** Names go into branch names, folders and commands. */
export const name = z
  .string()
  .regex(
    /^[A-Za-z0-9]+([._-][A-Za-z0-9]+)*$/,
    "expected a name of letters and digits, joined by `-`, `_` or `.`.",
  )
  .max(100);

const after = section({ paths: oneOrMany(repositoryPath), for: duration.default(0) });

/** The paths that must hold a version first, and for how many milliseconds. */
export type After = z.infer<typeof after>;

/** Undoes what an earlier rule has set. */
const none = z.literal(false, "expected a map, or false.");

/** What a rule may set. A written upstream takes the same keys, which win over every rule. */
export const policyKeys = {
  enabled: z.boolean().optional(),
  versions: parsedString(VersionRange.parse, "a version range such as 1.x or >=1.2 <2").optional(),
  bump: z.enum(BUMPS).optional(),
  group: name.optional(),
  labels: z.array(label).optional(),
  reviewers: z.array(reviewer).optional(),
  minimumReleaseAge: duration.optional(),
  autoMerge: z.boolean().optional(),
  schedule: z.union([schedule, none]).optional(),
  after: z.union([after, none]).optional(),
  changesAuthor: z
    .string()
    .regex(/^\P{Cc}{1,200}$/u, "expected one line, such as Release Bot <bot@example.org>.")
    .optional(),
};

export type Policy = z.infer<z.ZodObject<typeof policyKeys>>;
/** The policy for each size of update. */
export type Policies = Record<Level, Policy>;

const sourceGlob = parsedString(
  (glob) => (/^(github:|gitea:|helm:|oci:|\*)/.test(glob) ? glob : undefined),
  "an origin or a glob of origins, such as github:acme/owl, helm:https://charts.example.org/* or oci:ghcr.io/acme/**",
);

const match = section({
  name: oneOrMany(z.string().min(1)).optional(),
  source: oneOrMany(sourceGlob).optional(),
  paths: oneOrMany(repositoryPath).optional(),
  update: oneOrMany(level).optional(),
});

export const policyRule = section({ match: match.prefault({}), ...policyKeys }).refine(
  (rule) => Object.keys(policyOnly(rule)).length > 0,
  `expected one of ${Object.keys(policyKeys).join(", ")} beside match.`,
);

export type PolicyRule = z.infer<typeof policyRule>;

/** The keys of policy that are set. */
export function policyOnly(given: Policy): Policy {
  return Object.fromEntries(
    Object.entries(given).filter(([key, value]) => key in policyKeys && value !== undefined),
  );
}
