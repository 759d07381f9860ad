import * as z from "zod";
import { BUMPS } from "../model/plan.ts";
import { repositoryPath, section } from "../model/schema.ts";
import { ensureRule } from "../targets/ensure.ts";
import { repeatedVersion } from "../targets/repeated-version.ts";
import { didYouMean } from "../text/nearest.ts";
import { name, policyRule } from "./policy.ts";
import { publishSchema } from "./publish.ts";
import { pullRequests } from "./pull-requests.ts";
import { macros, review } from "./review.ts";
import { type UpstreamConfig, upstream } from "./upstream.ts";

const upstreams = z
  .record(name, upstream)
  .transform((entries, context) => {
    const byName = new Map<string, UpstreamConfig>(Object.entries(entries));
    for (const follower of byName.keys()) {
      const message = pinFault(follower, byName);
      if (message)
        context.addIssue({ code: "custom", message, path: [follower, "pinnedBy", "upstream"] });
    }
    return byName;
  })
  .prefault({});

function pinFault(follower: string, all: ReadonlyMap<string, UpstreamConfig>): string | undefined {
  const chain = [follower];
  for (let next = all.get(follower)?.pinnedBy; next; next = all.get(next.upstream)?.pinnedBy) {
    if (next.upstream === follower)
      return `the pins go round in a circle: ${[...chain, follower].join(" → ")}.`;
    if (chain.includes(next.upstream)) return undefined;
    if (chain.length === 1 && !all.has(next.upstream)) {
      return `there is no upstream ${next.upstream}.${didYouMean(next.upstream, [...all.keys()])}`;
    }
    chain.push(next.upstream);
  }
  return undefined;
}

export const configSchema = section({
  version: z
    .literal(1, "expected 1, the only version of the config that this release reads.")
    .default(1),
  discover: z.boolean().default(false),
  upstreams,
  rules: z.array(policyRule).default([]),
  charts: z.record(repositoryPath, section({ bump: z.enum(BUMPS) })).default({}),
  chartVersions: z.array(repeatedVersion).default([]),
  ignore: z.array(repositoryPath).default([]),
  ensure: z.array(ensureRule).default([]),
  branches: z.array(z.string().min(1)).min(1).optional(),
  pullRequests,
  review,
  macros,
  // `false` turns off an organisation's.
  publish: z
    .union([
      publishSchema,
      z.literal(false, "expected a map of destinations, or false.").transform(() => undefined),
    ])
    .optional(),
});

export type Config = z.infer<typeof configSchema>;

/** The keys that are read from the branch being updated. An organisation cannot give them. */
export const BRANCH_KEYS: readonly string[] = [
  "upstreams",
  "charts",
  "chartVersions",
  "ignore",
  "ensure",
];

/** The default branch's config, with another branch's own keys. */
export function onBranch(config: Config, own: Config | undefined): Config {
  const entries = Object.entries(own ?? configSchema.parse({}));
  return { ...config, ...Object.fromEntries(entries.filter(([key]) => BRANCH_KEYS.includes(key))) };
}
