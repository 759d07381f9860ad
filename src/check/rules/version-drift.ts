import { CONFIG_PATH } from "../../config/load.ts";
import { isSameVersion } from "../../discover/image-inventory.ts";
import { type Finding, finding } from "../../model/finding.ts";
import { formatVersion, highest, type Version } from "../../model/version.ts";
import type { Followed } from "../../plan/context.ts";
import { findSites, heldVersions, type PlacedSite } from "../../targets/references.ts";
import type { Check, Inspection } from "../context.ts";

interface Holding {
  site: PlacedSite;
  version: Version;
}

export const versionDrift: Check = async (inspection) => {
  const findings: Finding[] = [];
  for (const followed of inspection.survey.followed.values()) {
    const found = await drift(inspection, followed);
    if (found) findings.push(found);
  }
  return findings;
};

/** The sites of those targets that can be read. */
export async function readableSites(
  inspection: Inspection,
  { config, upstream }: Followed,
): Promise<PlacedSite[]> {
  const scope = { tree: inspection.tree, upstream };
  const sites: PlacedSite[][] = [];
  for (const target of config.updates) {
    sites.push((await inspection.attempt(CONFIG_PATH, () => findSites([target], scope))) ?? []);
  }
  return sites.flat();
}

async function drift(inspection: Inspection, followed: Followed): Promise<Finding | undefined> {
  const held = holdings(await readableSites(inspection, followed));
  const top = highest(held.map(({ version }) => version));
  const leader = held.find(({ version }) => version === top);
  if (!top || !leader) return undefined;
  const lagging = held.filter((holding) => !takes(holding, top));
  const [first] = lagging;
  const here = [...lagging, ...held].find(({ site }) => inspection.covers(site.file));
  if (!first || !here) return undefined;
  const other = lagging.includes(here) ? leader : first;
  const message = `${followed.name} is ${formatVersion(here.version)} here, but ${describe(other)}; \`chartwright bump ${followed.name}@${formatVersion({ ...top, variant: "" })}\` raises what lags.`;
  const detail = lagging.length > 1 ? lagging.map(describe).join("\n") : undefined;
  const { file, line } = here.site;
  return finding("version-drift", "warning", message, { file, line, detail });
}

function holdings(sites: readonly PlacedSite[]): Holding[] {
  // A commit id has no order.
  const held = sites.flatMap((site) =>
    heldVersions([site]).flatMap((version) =>
      version.numbers.length > 0 ? { site, version } : [],
    ),
  );
  // Where the upstream's own versions have a `+up`, only its list tells what a copy's stands for.
  const hasUp = ({ version }: Holding): boolean => /^[+_]up/.test(version.build);
  return held.some(hasUp) ? held.filter((holding) => !holding.site.isCopy || hasUp(holding)) : held;
}

function takes({ site, version }: Holding, top: Version): boolean {
  if (isSameVersion(version, top)) return true;
  if (site.floatsTo) return site.floatsTo(top);
  if (site.isCopy) return false;
  // A tag such as `1.2` follows its patch releases.
  const isShort = version.numbers.length < top.numbers.length;
  return isShort && version.numbers.every((part, at) => part === top.numbers[at]);
}

function describe({ site, version }: Holding): string {
  return `${formatVersion(version)} at ${site.file}:${site.line}`;
}
