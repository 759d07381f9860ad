import type { Config } from "../config/schema.ts";
import { Refusal } from "../model/finding.ts";
import { type FileTree, withoutPaths } from "../model/tree.ts";
import { Packages } from "../targets/package/packages.ts";
import { didYouMean } from "../text/nearest.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import { Upstream } from "../upstreams/upstream.ts";
import { FollowedUpstream, versioningFor } from "./followed.ts";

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
          new Upstream(name, entry.origin, entry.tag, upstreamClient, versioningFor(entry)),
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
