import * as z from "zod";
import type { RuleName } from "../../model/rule-names.ts";
import type { BaseBranch, RepoContext } from "./context.ts";
import { Topic } from "./facts.ts";
import { shortDigest } from "./markers.ts";
import type { RepoServices } from "./services.ts";

const keptFinding = z.object({
  rule: z.custom<RuleName>((rule) => typeof rule === "string"),
  severity: z.enum(["error", "warning", "note"]),
  message: z.string(),
  resource: z.string().optional(),
  detail: z.string().optional(),
});

const keptRehearsal = z.object({
  format: z.literal(1),
  head: z.string(),
  /** As `baseKey`. */
  base: z.string(),
  result: z.object({
    digest: z.string(),
    accepted: z.array(z.object({ name: z.string(), steps: z.string() })),
    findings: z.array(keptFinding),
  }),
});

/** By its number: the last rehearsal of a pull request. */
const REHEARSED = new Topic("rehearsed", keptRehearsal);

export type KeptRehearsal = z.infer<typeof keptRehearsal>;

/** All of a base that decides what is rehearsed. */
export function baseKey({ tip, planContext: { config } }: BaseBranch): string {
  return `${tip} ${shortDigest(JSON.stringify([config.review.values, config.macros]))}`;
}

/** A repository's rehearsals are kept apart from its other facts, which each of its jobs replaces. */
export function rehearsalsName(repositoryJob: string): string {
  return `rehearsals/${repositoryJob}`;
}

export async function lastRehearsal(
  { factStore, job }: RepoServices,
  pull: number,
): Promise<KeptRehearsal | undefined> {
  const all = REHEARSED.among(await factStore.factsOf(rehearsalsName(job)));
  return all.find(({ key }) => key === `${pull}`);
}

/** Those of pull requests that have ended are dropped. */
export async function keepRehearsal(
  { services, open }: RepoContext,
  pull: number,
  kept: KeptRehearsal,
): Promise<void> {
  const name = rehearsalsName(services.job);
  const others = REHEARSED.among(await services.factStore.factsOf(name))
    .filter(({ key }) => key !== `${pull}` && open.some(({ number }) => key === `${number}`))
    .map(({ key, ...other }) => REHEARSED.fact(key, other));
  await services.factStore.replace(name, [...others, REHEARSED.fact(`${pull}`, kept)]);
}
