import { chartFile } from "../charts/chart.ts";
import { issueLink, type Markdown } from "../messages/markdown.ts";
import { reviewView } from "../messages/review-view.ts";
import type { MoveView } from "../messages/views.ts";
import { ifReadable } from "../model/finding.ts";
import { isWithin } from "../model/tree.ts";
import { formatVersion, highest } from "../model/version.ts";
import { PlanContext } from "../plan/context.ts";
import type { FollowedUpstream } from "../plan/followed.ts";
import { reviewChange } from "../review/repository/review.ts";
import type { CommittedVersion, ReleaseBranch } from "./history.ts";
import type { PublishServices } from "./services.ts";

const MAX_PULLS = 20;

/** What has happened to a chart since its version before: upstream moves, pull requests, the review. */
export async function releaseNotes(
  services: PublishServices,
  { clone, config }: ReleaseBranch,
  chart: CommittedVersion,
): Promise<string> {
  const { folder, commit, previous } = chart;
  const after = await clone.tree(commit);
  const before = previous ? await clone.tree(previous) : undefined;
  const view = { name: chart.name, version: chart.version };
  if (!previous || !(await before?.read(chartFile(folder))) || !before)
    return services.templates.markdown("release", view);
  const [was, is] = [
    new PlanContext(before, config, services.upstreamClient),
    new PlanContext(after, config, services.upstreamClient),
  ];
  const moves: MoveView[] = [];
  for (const name of config.upstreams.keys()) {
    const [from, to] = [await heldIn(was.get(name), folder), await heldIn(is.get(name), folder)];
    if (to && from !== to) moves.push({ upstream: name, from, to });
  }
  const pulls = new Map<number, { title: string; link: Markdown }>();
  for (const { id } of (
    await clone.firstParents(`${previous}..${commit}`, [`:(literal)${folder}`])
  ).slice(0, MAX_PULLS)) {
    const pull = await services.forge?.pulls.mergedBy(id);
    if (pull) pulls.set(pull.number, { title: pull.title, link: issueLink(pull.number) });
  }
  const paths = after.differences(before).filter((path) => isWithin(path, folder));
  const review = await reviewChange({ base: was, after: is.tree, paths }, services.helm);
  return services.templates.markdown("release", {
    ...view,
    moves,
    pulls: [...pulls.values()].reverse(),
    review: { ...reviewView(review), isMerged: true },
  });
}

async function heldIn(followed: FollowedUpstream, folder: string): Promise<string | undefined> {
  // Today's config may name what an older commit did not have.
  const references = (await ifReadable(() => followed.references())) ?? [];
  const held = highest(
    references.flatMap(({ file, version, isAdvisory }) =>
      version && !isAdvisory && isWithin(file, folder) ? version : [],
    ),
  );
  return held && formatVersion(held);
}
