import type { Config } from "../../config/schema.ts";
import { byReleases, type Confirm } from "../../discover/confirm.ts";
import { discover } from "../../discover/discover.ts";
import type { Discovered } from "../../discover/resolution.ts";
import { type Finding, findingOf, Refusal } from "../../model/finding.ts";
import { once } from "../../model/memo.ts";
import { originId } from "../../model/origin.ts";
import { withoutPaths } from "../../model/tree.ts";
import { formatVersion } from "../../model/version.ts";
import type { ResolveOptions } from "../../plan/open.ts";
import { type ResolvedRepository, resolveRepository } from "../../plan/open.ts";
import type { Discovery } from "../../targets/target.ts";
import { shortDigest } from "./markers.ts";
import type { RepoServices } from "./services.ts";

export interface ResolvedTip extends ResolvedRepository {
  /** By origin id: what cannot be told just now, because a guess could not be looked up. */
  unsettled: Map<string, Finding>;
}

/** What a commit follows under a config. An unchanged tree is not scanned or asked about again. */
export async function resolveTip(
  services: RepoServices,
  tip: string,
  config: Config,
  options: Pick<ResolveOptions, "listAll" | "timeline"> = {},
): Promise<ResolvedTip> {
  const discovered = once(() => discoveredAt(services, tip, config.ignore));
  const failures = new Map<string, Finding>();
  const resolved = await resolveRepository(
    await services.clone.tree(tip),
    config,
    services.upstreamClient,
    {
      ...options,
      discover: discovered,
      confirm: config.discover ? remembering(services, failures) : undefined,
    },
  );
  const found = failures.size > 0 ? (await discovered()).found : [];
  const unsettled = unsettledOrigins(found, failures);
  // A provider's pin and fork are looked up apart from its guesses.
  for (const { origin, failure } of resolved.context.config.upstreams.values())
    if (failure) unsettled.set(originId(origin), findingOf(failure));
  return { ...resolved, unsettled };
}

export async function discoveredAt(
  { clone, discoveries, upstreamClient }: RepoServices,
  tip: string,
  ignore: readonly string[] = [],
): Promise<Discovered> {
  const giteaUrl = upstreamClient.sites?.giteaUrl;
  const key = shortDigest(JSON.stringify([await clone.treeId(tip), ignore]) + (giteaUrl ?? ""));
  const known = await discoveries.get(key);
  if (known) return known;
  const made = await discover(withoutPaths(await clone.tree(tip), ignore), giteaUrl);
  await discoveries.set(key, made);
  return made;
}

/** A verdict is one repository's own, since another may see other upstreams. */
function remembering(
  { job, discoveries, upstreamClient }: RepoServices,
  failures: Map<string, Finding>,
): Confirm {
  const confirm = byReleases(upstreamClient);
  return async (name, origin, version) => {
    const key = shortDigest(`${job} ${originId(origin)} ${formatVersion(version)}`);
    const known = await discoveries.getVerdict(key);
    if (known) return known.confirmed;
    try {
      const confirmed = await confirm(name, origin, version);
      await discoveries.setVerdict(key, { confirmed });
      return confirmed;
    } catch (error) {
      if (error instanceof Refusal) failures.set(originId(origin), findingOf(error));
      throw error;
    }
  };
}

/** Every origin that an application may have had before one of its guesses failed. */
function unsettledOrigins(
  found: readonly Discovery[],
  failures: ReadonlyMap<string, Finding>,
): Map<string, Finding> {
  return new Map(
    found.flatMap(({ origin, movesWith }) => {
      const guesses = movesWith?.guesses ?? [];
      const [failure] = guesses.flatMap((guess) => failures.get(originId(guess)) ?? []);
      return [...guesses, movesWith?.origin, origin].flatMap((one) =>
        one && failure ? [[originId(one), failure] as const] : [],
      );
    }),
  );
}
