import type { Copy } from "../charts/vendored.ts";
import type { Draft } from "../model/draft.ts";
import { isError } from "../model/finding.ts";
import { bareVersion } from "../model/version.ts";
import type { Choice } from "./choose.ts";
import { type Rewritten, rewriteSites } from "./rewrite.ts";
import { findSites, type PlacedSite } from "./sites.ts";
import type { Survey } from "./survey.ts";

type Work = ReadonlyMap<Choice, readonly PlacedSite[]>;

/** Copies are merged first, one upstream at a time; the other targets then edit their result. */
export async function rewriteInOrder(
  draft: Draft,
  work: Work,
  moving: ReadonlySet<Choice>,
): Promise<Rewritten> {
  const all: Rewritten = { changed: new Map(), findings: [], rewrites: [] };
  const sitesNow = async (choice: Choice, isCopy: boolean): Promise<readonly PlacedSite[]> => {
    const { config, upstream } = choice.followed;
    const known = work.get(choice)?.filter((site) => !!site.isCopy === isCopy) ?? [];
    if (all.changed.size === 0 || !moving.has(choice) || known.length === 0) return known;
    const targets = config.updates.filter((target) => !!target.isCopy === isCopy);
    return findSites(targets, { tree: draft.snapshot(), upstream });
  };
  const rewrite = async (step: Work): Promise<void> => {
    const { changed, findings, rewrites } = await rewriteSites(draft, step);
    for (const [file, by] of changed)
      all.changed.set(file, [...(all.changed.get(file) ?? []), ...by]);
    all.findings.push(...findings);
    all.rewrites.push(...rewrites);
  };
  for (const choice of work.keys())
    await rewrite(new Map([[choice, await sitesNow(choice, true)]]));
  if (all.findings.some(isError)) return all;
  const rest = new Map<Choice, readonly PlacedSite[]>();
  for (const choice of work.keys()) rest.set(choice, await sitesNow(choice, false));
  await rewrite(rest);
  return all;
}

/** For each vendored chart, a way to learn what it is a copy of while no release moves it. */
export function vendoredCharts(survey: Survey): Map<string, () => Promise<Copy | undefined>> {
  const charts = new Map<string, () => Promise<Copy | undefined>>();
  for (const { config, upstream } of survey.followed.values()) {
    for (const target of config.updates) {
      if (!target.vendors) continue;
      charts.set(target.vendors, async () => {
        const [site] = await target.sites({ tree: survey.tree, upstream });
        return site?.version && { release: bareVersion(site.version), versions: [] };
      });
    }
  }
  return charts;
}
