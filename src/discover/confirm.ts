import { Refusal } from "../model/finding.ts";
import { lastPart } from "../model/image.ts";
import { describeOrigin, type Origin, sourceOf } from "../model/origin.ts";
import { readTag } from "../model/read-tag.ts";
import { formatVersion, isSameVersion, type Version } from "../model/version.ts";
import { NotFound } from "../net/failure.ts";
import type { Application, Discovery } from "../targets/target.ts";
import type { UpstreamClient } from "../upstreams/source.ts";

/** How a guess turned out: the upstream has the held release, under this `tag` pattern if any. */
type Confirmed = { tag?: string } | undefined;
export type Confirm = (name: string, origin: Origin, version: Version) => Promise<Confirmed>;

/** With no look-up: every guess is taken, or none. */
export const TRUST: Confirm = async () => ({});
export const DISTRUST: Confirm = async () => undefined;

/** Looks for the held version among the releases that the origin lists. */
export function byReleases(client: UpstreamClient): Confirm {
  return async (name, origin, version) => {
    if (client.lacks?.(name, origin)) return undefined;
    const listed = await client
      .source(name, origin)
      .list()
      .catch((error) => {
        if (error instanceof NotFound) return [];
        throw error;
      });
    const same = listed
      .filter(({ tag }) => tag.includes(version.core))
      .map(({ tag }) => readTag(tag))
      .filter((read) => isSameVersion(read.version, version));
    if (same.some(({ pattern }) => !pattern)) return {};
    // A chart's own release may have that version by chance.
    const [tag, another] = new Set(
      same.flatMap(({ pattern = "" }) => (/chart|helm/i.test(pattern) ? [] : pattern)),
    );
    return tag && !another ? { tag } : undefined;
  };
}

/** Settles where each application releases. */
export async function confirmGuesses(
  found: readonly Discovery[],
  confirm: Confirm,
): Promise<Discovery[]> {
  const applications = new Set(found.flatMap(({ movesWith }) => movesWith ?? []));
  const settled = new Map(
    await Promise.all(
      [...applications].map(async (one) => [one, await settle(one, confirm)] as const),
    ),
  );
  return found.map((one) => {
    const movesWith = one.movesWith && settled.get(one.movesWith);
    if (!movesWith) return one;
    if (movesWith.origin) return { ...one, movesWith, origin: one.origin ?? movesWith.origin };
    // An image that spells its tag out can still move by itself.
    const skipReason = one.skipReason ?? (one.origin ? undefined : whyUnsettled(movesWith));
    return { ...one, movesWith: undefined, skipReason };
  });
}

async function settle(application: Application, confirm: Confirm): Promise<Application> {
  const { version, guesses = [] } = application;
  for (const origin of guesses) {
    const name = application.provider ? application.name : lastPart(describeOrigin(origin));
    try {
      const confirmed = version && (await confirm(name, origin, version));
      if (confirmed) return { ...application, name, origin, tag: confirmed.tag };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // Going on to the next guess would change the upstream whenever a host is down.
      return { ...application, name, origin, failure: error };
    }
  }
  return application;
}

function whyUnsettled({ version, guesses = [], provider }: Application): string {
  const held = version ? formatVersion(version) : "of it";
  const cause =
    guesses.length > 0
      ? `no release ${held} was seen at ${guesses.map(sourceOf).join(" or ")}`
      : "the chart does not show where its application releases";
  if (provider)
    return `${cause}; write an upstream with the \`github\` that releases this provider`;
  return `${cause}; name its GitHub repository in \`sources\`, or write an upstream`;
}
