import { unless } from "../../forge/github/client.ts";
import type { Pull } from "../../forge/github/pulls.ts";
import { sameLogin } from "../../forge/github/repository.ts";
import { Markdown } from "../../messages/markdown.ts";
import type { Move, Plan } from "../../model/plan.ts";
import { bareVersion } from "../../model/version.ts";
import type { Fact } from "../../queue/fact-store.ts";
import type { Origin } from "../../upstreams/source.ts";
import type { Access, Base, Visit } from "../repo/context.ts";
import { CAME_FROM, HOLDS_CHARTS, originKey, PRODUCED } from "../repo/facts.ts";
import { stateOf } from "../repo/markers.ts";
import type { Lanes } from "../updates/update-branch.ts";

const MAX_SIBLINGS = 20;
const MAX_ENDED_REMEMBERED = 50;

function releaseKey({ repository }: Access, origin: Origin, tag: string): string {
  return `${repository.at.owner}/${originKey(origin)}@${tag}`;
}

/** A reference that GitHub turns into a link. Repository names hold no markup. */
function reference(repository: string, number: number): Markdown {
  return new Markdown(`${repository}#${number}`);
}

/**
 * Only the first few are shown. A release's followers are woken in this same order, so all but
 * those few find their siblings open already, and are written once.
 */
async function siblingsOf(access: Access, key: string): ReturnType<typeof CAME_FROM.recall> {
  const all = await CAME_FROM.recall(access.directory, key);
  return all.sort((a, b) => Number(a.job > b.job) - Number(a.job < b.job) || a.number - b.number);
}

/** The pull requests that come from the same releases, and those that produced them. */
export async function relatives(
  { access }: Visit,
  { survey }: Base,
  { moves }: Plan,
  branch: string,
): Promise<{ siblings: object[]; alignsWith: Markdown[] }> {
  const siblings = new Map<string, object>();
  const alignsWith: Markdown[] = [];
  for (const move of moves) {
    const { origin } = survey.get(move.upstream).config;
    const all = await siblingsOf(access, releaseKey(access, origin, move.release.tag));
    const shown = all
      .slice(0, MAX_SIBLINGS)
      .sort((a, b) => a.repository.localeCompare(b.repository, "en"));
    for (const { job, repository, number, base, state, ...sibling } of shown) {
      if (job === access.job && sibling.branch === branch) continue;
      if (sibling.private && !access.mayShow(repository)) continue;
      const link = reference(repository, number);
      siblings.set(link.source, { link, base, state });
    }
    alignsWith.push(...(await producers(access, origin, move)));
  }
  return { siblings: [...siblings.values()].slice(0, MAX_SIBLINGS), alignsWith };
}

/** Where the upstream is a chart repository of ours: the pull request whose merge was tagged. */
async function producers(access: Access, origin: Origin, { release }: Move): Promise<Markdown[]> {
  const published = await PRODUCED.recall(
    access.directory,
    `${originKey(origin)}@${bareVersion(release.version)}`,
  );
  const isOwnOwner = (name: string): boolean =>
    sameLogin(name.split("/")[0], access.repository.at.owner);
  // Another owner could claim to publish at this address. Several charts share a GitHub repository.
  const known = published.find(
    (fact) => isOwnOwner(fact.repository) && (!fact.private || access.mayShow(fact.repository)),
  );
  if (known && origin.kind !== "github") return [reference(known.repository, known.number)];
  if (origin.kind !== "github" || origin.host) return [];
  if ((await HOLDS_CHARTS.recall(access.directory, origin.repository)).length === 0) return [];
  const [owner = "", repo = ""] = origin.repository.split("/");
  const { git, repos } = (await access.reader(origin.repository)).rest;
  const ref = await unless([404], git.getRef({ owner, repo, ref: `tags/${release.tag}` }));
  if (!ref) return [];
  const { type, sha } = ref.data.object;
  const commit_sha =
    type === "tag" ? (await git.getTag({ owner, repo, tag_sha: sha })).data.object.sha : sha;
  const request = repos.listPullRequestsAssociatedWithCommit({ owner, repo, commit_sha });
  const pull = (await unless([403, 404], request))?.data.find(({ merged_at }) => merged_at);
  return pull ? [reference(pull.base.repo.full_name, pull.number)] : [];
}

/** What this repository's pull requests came from. Those that have ended stay known for a while. */
export async function pullFacts(visit: Visit, lanes: Lanes, before: Fact[]): Promise<Fact[]> {
  const { access } = visit;
  const here = { repository: access.repository.fullName, private: access.repository.data.private };
  const shown = ({ state, draft }: Pull): "draft" | Pull["state"] =>
    state === "open" && draft ? "draft" : state;
  const current = lanes.open().filter(({ base }) => visit.bases.has(base));
  const facts = current.flatMap(({ pull, base, branch }) =>
    stateOf(pull.body).moves.flatMap(({ name, tag }) => {
      const origin = visit.bases.get(base)?.survey.followed.get(name)?.config.origin;
      const data = { ...here, number: pull.number, base, branch, state: shown(pull) };
      return origin ? [CAME_FROM.fact(releaseKey(access, origin, tag), data)] : [];
    }),
  );
  const others = CAME_FROM.among(before)
    .filter(({ number }) => !current.some(({ pull }) => pull.number === number))
    .sort((a, b) => b.number - a.number);
  for (const { key, ...known } of others.slice(0, MAX_ENDED_REMEMBERED)) {
    const hasEnded = known.state === "merged" || known.state === "closed";
    const state = hasEnded ? known.state : shown(await visit.pulls.get(known.number));
    facts.push(CAME_FROM.fact(key, { ...known, ...here, state }));
  }
  return facts;
}

/** The jobs whose pull requests show a sibling of ours that has just changed. */
export async function jobsToTell(access: Access, before: Fact[], after: Fact[]): Promise<string[]> {
  const missingFrom = (facts: Fact[]) => (fact: Fact) =>
    !facts.some(({ topic, data }) => topic === fact.topic && data === fact.data);
  const changed = [...before.filter(missingFrom(after)), ...after.filter(missingFrom(before))];
  const jobs = new Set<string>();
  for (const { key, number } of CAME_FROM.among(changed)) {
    const all = await siblingsOf(access, key);
    const isChanged = (sibling: { job: string; number: number }): boolean =>
      sibling.job === access.job && sibling.number === number;
    if (all.findIndex(isChanged) >= MAX_SIBLINGS) continue;
    for (const sibling of all) {
      if (!isChanged(sibling) && /open|draft/.test(sibling.state)) jobs.add(sibling.job);
    }
  }
  return [...jobs].sort();
}
