import { type Finding, finding, Refusal } from "../model/finding.ts";
import { originOnGitea } from "../model/gitea-address.ts";
import { fromRegistryTag, toRegistryTag } from "../model/image.ts";
import { memo, once } from "../model/memo.ts";
import { describeOrigin, type Origin, originId } from "../model/origin.ts";
import { type ListedRelease, placeholdersOf, type Release } from "../model/release.ts";
import {
  bareVersion,
  compareVersions,
  formatVersion,
  parseTag,
  type Version,
  wordOf,
} from "../model/version.ts";
import { type Versioning, versioningOf } from "../model/versioning.ts";
import { fillPattern } from "../text/pattern.ts";
import type { Source, UpstreamClient } from "./source.ts";

/** What an earlier environment holds of a release's images. It wins over what a registry has now. */
export interface EarlierImages {
  versions(release: Release, image: string): Promise<Version[]>;
  digest(release: Release, image: string, tag: string): Promise<string | undefined>;
}

/** A source whose tags are read as versions. */
export class Upstream {
  readonly source: Source;
  earlier: EarlierImages | undefined;

  constructor(
    readonly name: string,
    readonly origin: Origin,
    readonly tagPattern: string | undefined,
    private readonly upstreamClient: UpstreamClient,
    readonly versioning: Versioning = versioningOf(origin),
    /** Is told of an archive whose index lists another digest. Without it, one is refused. */
    private readonly warn?: (warning: Finding, version: Version) => void,
  ) {
    this.source = upstreamClient.source(name, origin);
  }

  /** Oldest first. Tags that are no versions, or do not fit the pattern, are left out. */
  readonly releases = once(
    async (): Promise<Release[]> =>
      (await this.source.list())
        .map((published) => this.#asRelease(published))
        .filter((release) => release !== undefined)
        .sort((a, b) => this.versioning.compare(a.version, b.version)),
  );

  /** An image that goes with this upstream, unless a mirror has nothing of it. */
  readonly registry = memo(async (repository): Promise<Upstream | undefined> => {
    const origin: Origin = { kind: "oci", repository };
    const name = originId(origin);
    if (this.upstreamClient.lacks?.(name, origin)) return undefined;
    const pattern = this.origin.kind === "oci" ? this.tagPattern : undefined;
    return new Upstream(name, origin, pattern, this.upstreamClient);
  });

  /** The operator's Gitea, if this upstream is on it as a plain `owner/repo`. */
  get giteaUrl(): string | undefined {
    const { origin } = this;
    return origin.kind === "gitea" && !origin.host
      ? this.upstreamClient.sites?.giteaUrl
      : undefined;
  }

  /** Whether a URL names this upstream's repository on Gitea. */
  isOnGiteaAt(address: string | undefined): boolean {
    const { origin } = this;
    if (origin.kind !== "gitea") return false;
    const site = origin.host ? URL.parse(`https://${origin.host}`)?.origin : this.giteaUrl;
    const found = originOnGitea(address, site);
    return found?.repository.toLowerCase() === origin.repository.toLowerCase();
  }

  /** Reads what a file of the repository holds: a version, or one of this upstream's tags. */
  readVersion(text: string): Version | undefined {
    const { parse } = this.versioning;
    return parseTag(text, this.tagPattern, parse) ?? parse(text);
  }

  /** The release of this tag or version, with or without its `v`. */
  async find(text: string): Promise<Release | undefined> {
    const version = this.readVersion(fromRegistryTag(text));
    if (!version) return undefined;
    const published = await this.source.find(text);
    const exact = published && this.#asRelease(published);
    if (exact) return exact;
    const alike = (await this.releases()).filter(
      (release) => compareVersions(release.version, version) === 0,
    );
    const asked = bareVersion(version);
    return (
      alike.findLast((release) => bareVersion(release.version) === asked) ??
      alike.findLast(
        (release) =>
          release.version.variant === version.variant &&
          toRegistryTag(release.version.build) === toRegistryTag(version.build) &&
          wordOf(release.version) === wordOf(version),
      )
    );
  }

  /** The release that a held version came from. A variant is the repository's own choice. */
  async findHeld(version: Version): Promise<Release | undefined> {
    const plain = version.variant ? formatVersion({ ...version, variant: "" }) : undefined;
    return (await this.find(formatVersion(version))) ?? (plain ? this.find(plain) : undefined);
  }

  async require(text: string): Promise<Release> {
    const release = await this.find(text);
    if (release) return release;
    const newest = (await this.releases()).slice(-5).map(({ tag }) => tag);
    const hint =
      newest.length > 0
        ? `its newest are ${newest.join(", ")}`
        : "none of its tags is a version; set its `tag` pattern";
    throw new Refusal(
      "release-missing",
      `${this.name} (${describeOrigin(this.origin)}) has no release ${text}; ${hint}.`,
    );
  }

  /** `name` may hold `{{tag}}` and `{{version}}`. */
  findAsset(release: Release, name: string): Promise<Buffer | undefined> {
    return this.source.asset(release.tag, fillPattern(name, placeholdersOf(release)));
  }

  async requireAsset(release: Release, name: string): Promise<Buffer> {
    const bytes = await this.findAsset(release, name);
    if (bytes) return bytes;
    const others = (await this.source.assetNames(release.tag)).join(", ") || "none";
    const wanted = fillPattern(name, placeholdersOf(release));
    throw new Refusal(
      "asset-missing",
      `release ${release.tag} of ${this.name} has no asset ${wanted}; it has: ${others}.`,
    );
  }

  async requireChart({ tag, version }: Release): Promise<Buffer> {
    const bytes = await this.source.chart(tag);
    if (bytes && (await this.source.hasStaleDigest?.(tag))) {
      const what = `The archive of ${this.name} ${tag} has another digest than its index lists`;
      if (!this.warn) throw new Refusal("digest-mismatch", `${what}; it was not used.`);
      const message = `${what}. It has the right name and version, and was used; read it, and tell its publisher.`;
      this.warn(finding("digest-stale", "warning", message), version);
    }
    if (bytes) return bytes;
    const reason = `release ${tag} of ${this.name} has no chart archive; try again once it is uploaded.`;
    throw new Refusal("asset-missing", reason);
  }

  /** For a move that only writes a version, and so would never fetch the chart. */
  async verify(release: Release): Promise<void> {
    if (this.source.isVerified) await this.requireChart(release);
  }

  async confirmImage(
    release: Release,
    repository: string,
    tag: string,
    needsDigest: boolean,
  ): Promise<string | undefined> {
    const held = needsDigest ? await this.earlier?.digest(release, repository, tag) : undefined;
    const listed = await this.upstreamClient.confirmImage({
      upstream: this.name,
      origin: this.origin,
      release,
      repository,
      tag,
      needsDigest: needsDigest && !held,
      promoted: held,
    });
    return held ?? listed;
  }

  #asRelease(published: ListedRelease): Release | undefined {
    const tag = this.origin.kind === "oci" ? fromRegistryTag(published.tag) : published.tag;
    const version = parseTag(tag, this.tagPattern, this.versioning.parse);
    return version && { ...published, version };
  }
}
