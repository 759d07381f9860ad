import { issueLink } from "../bot/dashboard.ts";
import { reviewView } from "../bot/repo/reviews.ts";
import { chartFile } from "../charts/chart.ts";
import { unless } from "../forge/github/client.ts";
import type { Repository } from "../forge/github/repository.ts";
import { findingOf } from "../model/finding.ts";
import { isWithin } from "../model/tree.ts";
import { formatVersion, highest } from "../model/version.ts";
import { type Followed, Survey } from "../plan/context.ts";
import { reviewChange } from "../review/repository/review.ts";
import type { Introduced, Line } from "./history.ts";
import type { Press } from "./services.ts";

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
    (await unless([404, 422], request))?.data.filter(({ merged_at }) => merged_at) ?? [];
  return merged.find(({ merge_commit_sha }) => merge_commit_sha === commit_sha) ?? merged[0];
}

/** What has happened to a chart since its version before: upstream moves, pull requests, the review. */
export async function releaseNotes(
  press: Press,
  { clone, config }: Line,
  chart: Introduced,
): Promise<string> {
  const { folder, commit, previous } = chart;
  const after = await clone.tree(commit);
  const before = previous ? await clone.tree(previous) : undefined;
  const view = { name: chart.name, version: chart.version };
  if (!previous || !(await before?.read(chartFile(folder))) || !before)
    return press.templates.markdown("release", view);
  const [was, is] = [
    new Survey(before, config, press.outside),
    new Survey(after, config, press.outside),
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
    const pull = press.repository && (await mergedBy(press.repository, id));
    if (pull) pulls.set(pull.number, { title: pull.title, link: issueLink(pull.number) });
  }
  const paths = after.differences(before).filter((path) => isWithin(path, folder));
  const review = await reviewChange({ base: was, after: is.tree, paths }, press.helm);
  return press.templates.markdown("release", {
    ...view,
    moves,
    pulls: [...pulls.values()].reverse(),
    review: { ...reviewView(review), isMerged: true },
  });
}

async function heldIn(followed: Followed, folder: string): Promise<string | undefined> {
  // Today's config may name what an older commit did not have.
  const sites = await followed.sites().catch((error) => findingOf(error) && []);
  const held = highest(
    sites.flatMap(({ file, version, isHint }) =>
      version && !isHint && isWithin(file, folder) ? version : [],
    ),
  );
  return held && formatVersion(held);
}
