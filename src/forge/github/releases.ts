import { Refusal } from "../../model/finding.ts";
import { AS_STORED } from "../../net/send.ts";
import type { ForgeRelease, NewRelease, ReleaseAsset, Releases } from "../releases.ts";
import { type RepoClient, unlessStatus } from "./client.ts";
import { CUT_OFF, PAGE_SIZES } from "./request.ts";

/** GitHub lists no more than 1,000 releases. */
const MAX_LISTED = 1000;

interface ReleaseData {
  id: number | bigint;
  tag_name: string;
  draft: boolean;
  body?: string | null;
  upload_url: string;
  assets: {
    id: number | bigint;
    name: string;
    state: string;
    digest?: string | null;
    browser_download_url: string;
  }[];
}

export class GitHubReleases implements Releases {
  readonly #uploadUrls = new Map<number, string>();

  constructor(private readonly client: RepoClient) {}

  async list([size = 1, ...smaller] = PAGE_SIZES): Promise<ForgeRelease[]> {
    const { octokit, at } = this.client;
    const all: ReleaseData[] = [];
    for (let page = 1; all.length < MAX_LISTED && all.length === (page - 1) * size; page += 1) {
      const asked = octokit.rest.repos.listReleases({ ...at, per_page: size, page });
      const answer = await unlessStatus(smaller.length > 0 ? CUT_OFF : [], asked);
      if (!answer) return this.list(smaller);
      all.push(...answer.data);
    }
    return all.map((data) => this.#read(data));
  }

  async byTag(tag: string): Promise<ForgeRelease | undefined> {
    const { octokit, at } = this.client;
    const answer = await unlessStatus([404], octokit.rest.repos.getReleaseByTag({ ...at, tag }));
    return answer && this.#read(answer.data);
  }

  async latest(): Promise<ForgeRelease | undefined> {
    const { octokit, at } = this.client;
    const answer = await unlessStatus([404], octokit.rest.repos.getLatestRelease(at));
    return answer && this.#read(answer.data);
  }

  async reread({ id }: ForgeRelease): Promise<ForgeRelease> {
    const { octokit, at } = this.client;
    return this.#read((await octokit.rest.repos.getRelease({ ...at, release_id: id })).data);
  }

  async createDraft({ tag, commit, body, isPrerelease }: NewRelease): Promise<ForgeRelease> {
    const { octokit, at } = this.client;
    const made = octokit.rest.repos.createRelease({
      ...at,
      tag_name: tag,
      name: tag,
      target_commitish: commit,
      body,
      draft: true,
      prerelease: isPrerelease,
      make_latest: "false",
    });
    const answer = await unlessStatus([403, 404], made);
    if (answer) return this.#read(answer.data);
    throw releaseRefused(tag);
  }

  async publish({ id, tag }: ForgeRelease, isLatest: boolean): Promise<ForgeRelease> {
    const { octokit, at } = this.client;
    const updated = octokit.rest.repos.updateRelease({
      ...at,
      release_id: id,
      draft: false,
      make_latest: isLatest ? "true" : "false",
    });
    const answer = await unlessStatus([403, 404], updated);
    if (answer) return this.#read(answer.data);
    throw releaseRefused(tag);
  }

  async uploadArchive({ id }: ForgeRelease, name: string, data: Buffer): Promise<void> {
    const headers = {
      "content-type": `application/${name.endsWith(".tgz") ? "gzip" : "octet-stream"}`,
    };
    await this.client.octokit.request(`POST ${this.#uploadUrls.get(id)}`, { name, data, headers });
  }

  async download({ id }: ReleaseAsset): Promise<Buffer> {
    const { octokit, at } = this.client;
    const headers = { accept: "application/octet-stream", ...AS_STORED };
    const { data } = await octokit.rest.repos.getReleaseAsset({ ...at, asset_id: id, headers });
    return data instanceof ArrayBuffer ? Buffer.from(data) : Buffer.from(String(data));
  }

  async removeAsset({ id }: ReleaseAsset): Promise<void> {
    const { octokit, at } = this.client;
    await octokit.rest.repos.deleteReleaseAsset({ ...at, asset_id: id });
  }

  #read(data: ReleaseData): ForgeRelease {
    this.#uploadUrls.set(Number(data.id), data.upload_url);
    return {
      id: Number(data.id),
      tag: data.tag_name,
      isDraft: data.draft,
      body: data.body ?? "",
      assets: data.assets.map(({ id, name, state, digest, browser_download_url }) => ({
        id: Number(id),
        name,
        isComplete: state === "uploaded",
        digest: digest ?? undefined,
        url: browser_download_url,
      })),
    };
  }
}

function releaseRefused(tag: string): Refusal {
  const reason = `GitHub refuses the release ${tag}. If its commit's workflows differ from the default branch's, it needs the \`workflows\` permission, which the token of an Actions job cannot have.`;
  return new Refusal("publish-refused", reason);
}
