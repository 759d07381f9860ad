import { sameLogin } from "../../forge/forge.ts";
import type { Pull } from "../../forge/pulls.ts";
import { Markdown } from "../../messages/markdown.ts";
import type { SiblingView } from "../../messages/views.ts";
import { isOnForge, type Origin } from "../../model/origin.ts";
import type { Move, Plan } from "../../model/plan.ts";
import { bareVersion } from "../../model/version.ts";
import type { Fact } from "../../queue/fact-store.ts";
import { compareCodeUnits, compareText } from "../../text/order.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import { followedAs } from "../repo/entries.ts";
import { CAME_FROM, factKey, HOLDS_CHARTS, PRODUCED } from "../repo/facts.ts";
import { stateOf } from "../repo/markers.ts";
import type { RepoServices } from "../repo/services.ts";
import type { UpdateResult } from "../updates/result.ts";
import { hasOpenPull } from "../updates/update-branch.ts";

const MAX_SIBLINGS = 20;
const MAX_ENDED_REMEMBERED = 50;

function releaseKey({ forge }: RepoServices, origin: Origin, tag: string): string {
  return `${forge.repo.owner}/${factKey(origin)}@${tag}`;
}

/** A reference that GitHub turns into a link. Repository names hold no markup. */
function reference(repository: string, number: number): Markdown {
  return new Markdown(`${repository}#${number}`);
}

/**
 * Only the first few are shown. A release's followers are woken in this same order, so all but
 * those few find their siblings open already, and are written once.
 */
async function siblingsOf(
  services: RepoServices,
  key: string,
): ReturnType<typeof CAME_FROM.byTopic> {
  const all = await CAME_FROM.byTopic(services.factStore, key);
  return all.sort((a, b) => compareCodeUnits(a.job, b.job) || a.number - b.number);
}

/** The other jobs' siblings as each job read them, by release. */
const siblingsRead = new WeakMap<RepoServices, Map<string, string>>();

function ofOtherJobs({ job }: RepoServices, all: readonly { job: string }[]): string {
  return JSON.stringify(all.filter((sibling) => sibling.job !== job).slice(0, MAX_SIBLINGS));
}

/** The pull requests that come from the same releases, and those that produced them. */
export async function alignedPulls(
  { services }: RepoContext,
  { planContext }: BaseBranch,
  { moves }: Plan,
  branch: string,
): Promise<{ siblings: SiblingView[]; alignsWith: Markdown[] }> {
  const siblings = new Map<string, SiblingView>();
  const alignsWith: Markdown[] = [];
  for (const move of moves) {
    const { origin } = planContext.get(move.upstream).config;
    const key = releaseKey(services, origin, move.release.tag);
    const all = await siblingsOf(services, key);
    const read = siblingsRead.get(services) ?? new Map<string, string>();
    siblingsRead.set(services, read.set(key, ofOtherJobs(services, all)));
    const shown = all
      .slice(0, MAX_SIBLINGS)
      .sort((a, b) => compareText(a.repository, b.repository));
    for (const { job, repository, number, base, state, ...sibling } of shown) {
      if (job === services.job && sibling.branch === branch) continue;
      if (sibling.private && !services.mayShow(repository)) continue;
      const link = reference(repository, number);
      siblings.set(link.source, { link, base, state });
    }
    alignsWith.push(...(await producers(services, origin, move)));
  }
  return { siblings: [...siblings.values()].slice(0, MAX_SIBLINGS), alignsWith };
}

/** Where the upstream is a chart repository of ours: the pull request whose merge was tagged. */
async function producers(
  services: RepoServices,
  origin: Origin,
  { release }: Move,
): Promise<Markdown[]> {
  const published = await PRODUCED.byTopic(
    services.factStore,
    `${factKey(origin)}@${bareVersion(release.version)}`,
  );
  const isOwnOwner = (name: string): boolean =>
    sameLogin(name.split("/")[0], services.forge.repo.owner);
  // Another owner could claim to publish at this address. Several charts share a GitHub repository.
  const known = published.find(
    (fact) => isOwnOwner(fact.repository) && (!fact.private || services.mayShow(fact.repository)),
  );
  if (known && !isOnForge(origin)) return [reference(known.repository, known.number)];
  if (!isOnForge(origin) || origin.kind !== services.forge.repo.origin.kind || origin.host)
    return [];
  if ((await HOLDS_CHARTS.byTopic(services.factStore, origin.repository)).length === 0) return [];
  const pull = await (await services.forge.other(origin.repository)).pullOfTag(release.tag);
  return pull ? [reference(pull.repository, pull.number)] : [];
}

/** What this repository's pull requests came from. Those that have ended stay known for a while. */
export async function pullFacts(
  repo: RepoContext,
  results: readonly UpdateResult[],
  before: Fact[],
): Promise<Fact[]> {
  const { services } = repo;
  const here = {
    repository: services.forge.repo.fullName,
    private: services.forge.repo.isPrivate,
  };
  const shown = ({ state, draft }: Pull): "draft" | Pull["state"] =>
    state === "open" && draft ? "draft" : state;
  const current = results.filter(hasOpenPull).filter(({ base }) => repo.bases.has(base));
  const facts = current.flatMap(({ pull, base, branch }) =>
    stateOf(pull.body).moves.flatMap((move) => {
      const planContext = repo.bases.get(base)?.planContext;
      const origin = planContext && followedAs(planContext, move)?.config.origin;
      const data = { ...here, number: pull.number, base, branch, state: shown(pull) };
      return origin ? [CAME_FROM.fact(releaseKey(services, origin, move.tag), data)] : [];
    }),
  );
  const others = CAME_FROM.among(before)
    .filter(({ number }) => !current.some(({ pull }) => pull.number === number))
    .sort((a, b) => b.number - a.number);
  for (const { key, ...known } of others.slice(0, MAX_ENDED_REMEMBERED)) {
    const hasEnded = known.state === "merged" || known.state === "closed";
    const state = hasEnded ? known.state : shown(await repo.pulls.get(known.number));
    facts.push(CAME_FROM.fact(key, { ...known, ...here, state }));
  }
  return facts;
}

/** The jobs whose pull requests show a sibling of ours that has just changed. */
export async function jobsToTell(
  services: RepoServices,
  before: Fact[],
  after: Fact[],
): Promise<string[]> {
  const missingFrom = (facts: Fact[]) => (fact: Fact) =>
    !facts.some(({ topic, data }) => topic === fact.topic && data === fact.data);
  const changed = [...before.filter(missingFrom(after)), ...after.filter(missingFrom(before))];
  const jobs = new Set<string>();
  for (const { key, number } of CAME_FROM.among(changed)) {
    const all = await siblingsOf(services, key);
    const isChanged = (sibling: { job: string; number: number }): boolean =>
      sibling.job === services.job && sibling.number === number;
    if (all.findIndex(isChanged) >= MAX_SIBLINGS) continue;
    for (const sibling of all) {
      if (!isChanged(sibling) && /open|draft/.test(sibling.state)) jobs.add(sibling.job);
    }
  }
  // A job that ran beside this one, and ended first, did not yet know of ours and so woke nobody.
  for (const [key, read] of siblingsRead.get(services) ?? [])
    if (read !== ofOtherJobs(services, await siblingsOf(services, key))) jobs.add(services.job);
  return [...jobs].sort();
}
