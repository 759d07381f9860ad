import type { ClusterctlEntry } from "../charts/clusterctl.ts";
import { componentImages } from "../charts/provider.ts";
import { findingOf, Refusal } from "../model/finding.ts";
import { once } from "../model/memo.ts";
import type { Origin } from "../model/origin.ts";
import { NotFound } from "../net/failure.ts";
import {
  type Application,
  type Discovery,
  type HeldProvider,
  isFollowed,
} from "../targets/target.ts";
import { FileError } from "../text/file-error.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import { Upstream } from "../upstreams/upstream.ts";
import { knownProvider, PROVIDER_TYPE } from "./provider-names.ts";
import { urlOrigin } from "./provider-versions.ts";
import type { Written } from "./resolution.ts";
import { heldTurtles, turtlesPins } from "./turtles.ts";

/** Asks Turtles which providers it pins, and settles which fork each ConfigMap was copied from. */
export async function confirmProviders(
  found: readonly Discovery[],
  written: Written,
  client: UpstreamClient,
): Promise<Discovery[]> {
  const turtles = heldTurtles(found, written);
  const pins = once(async () => (turtles ? turtlesPins(client, turtles) : []));
  const applications = new Set(
    found.filter(isFollowed).flatMap(({ movesWith }) => (movesWith?.provider ? movesWith : [])),
  );
  const settled = new Map(
    await Promise.all(
      [...applications].map(async (one) => [one, await settle(one, pins, client)] as const),
    ),
  );
  return found.map((one) => ({
    ...one,
    movesWith: one.movesWith && (settled.get(one.movesWith) ?? one.movesWith),
  }));
}

async function settle(
  application: Application,
  pins: () => Promise<ClusterctlEntry[]>,
  client: UpstreamClient,
): Promise<Application> {
  const { provider, origin, guesses = [] } = application;
  if (!provider) return application;
  const labels = labelsOf(provider.label);
  let isPinned = true;
  try {
    const pin = (await pins()).find(({ label }) => labels.includes(label));
    isPinned = !!pin;
    const pinned = provider.isRancherBuild ? urlOrigin(pin?.url.text ?? "") : undefined;
    const own = origin ?? pinned ?? (await copiedFrom(application, provider, client));
    return {
      ...application,
      origin: own,
      // With no copy to go by, only the provider's own repository is likely.
      guesses: own ? [] : guesses.slice(-1),
      provider: { ...provider, pinnedAs: pin && labels },
    };
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof FileError)) throw error;
    // Going on without the pin would let Turtles and the provider move apart.
    const { rule, message } = findingOf(error);
    const failure =
      error instanceof Refusal
        ? error
        : new Refusal(rule, `Turtles' pins cannot be read: ${message}`);
    return {
      ...application,
      origin: origin ?? guesses[0],
      guesses: [],
      failure,
      provider: { ...provider, pinnedAs: isPinned ? labels : undefined },
    };
  }
}

/** Turtles has renamed its add-on, whose own label has no type. */
function labelsOf(label: string): readonly string[] {
  const known = knownProvider(label);
  return known?.name === "fleet" ? known.labels.filter((own) => PROVIDER_TYPE.test(own)) : [label];
}

/** A fork has the same tags as its parent, so only the image in the held release tells them apart. */
async function copiedFrom(
  { name, version, guesses = [] }: Application,
  { asset, image }: HeldProvider,
  client: UpstreamClient,
): Promise<Origin | undefined> {
  for (const origin of guesses.slice(0, -1)) {
    if (!version || client.lacks?.(name, origin)) continue;
    const upstream = new Upstream(name, origin, undefined, client);
    const release = await upstream.findHeld(version).catch((error) => {
      if (error instanceof NotFound) return undefined;
      throw error;
    });
    const bytes = release && (await upstream.findAsset(release, asset));
    if (componentImages(bytes?.toString() ?? "").some(({ repository }) => repository === image))
      return origin;
  }
  return undefined;
}
