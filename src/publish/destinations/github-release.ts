import { compareChartVersions } from "../../charts/chart-version.ts";
import type { PublishConfig } from "../../config/publish.ts";
import type { Forge } from "../../forge/forge.ts";
import type { ForgeRelease, ReleaseAsset } from "../../forge/releases.ts";
import { Refusal } from "../../model/finding.ts";
import { once } from "../../model/memo.ts";
import type { Origin } from "../../model/origin.ts";
import { sha256 } from "../../net/parse-answer.ts";
import { escapeRegExp, fillPattern } from "../../text/pattern.ts";
import type { PublishServices } from "../services.ts";
import {
  archiveName,
  type ChartArtifact,
  type ChartId,
  type Destination,
  provenanceName,
} from "./destination.ts";

/** Tells a draft that a crash has left from one that a person is writing. */
const MARKER = "<!-- chartwright:release v1 {} -->";
const PRERELEASE = /^[^+]*-/;

export function releaseDestination(
  { githubRelease }: PublishConfig,
  { forge }: PublishServices,
): Destination | undefined {
  if (!githubRelease) return undefined;
  if (forge) return new ReleaseDestination(forge, githubRelease.tag);
  throw new Refusal(
    "publish-refused",
    "`githubRelease` needs GITHUB_TOKEN, and an `origin` on GitHub; or GITEA_URL and GITEA_TOKEN, and one there.",
  );
}

/** A tag and a release for each chart version: made as a draft, given its archive, then published. */
export class ReleaseDestination implements Destination {
  readonly label: string;

  constructor(
    private readonly forge: Forge,
    private readonly tagPattern: string,
  ) {
    this.label = `${forge.name} releases`;
  }

  origin(): Origin {
    return this.forge.repo.origin;
  }

  async has(chart: ChartId): Promise<boolean> {
    return !!(await this.downloadUrl(chart));
  }

  async downloadUrl(chart: ChartId): Promise<string | undefined> {
    const release = await this.#find(chart);
    return release?.isDraft ? undefined : uploaded(release, archiveName(chart))?.url;
  }

  async fetch(chart: ChartId, same: Buffer): Promise<Buffer | undefined> {
    const asset = uploaded(await this.#find(chart), archiveName(chart));
    if (!asset || asset.digest === sha256(same)) return asset && same;
    return this.forge.releases.download(asset);
  }

  async provenance(chart: ChartId): Promise<Buffer | undefined> {
    const asset = uploaded(await this.#find(chart), provenanceName(chart));
    return asset && this.forge.releases.download(asset);
  }

  renamed(chart: ChartId): string {
    return archiveName(chart).replace("+", ".");
  }

  async put(artifact: ChartArtifact): Promise<void> {
    const { releases } = this.forge;
    const release = (await this.#find(artifact)) ?? (await this.#draft(artifact));
    if (release.isDraft && !release.body.includes(MARKER)) {
      const reason = `Someone is drafting the release ${release.tag}; publish or delete that draft.`;
      throw new Refusal("publish-refused", reason);
    }
    const { archive, provenance } = artifact;
    const lacking: [string, Buffer][] = [];
    if (!uploaded(release, archiveName(artifact))) lacking.push([archiveName(artifact), archive]);
    if (provenance && !(await this.provenance(artifact))?.equals(provenance))
      lacking.push([provenanceName(artifact), provenance]);
    // In a release that a person has published, the archive is out as soon as it is uploaded.
    for (const [name, bytes] of release.isDraft ? lacking : lacking.reverse()) {
      for (const leftover of assetsOf(release, name)) await releases.removeAsset(leftover);
      await releases.uploadArchive(release, name, bytes);
    }
    const isLatest = await this.#isLatest(artifact);
    const published = release.isDraft
      ? await releases.publish(release, isLatest)
      : await releases.reread(release);
    (await this.#listed()).set(published.tag, published);
  }

  async installArguments(chart: ChartId): Promise<string[] | undefined> {
    const url = await this.downloadUrl(chart);
    return url ? [url] : undefined;
  }

  #tag({ name, version }: ChartId): string {
    return fillPattern(this.tagPattern, { chart: name, version });
  }

  readonly #listed = once(async (): Promise<Map<string, ForgeRelease>> => {
    const all = await this.forge.releases.list();
    // Where a draft shares its tag with a published release, the published one counts.
    return new Map(
      all.sort((a, b) => +b.isDraft - +a.isDraft).map((release) => [release.tag, release]),
    );
  });

  async #find(chart: ChartId): Promise<ForgeRelease | undefined> {
    const tag = this.#tag(chart);
    return (await this.#listed()).get(tag) ?? this.forge.releases.byTag(tag);
  }

  async #draft(artifact: ChartArtifact): Promise<ForgeRelease> {
    return this.forge.releases.createDraft({
      tag: this.#tag(artifact),
      commit: artifact.commit,
      body: `${MARKER}\n${await artifact.notes()}`,
      isPrerelease: PRERELEASE.test(artifact.version),
    });
  }

  /** The badge is never taken from an application's release, nor by an older version of a chart. */
  async #isLatest({ name, version, isDefaultBranch }: ChartArtifact): Promise<boolean> {
    if (!isDefaultBranch || PRERELEASE.test(version)) return false;
    const latest = await this.forge.releases.latest();
    if (!latest) return true;
    const chart = latest.assets
      .flatMap(({ name: file }) => {
        const [, own, number] = /^(.+?)-(v?\d+\.\d+\.\d+.*)\.tgz$/.exec(file) ?? [];
        return own && number ? { name: own, version: number } : [];
      })
      .find((found) => spelledAlike(this.#tag(found)).test(latest.tag));
    const isChartsOwn = latest.body.includes(MARKER) || this.tagPattern.includes("chart");
    return (
      !!chart &&
      isChartsOwn &&
      (chart.name !== name || compareChartVersions(version, chart.version) > 0)
    );
  }
}

/** GitHub renames the special characters of an asset's name. */
function spelledAlike(text: string): RegExp {
  return new RegExp(`^${escapeRegExp(text).replace(/\\[.+]/g, "[.+]")}$`);
}

function assetsOf(release: ForgeRelease | undefined, file: string): ReleaseAsset[] {
  return release?.assets.filter(({ name }) => spelledAlike(file).test(name)) ?? [];
}

function uploaded(release: ForgeRelease | undefined, file: string): ReleaseAsset | undefined {
  return assetsOf(release, file).find(({ isComplete }) => isComplete);
}
