import { requireChartOf } from "../charts/archive.ts";
import { Refusal } from "../model/finding.ts";
import { fromRegistryTag, isRepository } from "../model/image.ts";
import { memo, once } from "../model/memo.ts";
import type { ListedRelease } from "../model/release.ts";
import { basicAuthorization, type Login } from "../net/credentials.ts";
import { NotFound } from "../net/failure.ts";
import type { Http, HttpResponse } from "../net/http.ts";
import { requireDigest, requireLogin, requireSuccess, sha256 } from "../net/parse-answer.ts";
import type { Registry } from "../net/registry.ts";
import { AS_STORED } from "../net/send.ts";
import { didYouMean } from "../text/nearest.ts";
import { type Dated, HelmIndex, type IndexEntry } from "./helm-index.ts";
import { chartMetadata } from "./metadata.ts";
import { NO_FILES, type Source } from "./source.ts";

/** Helm repositories. Each index is fetched once, however many of its charts are followed. */
export class HelmRepositories {
  constructor(
    private readonly http: Http,
    private readonly registry: Registry,
    private readonly logins: readonly Login[],
  ) {}

  source(repository: string, chart: string): Source {
    const deprecatedTags = new Set<string>();
    const list = once(async (): Promise<ListedRelease[]> => {
      const index = await this.#index(repository);
      const versions = index.versions(chart);
      for (const { version, deprecated } of versions ?? [])
        if (deprecated?.toLowerCase() === "true") deprecatedTags.add(version);
      if (versions) return versions.map(published);
      const reason = `${indexUrl(repository)} lists no chart ${chart}.`;
      throw new Refusal("lookup-failed", reason + didYouMean(chart, index.charts()));
    });
    const entries = once(async () => (await this.#index(repository)).entries(chart));
    const entryOf = async (tag: string): Promise<IndexEntry | undefined> =>
      (await entries())?.find(({ version }) => version === tag);
    const archive = memo(async (tag) => {
      const entry = await entryOf(tag);
      return entry && this.#archive(repository, chart, entry);
    });
    return {
      ...NO_FILES,
      list,
      find: async (wanted) => (await list()).find(({ tag }) => tag === fromRegistryTag(wanted)),
      isDeprecated: async (tag) => {
        await list();
        return deprecatedTags.has(tag);
      },
      metadata: async (tag) => {
        const entry = await entryOf(tag);
        return entry && chartMetadata(entry);
      },
      chart: async (tag) => (await archive(tag))?.bytes,
      provenance: memo(async (tag) => {
        const [address] = (await entryOf(tag))?.urls ?? [];
        if (!address) return undefined;
        const image = imageAt(address, tag);
        return image
          ? this.registry.provenance(image.name, image.tag)
          : this.#download(repository, `${address}.prov`);
      }),
      hasStaleDigest: async (tag) => !!(await archive(tag))?.isStale,
    };
  }

  readonly #index = memo(async (repository) => {
    const url = indexUrl(repository);
    const response = await this.#get(repository, url);
    // Discovery tries the folders above an archive in turn.
    if (response.status === 404) throw new NotFound(url, "check the address, or try again later");
    return new HelmIndex(requireSuccess(response, url).body, url);
  });

  async #archive(
    repository: string,
    chart: string,
    entry: IndexEntry,
  ): Promise<{ bytes: Buffer; isStale?: boolean } | undefined> {
    const [address] = entry.urls;
    if (!address) return undefined;
    const digest = entry.digest && `sha256:${entry.digest.replace(/^sha256:/, "").toLowerCase()}`;
    const image = imageAt(address, entry.version);
    const bytes = image
      ? await this.registry.chart(image.name, image.tag)
      : await this.#download(repository, address);
    if (!bytes || !digest || sha256(bytes) === digest) return bytes && { bytes };
    // An index of charts in a registry may list their manifests' digests.
    if (image && (await this.registry.digest(image.name, image.tag)) === digest) return { bytes };
    // Helm never compares the two, so an index may be wrong for years.
    await requireChartOf(bytes, chart, entry.version).catch(() =>
      requireDigest(bytes, digest, `The archive of ${chart} ${entry.version}`),
    );
    return { bytes, isStale: true };
  }

  async #download(repository: string, address: string): Promise<Buffer | undefined> {
    const url = URL.parse(address, `${repository}/`)?.href ?? address;
    const response = await this.#get(repository, url, AS_STORED);
    return response.status === 404 ? undefined : requireSuccess(response, url).body;
  }

  async #get(repository: string, url: string, headers = {}): Promise<HttpResponse> {
    const isOwn = URL.parse(url)?.origin === new URL(repository).origin;
    const authorization = isOwn ? basicAuthorization(this.logins, repository) : undefined;
    const response = await this.http.get(url, {
      headers: { ...headers, ...(authorization && { authorization }) },
    });
    return isOwn ? requireLogin(response, url, !!authorization) : response;
  }
}

/** Where an index's URL leads into a registry. */
function imageAt(address: string, version: string): { name: string; tag: string } | undefined {
  const [, name = "", tag = version] = /^oci:\/\/(.+?)(?::([^:/]+))?$/.exec(address) ?? [];
  return isRepository(name) ? { name, tag } : undefined;
}

function indexUrl(repository: string): string {
  return `${repository}/index.yaml`;
}

function published({ version, created = "" }: Dated): ListedRelease {
  // Go writes the year 1 for a time that was never set.
  return { tag: version, publishedAt: Date.parse(created) > 0 ? created : undefined };
}
