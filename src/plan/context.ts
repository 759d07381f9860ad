import type { Config } from "../config/schema.ts";
import type { UpstreamConfig } from "../config/upstream.ts";
import { Refusal } from "../model/finding.ts";
import { once } from "../model/memo.ts";
import type { Release } from "../model/release.ts";
import { type FileTree, withoutPaths } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import { Packages } from "../targets/package/packages.ts";
import { heldVersions } from "../targets/references.ts";
import type { Reference } from "../targets/target.ts";
import { didYouMean } from "../text/nearest.ts";
import { candidates } from "../upstreams/candidates.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import { Upstream } from "../upstreams/upstream.ts";

/** A repository's tree beside its upstreams. Each thing is looked at once, when first needed. */
export class PlanContext {
  readonly tree: FileTree;
  readonly followed: ReadonlyMap<string, FollowedUpstream>;
  readonly packages = new Packages();

  constructor(
    tree: FileTree,
    readonly config: Config,
    upstreamClient: UpstreamClient,
  ) {
    this.tree = withoutPaths(tree, config.ignore);
    this.followed = new Map(
      [...config.upstreams].map(([name, entry]) => [
        name,
        new FollowedUpstream(
          this.tree,
          entry,
          new Upstream(name, entry.origin, entry.tag, upstreamClient),
          this.packages,
        ),
      ]),
    );
    for (const { config, upstream } of this.followed.values())
      this.packages.add(config.updates, upstream);
  }

  get(name: string): FollowedUpstream {
    const followed = this.followed.get(name);
    if (followed) return followed;
    throw new Refusal(
      "upstream-unknown",
      `The config has no upstream ${name}.${didYouMean(name, [...this.followed.keys()])}`,
    );
  }

  /** The upstreams whose version this one decides. */
  pinnedBy(name: string): FollowedUpstream[] {
    return [...this.followed.values()].filter(({ config }) => config.pinnedBy?.upstream === name);
  }
}

/** One upstream, as the repository follows it. */
export class FollowedUpstream {
  constructor(
    private readonly tree: FileTree,
    readonly config: UpstreamConfig,
    readonly upstream: Upstream,
    private readonly packages: Packages,
  ) {}

  get name(): string {
    return this.upstream.name;
  }

  readonly references = once(
    (): Promise<Reference[]> =>
      this.packages.references(this.config.updates, { tree: this.tree, upstream: this.upstream }),
  );

  async held(): Promise<Version[]> {
    return heldVersions(await this.references());
  }

  /** The releases that the config allows, oldest first. */
  async candidates(): Promise<Release[]> {
    const written = (await this.references()).flatMap(({ version }) => version ?? []);
    const held = await this.held();
    return candidates(await this.upstream.releases(), {
      held: held.length > 0 ? held : written,
      range: this.config.versions,
      isRegistry: this.config.origin.kind === "oci",
    });
  }
}
