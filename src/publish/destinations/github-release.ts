import { compareChartVersions } from "../../charts/chart-version.ts";
import { unlessStatus } from "../../forge/github/client.ts";
import type { Repository } from "../../forge/github/repository.ts";
import { Refusal } from "../../model/finding.ts";
import { once } from "../../model/memo.ts";
import { sha256 } from "../../net/parse-answer.ts";
import { escapeRegExp, fillPattern } from "../../text/pattern.ts";
import { archiveName, type ChartArtifact, type ChartId, type Destination } from "./destination.ts";

/** Tells a draft that a crash has left from one that a person is writing. */
const MARKER = "<!-- chartwright:release v1 {} -->";
/** GitHub lists no more than 1,000 releases. */
const MAX_PAGES = 10;

interface Asset {
  id: number | bigint;
  name: string;
  state: string;
  digest?: string | null;
  browser_download_url: string;
}

interface Release {
  id: number | bigint;
  tag_name: string;
  draft: boolean;
  body?: string | null;
  upload_url: string;
  assets: Asset[];
}

/** A tag and a release for each chart version: made as a draft, given its archive, then published. */
export class GitHubReleases implements Destination {
  readonly label = "GitHub releases";

  constructor(
    private readonly repository: Repository,
    private readonly tagPattern: string,
  ) {}

  async has(chart: ChartId): Promise<boolean> {
    return !!(await this.downloadUrl(chart));
  }

  async downloadUrl(chart: ChartId): Promise<string | undefined> {
    const release = await this.#find(chart);
    return release?.draft ? undefined : uploaded(release, chart)?.browser_download_url;
  }

  async fetch(chart: ChartId, same: Buffer): Promise<Buffer | undefined> {
    const { octokit, at } = this.repository;
    const asset = uploaded(await this.#find(chart), chart);
    if (!asset || asset.digest === sha256(same)) return asset && same;
    const headers = { accept: "application/octet-stream" };
    const { data } = await octokit.rest.repos.getReleaseAsset({
      ...at,
      asset_id: Number(asset.id),
      headers,
    });
    return data instanceof ArrayBuffer ? Buffer.from(data) : Buffer.from(String(data));
  }

  async put(artifact: ChartArtifact): Promise<void> {
    const { octokit, at } = this.repository;
    const { repos } = octokit.rest;
    const release = (await this.#find(artifact)) ?? (await this.#draft(artifact));
    const release_id = Number(release.id);
    if (release.draft && !release.body?.includes(MARKER)) {
      const reason = `Someone is drafting the release ${release.tag_name}; publish or delete that draft.`;
      throw new Refusal("publish-refused", reason);
    }
    if (!uploaded(release, artifact)) {
      // An upload that failed may have left an empty asset under the name.
      for (const { id } of assetsOf(release, artifact))
        await repos.deleteReleaseAsset({ ...at, asset_id: Number(id) });
      const headers = { "content-type": "application/gzip" };
      await octokit.request(`POST ${release.upload_url}`, {
        name: archiveName(artifact),
        data: artifact.archive,
        headers,
      });
    }
    const make_latest = (await this.#isLatest(artifact)) ? "true" : "false";
    const { data } = release.draft
      ? await repos.updateRelease({ ...at, release_id, draft: false, make_latest })
      : await repos.getRelease({ ...at, release_id });
    (await this.#listed()).set(data.tag_name, data);
  }

  async installArguments(chart: ChartId): Promise<string[] | undefined> {
    const url = await this.downloadUrl(chart);
    return url ? [url] : undefined;
  }

  #tag({ name, version }: ChartId): string {
    return fillPattern(this.tagPattern, { chart: name, version });
  }

  readonly #listed = once(async (): Promise<Map<string, Release>> => {
    const { octokit, at } = this.repository;
    const all: Release[] = [];
    for (let page = 1; page <= MAX_PAGES && all.length === (page - 1) * 100; page += 1)
      all.push(...(await octokit.rest.repos.listReleases({ ...at, per_page: 100, page })).data);
    // Where a draft shares its tag with a published release, the published one counts.
    return new Map(
      all.sort((a, b) => +b.draft - +a.draft).map((release) => [release.tag_name, release]),
    );
  });

  async #find(chart: ChartId): Promise<Release | undefined> {
    const { octokit, at } = this.repository;
    const [listed, tag] = [await this.#listed(), this.#tag(chart)];
    return (
      listed.get(tag) ??
      (await unlessStatus([404], octokit.rest.repos.getReleaseByTag({ ...at, tag })))?.data
    );
  }

  async #draft(artifact: ChartArtifact): Promise<Release> {
    const { octokit, at } = this.repository;
    const tag = this.#tag(artifact);
    const made = octokit.rest.repos.createRelease({
      ...at,
      tag_name: tag,
      name: tag,
      target_commitish: artifact.commit,
      body: `${MARKER}\n${await artifact.notes()}`,
      draft: true,
      prerelease: /^[^+]*-/.test(artifact.version),
      make_latest: "false",
    });
    const answer = await unlessStatus([403, 404], made);
    if (answer) return answer.data;
    const reason = `GitHub refuses the release ${tag}. If the workflows of ${artifact.commit.slice(0, 7)} differ from the default branch's, it needs the \`workflows\` permission.`;
    throw new Refusal("publish-refused", reason);
  }

  /** The badge is never taken from an application's release, nor by an old line of a chart. */
  async #isLatest({ name, version, isMainLine }: ChartArtifact): Promise<boolean> {
    const { octokit, at } = this.repository;
    if (!isMainLine || /^[^+]*-/.test(version)) return false;
    const latest = (await unlessStatus([404], octokit.rest.repos.getLatestRelease(at)))?.data;
    if (!latest) return true;
    const chart = latest.assets
      .flatMap(({ name: file }) => {
        const [, own, number] = /^(.+?)-(v?\d+\.\d+\.\d+.*)\.tgz$/.exec(file) ?? [];
        return own && number ? { name: own, version: number } : [];
      })
      .find((found) => spelledAlike(this.#tag(found)).test(latest.tag_name));
    const isChartsOwn = latest.body?.includes(MARKER) || this.tagPattern.includes("chart");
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

function assetsOf(release: Release | undefined, chart: ChartId): Asset[] {
  return release?.assets.filter(({ name }) => spelledAlike(archiveName(chart)).test(name)) ?? [];
}

function uploaded(release: Release | undefined, chart: ChartId): Asset | undefined {
  return assetsOf(release, chart).find(({ state }) => state === "uploaded");
}
