import type { LockTime } from "../charts/lock.ts";
import { distinct, type Finding, findingOf, MAX_MESSAGE, unlessRefused } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { failedPlan, hasFailed, type Plan } from "../model/plan.ts";
import { RareForm } from "../text/file-error.ts";
import { shorten } from "../text/lines.ts";
import { assemble, orFailure } from "./assemble.ts";
import { type Choice, choose, type Request } from "./choose.ts";
import type { PlanContext } from "./context.ts";
import type { FollowedUpstream } from "./followed.ts";
import { waitNote } from "./promotion/offers.ts";
import { upstreamWarnings } from "./status.ts";

const ANSWERED_BY_A_TAG = /^(no-tag-fits|history-missing|after-.*)$/;

/**
 * The plan for these requests. A failure is a plan too, with the cause as its finding. That of a
 * discovered upstream, or of a rare form of YAML, stops no other, unless there is no other.
 */
export function planBump(
  context: PlanContext,
  requests: readonly Request[],
  time: LockTime,
): Promise<Plan> {
  return orFailure(async () => {
    const isDiscovered = ([root]: [string, unknown]): boolean =>
      !!context.get(root).config.isDiscovered;
    const families = [...groupBy(requests, ({ name }) => context.rootOf(name))];
    const failures = new Map<string, Finding[]>();
    const leave = (own: readonly Request[], error: unknown): [] => {
      for (const { name } of own) failures.set(name, [findingOf(error)]);
      return [];
    };
    const readable = await Promise.all(
      families
        .filter((family) => !isDiscovered(family))
        .map(([, own]) =>
          Promise.all(own.map(({ name }) => context.get(name).references())).then(
            () => own,
            (error) => (error instanceof RareForm ? leave(own, error) : own),
          ),
        ),
    );
    const written = readable.flat();
    const chosen = await Promise.all([
      written.length > 0 ? choose(context, written) : [],
      ...families
        .filter(isDiscovered)
        .map(([, own]) => choose(context, own).catch((error) => leave(own, error))),
    ]);
    const plan = await planEach(
      chosen.flat(),
      (choices) => assemble(context, choices, { time }),
      failures,
    );
    if (failures.size > 0 && requests.every(({ name }) => failures.has(name)))
      return failedPlan(distinct([...failures.values()].flat()));
    return { ...plan, findings: [...plan.findings, ...(await warningsFor(context, requests))] };
  });
}

async function warningsFor(context: PlanContext, requests: readonly Request[]): Promise<Finding[]> {
  const found = await Promise.all(
    requests.map(async ({ name, tag }) => {
      const followed = context.get(name);
      const warnings = await upstreamWarnings(followed);
      // A person who names a tag has answered the question of which one to take.
      if (tag) return warnings.filter(({ rule }) => !ANSWERED_BY_A_TAG.test(rule));
      return warnings.concat((await waitNote(followed).catch(unlessRefused)) ?? []);
    }),
  );
  return found.flat();
}

/**
 * Plans the choices without those of discovered upstreams that cannot be planned, which are added to
 * `failures`. They are found by halves, so that a few among many cost few plans. An upstream and those
 * that it pins stand or fall together.
 */
export async function planEach(
  choices: readonly Choice[],
  make: (choices: readonly Choice[]) => Promise<Plan>,
  failures = new Map<string, Finding[]>(),
): Promise<Plan> {
  const attempt = (some: readonly Choice[]): Promise<Plan> => orFailure(() => make(some));
  const search = async (some: readonly [FollowedUpstream, Choice[]][]): Promise<void> => {
    const [first] = some;
    const tried = first && (await attempt(some.flatMap(([, own]) => own)));
    if (!tried || !hasFailed(tried)) return;
    if (some.length === 1) {
      for (const { followed } of first[1]) failures.set(followed.name, tried.findings);
      return;
    }
    await search(some.slice(0, some.length >> 1));
    await search(some.slice(some.length >> 1));
  };
  let plan = await attempt(choices);
  if (hasFailed(plan)) {
    const families = [...groupBy(choices, ({ followed }) => rootAmong(choices, followed))];
    await search(families.filter(([root]) => root.config.isDiscovered));
    const rest = choices.filter(({ followed }) => !failures.has(followed.name));
    if (rest.length < choices.length) plan = await attempt(rest);
  }
  if (failures.size === 0) return plan;
  const warnings = [...failures].flatMap(([name, found]) =>
    found.map((one) => leftAsItIs(name, one)),
  );
  return { ...plan, skipped: [...failures.keys()], findings: [...plan.findings, ...warnings] };
}

function rootAmong(choices: readonly Choice[], own: FollowedUpstream): FollowedUpstream {
  const name = own.config.pinnedBy?.upstream;
  const pinner = name && choices.find(({ followed }) => followed.name === name);
  return pinner ? rootAmong(choices, pinner.followed) : own;
}

function leftAsItIs(name: string, found: Finding): Finding {
  return {
    ...found,
    severity: "warning",
    message: shorten(`${name} is left as it is: ${found.message}`, MAX_MESSAGE),
  };
}
