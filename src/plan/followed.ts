import { policyFor, type UpstreamConfig } from "../config/upstream.ts";
import { unlessRefused } from "../model/finding.ts";
import { once, perObject } from "../model/memo.ts";
import { isOnForge } from "../model/origin.ts";
import type { Release } from "../model/release.ts";
import type { FileTree } from "../model/tree.ts";
import {
  bareVersion,
  compareVersions,
  compareWithoutSuffix,
  highest,
  levelBetween,
  type Version,
} from "../model/version.ts";
import { type Versioning, versioningOf } from "../model/versioning.ts";
import type { Packages } from "../targets/package/packages.ts";
import { heldVersions } from "../targets/references.ts";
import type { Reference } from "../targets/target.ts";
import { continuesPrerelease } from "../upstreams/candidates.ts";
import type { Upstream } from "../upstreams/upstream.ts";
import type { Promotion } from "./promotion/standing.ts";
import { fittingReleases } from "./shapes.ts";

/** A release of the held shape, with the reason why it is not taken, if there is one. */
export interface Weighed {
  release: Release;
  obstacle?: string;
}

const unobstructed = perObject((all: readonly Weighed[]): readonly Release[] =>
  all.filter(({ obstacle }) => !obstacle).map(({ release }) => release),
);

/** One upstream, as the repository follows it. */
export class FollowedUpstream {
  /** Missing, unless it has `after`. Its context sets it. */
  promotion: Promotion | undefined;

  constructor(
    readonly tree: FileTree,
    readonly config: UpstreamConfig,
    readonly upstream: Upstream,
    readonly packages: Packages,
    /** Every upstream of the repository, this one among them. */
    readonly all: () => Iterable<FollowedUpstream>,
  ) {}

  get name(): string {
    return this.upstream.name;
  }

  readonly #found = once(
    (): Promise<Reference[]> =>
      this.packages.references(this.config.updates, { tree: this.tree, upstream: this.upstream }),
  );

  /** What discovery took for references, and a look-up has ruled out. They hold back no other. */
  readonly skipped = once(async (): Promise<readonly Reference[]> => {
    const found = this.config.isDiscovered ? await this.#found() : [];
    return found.filter(({ skipReason }) => skipReason);
  });

  readonly references = once(async (): Promise<Reference[]> => {
    const skipped = new Set(await this.skipped());
    return (await this.#found()).filter((reference) => !skipped.has(reference));
  });

  readonly held = once(
    async (): Promise<readonly Version[]> => heldVersions(await this.references()),
  );

  /** The releases that may be taken without being named, oldest first. */
  async candidates(): Promise<readonly Release[]> {
    return unobstructed(await this.weighed());
  }

  /** The releases of the held shape, oldest first. */
  weighed(): Promise<Weighed[]> {
    return this.promotion ? this.#weighedBy(this.promotion) : this.weighedWithoutPromotion();
  }

  async #weighedBy(promotion: Promotion): Promise<Weighed[]> {
    const all = await this.weighedWithoutPromotion();
    return Promise.all(
      all.map(async ({ release, obstacle }) => ({
        release,
        obstacle: obstacle ?? (await promotion.obstacle(release.version)),
      })),
    );
  }

  readonly weighedWithoutPromotion = once(async (): Promise<Weighed[]> => {
    const [own, others] = await Promise.all([this.#byPolicy(), this.#otherImages()]);
    if (others.length === 0) return own;
    const top = await this.#top();
    return own.map(({ release, obstacle }) => {
      const isNew = !top || compareVersions(release.version, top) > 0;
      const lacking = isNew ? others.find(({ has }) => !has(release)) : undefined;
      return { release, obstacle: obstacle ?? (lacking && `${lacking.image} lacks it`) };
    });
  });

  /** Why the policy for a move of that size does not allow it. */
  async policyObstacle(version: Version): Promise<string | undefined> {
    const own = this.#rangeObstacle(version, await this.#top(), await this.#holders());
    return own ?? this.promotion?.obstacle(version);
  }

  #rangeObstacle(
    version: Version,
    top: Version | undefined,
    holders: readonly Reference[],
  ): string | undefined {
    const { versions, enabled } = policyFor(this.config, levelBetween(top, version));
    if (
      versions &&
      !versions.admits(versions.namesPrerelease ? version : { ...version, prerelease: "" })
    )
      return "outside `versions`";
    if (enabled !== false) return undefined;
    // The release that every place has stays the one to take, since taking it changes nothing.
    const isSettled =
      !!top &&
      compareVersions(top, version) === 0 &&
      holders.every(
        ({ version: own, digest }) => !digest && own && compareWithoutSuffix(own, version) === 0,
      );
    return isSettled ? undefined : "turned off by a rule";
  }

  /** The upstreams that move this image's tag in this file. */
  async followersOf(image: string, file: string): Promise<FollowedUpstream[]> {
    const found: FollowedUpstream[] = [];
    for (const followed of this.all()) {
      const references = await followed.references().catch(unlessRefused);
      if (references?.some((own) => own.image === image && own.file === file)) found.push(followed);
    }
    return found;
  }

  readonly #top = once(async () => highest(await this.held()));

  /** The references that hold a version or, with none, those that only name one. */
  readonly #holders = once(async (): Promise<Reference[]> => {
    const references = await this.references();
    const holders = references.filter((reference) => heldVersions([reference]).length > 0);
    return holders.length > 0 ? holders : references;
  });

  readonly #byPolicy = once(async (): Promise<Weighed[]> => {
    const [holders, top] = [await this.#holders(), await this.#top()];
    if (holders.length === 0 && (await this.skipped()).length > 0) return [];
    const releases = fittingReleases(holders, this.upstream, await this.upstream.releases());
    const isWanted = ({ prerelease, version }: Release): boolean =>
      !(prerelease || version.prerelease) ||
      policyFor(this.config, levelBetween(top, version)).versions?.namesPrerelease ||
      (!!top && continuesPrerelease(top, version));
    return releases.filter(isWanted).map((release) => ({
      release,
      obstacle: this.#rangeObstacle(release.version, top, holders),
    }));
  });

  /** The images that are given the same tag, and so must have it too. */
  async #otherImages(): Promise<{ image: string; has(release: Release): boolean }[]> {
    const lists = new Map<string, readonly Release[]>();
    const { origin, alsoIn = [] } = this.config;
    for (const { repository } of origin.kind === "oci" ? alsoIn : []) {
      const releases = await (await this.upstream.registry(repository))?.releases();
      if (releases) lists.set(repository, releases);
    }
    for (const { sharedWith = [], file } of await this.references()) {
      for (const image of sharedWith.filter((name) => !lists.has(name))) {
        const other = (await this.followersOf(image, file)).find((followed) => followed !== this);
        if (other) lists.set(image, unobstructed(await other.#byPolicy()));
      }
    }
    return [...lists].map(([image, releases]) => {
      const listed = new Set(releases.map(({ version }) => bareVersion(version)));
      return { image, has: ({ version }) => listed.has(bareVersion(version)) };
    });
  }
}

/** On GitHub, only a copy is surely of a chart; and a range that names a prerelease asks for SemVer. */
export function versioningFor({ origin, updates, versions }: UpstreamConfig): Versioning {
  const isSemver = isOnForge(origin)
    ? versions?.namesPrerelease || updates.some(({ isChart, isCopy }) => isChart && isCopy)
    : updates.some(({ isChart }) => isChart);
  return versioningOf(origin, isSemver);
}
