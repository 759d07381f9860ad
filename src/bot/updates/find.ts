import { type Finding, findingOf } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import {
  bareVersion,
  compareVersions,
  formatVersion,
  highest,
  levelBetween,
  type Version,
} from "../../model/version.ts";
import { type Choice, moves, newest, pinChoice, withPins } from "../../plan/choose.ts";
import type { Followed, Survey } from "../../plan/context.ts";
import { heldPin } from "../../plan/pins.ts";
import type { Gate, HeldBack } from "./release-filter.ts";

/** How one upstream stands on one base. */
export interface Standing {
  name: string;
  held: string[];
  latest?: string;
  isCurrent?: boolean;
  heldBack: HeldBack[];
  problem?: Finding;
}

export interface Offers {
  /** What would be offered with nobody's word on it, by the last part of the branch's name. */
  bySlug: Map<string, Choice[]>;
  /** The slugs whose offer cannot be known, with the cause. */
  unknown: Map<string, Finding>;
  standings: Standing[];
}

/** The last part of the name of the branch that offers an upstream's own releases. */
function stem({ name, config }: Followed): string {
  const own = (config.group ?? name).replace(/\.lock$/, "-lock");
  return config.pinnedBy ? `${own}--ahead` : own;
}

export async function slugFor(followed: Followed, { version }: Release): Promise<string> {
  return stem(followed) + (isMajor(highest(await followed.held()), version) ? "--major" : "");
}

function isMajor(held: Version | undefined, version: Version): boolean {
  return !!held && levelBetween(held, version) === "major" && compareVersions(version, held) > 0;
}

export async function findOffers(survey: Survey, gate: Gate): Promise<Offers> {
  const offers: Offers = { bySlug: new Map(), unknown: new Map(), standings: [] };
  const all = [...survey.followed.values()];
  // Looked up side by side; a failure is met again below, where it is noted.
  await Promise.allSettled(all.map((followed) => followed.candidates()));
  for (const followed of all.toSorted((a, b) => +!!a.config.pinnedBy - +!!b.config.pinnedBy)) {
    const standing: Standing = { name: followed.name, held: [], heldBack: [] };
    offers.standings[all.indexOf(followed)] = standing;
    try {
      const held = new Map((await followed.held()).map((own) => [bareVersion(own), own]));
      standing.held = [...held.values()].sort(compareVersions).map(formatVersion);
      const release = (await followed.candidates()).at(-1);
      standing.latest = release?.tag;
      standing.isCurrent = release && !(await moves({ followed, release, byPerson: false }));
      const isPinned = !!followed.config.pinnedBy;
      const pinned = isPinned ? await offerPin(survey, followed, offers, gate) : undefined;
      if (!isPinned || followed.config.ahead)
        await offerOwn(followed, pinned, offers, gate, standing);
    } catch (error) {
      standing.problem = findingOf(error);
      for (const slug of [stem(followed), stem(rootOf(survey, followed))]) {
        offers.unknown.set(slug, standing.problem).set(`${slug}--major`, standing.problem);
      }
    }
  }
  return offers;
}

/** The newest of the held major version, and the newest of all, so that neither hides the other. */
async function offerOwn(
  followed: Followed,
  pinned: Release | undefined,
  offers: Offers,
  gate: Gate,
  standing: Standing,
): Promise<void> {
  const top = highest(await followed.held());
  const releases = (await followed.candidates()).filter(
    ({ version }) =>
      (!top || compareVersions(version, top) >= 0) &&
      (!pinned || compareVersions(version, pinned.version) > 0),
  );
  for (const major of [false, true]) {
    const line = releases.filter(({ version }) => isMajor(top, version) === major);
    const { passed, heldBack } = gate.sift(followed, top, line);
    standing.heldBack.push(...heldBack);
    const release = major || pinned ? passed.at(-1) : await newest(followed, passed);
    const choice = release && { followed, release, byPerson: false };
    if (choice && (await moves(choice))) add(offers, await slugFor(followed, release), choice);
  }
}

/** The release that a pin will bring. If the pinner stays, catching up with its pin is offered. */
async function offerPin(
  survey: Survey,
  followed: Followed,
  offers: Offers,
  gate: Gate,
): Promise<Release | undefined> {
  const slug = stem(rootOf(survey, followed));
  const coming = await withPins(survey, offers.bySlug.get(slug) ?? []);
  if (coming.some((choice) => choice.followed.name === followed.config.pinnedBy?.upstream))
    return coming.find((choice) => choice.followed === followed)?.release;
  const choice = await pinChoice(followed, await heldPin(survey, followed));
  if (choice && !gate.ignoring(followed, choice.release)) add(offers, slug, choice);
  return choice?.release;
}

function rootOf(survey: Survey, followed: Followed): Followed {
  const pinner = followed.config.pinnedBy?.upstream;
  return pinner ? rootOf(survey, survey.get(pinner)) : followed;
}

function add({ bySlug }: Offers, slug: string, choice: Choice): void {
  bySlug.set(slug, [...(bySlug.get(slug) ?? []), choice]);
}
