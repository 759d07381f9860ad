import { issueLink } from "../bot/dashboard.ts";
import { reviewView } from "../bot/repo/reviews.ts";
import { chartFile } from "../charts/chart.ts";
import { unlessStatus } from "../forge/github/client.ts";
import type { Repository } from "../forge/github/repository.ts";
import { ifReadable } from "../model/finding.ts";
import { isWithin } from "../model/tree.ts";
import { formatVersion, highest } from "../model/version.ts";
import { PlanContext } from "../plan/context.ts";
import type { FollowedUpstream } from "../plan/followed.ts";
import { reviewChange } from "../review/repository/review.ts";
import type { CommittedVersion, ReleaseBranch } from "./history.ts";
import type { PublishServices } from "./services.ts";

const MAX_PULLS = 20;

export interface MergedPull {
  number: number;
  title: string;
}

/** The pull request whose merge put a commit on its branch. */
export async function mergedBy(
  { octokit, at }: Repository,
  commit_sha: string,
): Promise<MergedPull | undefined> {
  const request = octokit.rest.repos.listPullRequestsAssociatedWithCommit({ ...at, commit_sha });
  const merged =
    (await unlessStatus([404, 422], request))?.data.filter(({ merged_at }) => merged_at) ?? [];
  return merged.find(({ merge_commit_sha }) => merge_commit_sha === commit_sha) ?? merged[0];
}

/** What has happened to a chart since its version before: upstream moves, pull requests, the review. */
export async function releaseNotes(
  publishServices: PublishServices,
  { clone, config }: ReleaseBranch,
  chart: CommittedVersion,
): Promise<string> {
  const { folder, commit, previous } = chart;
  const after = await clone.tree(commit);
  const before = previous ? await clone.tree(previous) : undefined;
  const view = { name: chart.name, version: chart.version };
  if (!previous || !(await before?.read(chartFile(folder))) || !before)
    return publishServices.templates.markdown("release", view);
  const [was, is] = [
    new PlanContext(before, config, publishServices.upstreamClient),
    new PlanContext(after, config, publishServices.upstreamClient),
  ];
  const moves: object[] = [];
  for (const name of config.upstreams.keys()) {
    const [from, to] = [await heldIn(was.get(name), folder), await heldIn(is.get(name), folder)];
    if (to && from !== to) moves.push({ upstream: name, from, to });
  }
  const pulls = new Map<number, object>();
  for (const { id } of (
    await clone.firstParents(`${previous}..${commit}`, [`:(literal)${folder}`])
  ).slice(0, MAX_PULLS)) {
    const pull = publishServices.repository && (await mergedBy(publishServices.repository, id));
    if (pull) pulls.set(pull.number, { title: pull.title, link: issueLink(pull.number) });
  }
  const paths = after.differences(before).filter((path) => isWithin(path, folder));
  const review = await reviewChange({ base: was, after: is.tree, paths }, publishServices.helm);
  return publishServices.templates.markdown("release", {
    ...view,
    moves,
    pulls: [...pulls.values()].reverse(),
    review: { ...reviewView(review), isMerged: true },
  });
}

async function heldIn(followed: FollowedUpstream, folder: string): Promise<string | undefined> {
  // Today's config may name what an older commit did not have.
  const sites = (await ifReadable(() => followed.references())) ?? [];
  const held = highest(
    sites.flatMap(({ file, version, isAdvisory }) =>
      version && !isAdvisory && isWithin(file, folder) ? version : [],
    ),
  );
  return held && formatVersion(held);
}
