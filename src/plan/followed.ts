import type { UpstreamConfig } from "../config/upstream.ts";
import { once } from "../model/memo.ts";
import type { Release } from "../model/release.ts";
import type { FileTree } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import { type Versioning, versioningOf } from "../model/versioning.ts";
import type { Packages } from "../targets/package/packages.ts";
import { heldVersions } from "../targets/references.ts";
import type { Reference } from "../targets/target.ts";
import { candidates } from "../upstreams/candidates.ts";
import type { Upstream } from "../upstreams/upstream.ts";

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

/** On GitHub, only a copy is surely of a chart; and a range that names a prerelease asks for SemVer. */
export function versioningFor({ origin, updates, versions }: UpstreamConfig): Versioning {
  const isSemver =
    origin.kind === "github"
      ? versions?.namesPrerelease || updates.some(({ isChart, isCopy }) => isChart && isCopy)
      : updates.some(({ isChart }) => isChart);
  return versioningOf(origin, isSemver);
}
