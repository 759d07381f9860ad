import type { Config } from "../config/schema.ts";
import { aftersOf } from "../config/upstream.ts";
import { type Finding, Refusal } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import type { Timeline } from "../model/history.ts";
import { sourceOf } from "../model/origin.ts";
import { type FileTree, withoutPaths } from "../model/tree.ts";
import { compareVersions, type Version } from "../model/version.ts";
import { Packages } from "../targets/package/packages.ts";
import { nearestOrAll } from "../text/nearest.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import { Upstream } from "../upstreams/upstream.ts";
import { withKeyrings } from "../upstreams/verified.ts";
import { FollowedUpstream, versioningFor } from "./followed.ts";
import { LaterEnvironment } from "./promotion/promotion.ts";

/** A repository's tree beside its upstreams. Each thing is looked at once, when first needed. */
export class PlanContext {
  readonly tree: FileTree;
  readonly followed: ReadonlyMap<string, FollowedUpstream>;
  readonly packages: Packages;
  readonly #archiveWarnings: { upstream: string; version: Version; warning: Finding }[] = [];
  readonly #byPinner: ReadonlyMap<string | undefined, FollowedUpstream[]>;

  constructor(
    tree: FileTree,
    readonly config: Config,
    client: UpstreamClient,
    /** What promotions are judged by. A branch's tree takes those of its base. */
    promotions?: Timeline | PlanContext,
  ) {
    const upstreamClient = withKeyrings(client, config.upstreams.values(), tree);
    this.tree = withoutPaths(tree, config.ignore);
    this.packages = new Packages(upstreamClient);
    this.followed = new Map(
      [...config.upstreams].map(([name, entry]) => [
        name,
        new FollowedUpstream(
          this.tree,
          entry,
          new Upstream(
            name,
            entry.origin,
            entry.tag,
            asWhole(upstreamClient, entry.partOf),
            versioningFor(entry),
            (warning, version) => this.#archiveWarnings.push({ upstream: name, version, warning }),
          ),
          this.packages,
          () => this.followed.values(),
        ),
      ]),
    );
    this.#byPinner = groupBy(this.followed.values(), ({ config }) => config.pinnedBy?.upstream);
    for (const { config, upstream } of this.followed.values())
      this.packages.add(config.updates, upstream);
    for (const followed of this.followed.values()) {
      if (aftersOf(followed.config).length === 0) continue;
      followed.promotion =
        promotions instanceof PlanContext
          ? promotions.followed.get(followed.name)?.promotion
          : new LaterEnvironment(followed, config.ignore, promotions);
      followed.upstream.earlier = followed.promotion;
    }
  }

  get(name: string): FollowedUpstream {
    const followed = this.followed.get(name);
    if (followed) return followed;
    const alike = [...this.followed.values()].filter(
      ({ name: own, config }) => config.shortName === name && config.partOf === own,
    );
    const choices = alike.map((one) => `${one.name} (${sourceOf(one.config.origin)})`);
    const missing = this.config.discover ? "No upstream is called" : "The config has no upstream";
    throw new Refusal(
      "upstream-unknown",
      choices.length > 0
        ? `${name} could be ${choices.join(" or ")}; name one of those.`
        : `${missing} ${name}.${nearestOrAll(name, [...this.followed.keys()], "upstreams")}`,
    );
  }

  /** The upstreams that a person means by a name. A tag is meant for one series only. */
  named(name: string, hasTag = false): FollowedUpstream[] {
    const first = this.get(name);
    const others = [...this.followed.values()].filter(
      (other) =>
        other !== first && other.config.partOf === name && !(hasTag && other.config.series),
    );
    return [first, ...others];
  }

  /** As `named`, but a tag that is given for the whole does not take later environments with it. */
  meant(name: string, hasTag: boolean): FollowedUpstream[] {
    return this.named(name, hasTag).filter(
      (part) => !hasTag || !part.promotion || part.name === name,
    );
  }

  /** What was amiss with an upstream's archive of that version, if it has been fetched. */
  archiveWarningsOf(name: string, used: Version | undefined): Finding[] {
    return this.#archiveWarnings
      .filter(
        ({ upstream, version }) =>
          upstream === name && used && compareVersions(used, version) === 0,
      )
      .map(({ warning }) => warning);
  }

  /** The upstream at the head of this one's chain of pins, which may be itself. */
  rootOf(name: string): string {
    const pinner = this.get(name).config.pinnedBy?.upstream;
    return pinner ? this.rootOf(pinner) : name;
  }

  /** The upstreams whose version this one decides. */
  pinnedBy(name: string): readonly FollowedUpstream[] {
    return this.#byPinner.get(name) ?? [];
  }
}

/** A mirror knows the parts of an upstream by the name of the whole. */
function asWhole(client: UpstreamClient, whole: string | undefined): UpstreamClient {
  if (!whole || !client.lacks) return client;
  return {
    ...client,
    source: (_part, origin) => client.source(whole, origin),
    confirmImage: (query) => client.confirmImage({ ...query, upstream: whole }),
  };
}
