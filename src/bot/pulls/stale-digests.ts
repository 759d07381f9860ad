import { type Finding, findingOf } from "../../model/finding.ts";
import { compareVersions } from "../../model/version.ts";
import type { RepoContext } from "../repo/context.ts";
import type { Faults } from "../repo/faults.ts";
import type { BranchPlan } from "../updates/branch-plan.ts";

/** A move that only writes a chart's version fetches no archive, so its plan cannot warn of one. */
export async function staleDigests(
  { services: { job, reviews } }: RepoContext,
  { base: { tip, planContext }, plan }: BranchPlan,
  head: string,
): Promise<Faults> {
  const moves = plan.moves.filter(({ upstream }) => {
    const { origin, updates } = planContext.get(upstream).config;
    return origin.kind === "helm" && updates.some(({ isChart }) => isChart);
  });
  if (moves.length === 0) return { findings: [], isIncomplete: false };
  const key = `digests ${job} ${tip} ${head}`;
  const known = await reviews.get(key);
  if (known) return known;
  const findings: Finding[] = [];
  let isIncomplete = false;
  for (const { upstream: name, release } of moves) {
    // The review says why an archive cannot be had.
    const refusal = await planContext
      .get(name)
      .upstream.requireChart(release)
      .then(() => undefined, findingOf);
    isIncomplete ||= refusal?.rule === "lookup-failed";
    const found = planContext.archiveWarnings.find(
      ({ upstream, version }) =>
        upstream === name && compareVersions(version, release.version) === 0,
    );
    if (found && !plan.findings.some(({ message }) => message === found.warning.message))
      findings.push(found.warning);
  }
  if (!isIncomplete) await reviews.set(key, { findings, images: [], isIncomplete });
  return { findings, isIncomplete };
}
