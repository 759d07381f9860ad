import { cacheEpoch, lastListed, recordListed } from "../bot/repo/cache-epochs.ts";
import { factKey, fingerprint } from "../bot/repo/facts.ts";
import { memo, once } from "../model/memo.ts";
import { type Origin, originId } from "../model/origin.ts";
import type { ListedRelease } from "../model/release.ts";
import { loginsFor } from "../net/credentials.ts";
import type { FactStore } from "../queue/fact-store.ts";
import type { ReleaseMetadata } from "../upstreams/metadata.ts";
import type { Source, UpstreamClient } from "../upstreams/source.ts";
import type { CacheName, CacheStore } from "./cache-store.ts";
import type { Follower } from "./job-host.ts";
import type { JobSettings } from "./settings.ts";
import { SharedCache } from "./shared-cache.ts";

/** One job's claim on the shared answers. */
export interface CacheReader {
  /** Equal for two jobs only if each may read there all that the other may. */
  loginAt(origin: Origin): Promise<string>;
  /** Takes no answer from another job. */
  isFresh: boolean;
}

/** What upstreams have lately answered, so that a release is fetched once for all its followers. */
export class UpstreamCache {
  constructor(
    private readonly factStore: FactStore,
    private readonly store: CacheStore,
  ) {}

  /** `own` is asked for whatever no job with the same login has just been told. */
  over(own: UpstreamClient, reader: CacheReader): UpstreamClient {
    const sources = new Map<string, Source>();
    return {
      sites: own.sites,
      source: (name, origin): Source => {
        const key = originId(origin);
        const source = sources.get(key) ?? this.#source(own.source(name, origin), origin, reader);
        sources.set(key, source);
        return source;
      },
      confirmImage: async (query): Promise<string | undefined> => {
        const { repository, tag } = query;
        const key = await this.#keys({ kind: "oci", repository }, reader)(tag);
        const load = (): Promise<string | undefined> => own.confirmImage(query);
        return this.#cache<string | undefined>("answers", "image").load(
          key,
          load,
          () => !reader.isFresh,
        );
      },
    };
  }

  /** A new epoch changes every key of its upstream, in all replicas at once. */
  #keys(origin: Origin, reader: CacheReader): (...question: string[]) => Promise<string> {
    const status = once(() =>
      Promise.all([reader.loginAt(origin), cacheEpoch(this.factStore, factKey(origin))]),
    );
    return async (...question) => JSON.stringify([origin, await status(), question]);
  }

  #source(own: Source, origin: Origin, reader: CacheReader): Source {
    const keyOf = this.#keys(origin, reader);
    const ask = async <Loaded>(
      cache: CacheName,
      question: string[],
      load: () => Promise<Loaded>,
    ): Promise<Loaded> =>
      this.#cache<Loaded>(cache).load(await keyOf(...question), load, () => !reader.isFresh);
    const paths = memo((tag) => ask("answers", ["paths", tag], () => own.paths(tag)));
    return {
      list: once(async () => this.#list(own, factKey(origin), await keyOf(), reader)),
      find: (tag) => ask("answers", ["release", tag], () => own.find(tag)),
      assetNames: (tag) => ask("answers", ["assets", tag], () => own.assetNames(tag)),
      asset: async (tag, name): Promise<Buffer | undefined> => {
        const id = await ask("answers", ["asset id", tag, name], async () =>
          own.assetId?.(tag, name),
        );
        if (!id) return own.asset(tag, name);
        const key = JSON.stringify([origin, await reader.loginAt(origin), id]);
        return this.#cache<Buffer | undefined>("assets").load(key, () => own.asset(tag, name));
      },
      file: (tag, path) => ask("files", ["file", tag, path], () => own.file(tag, path)),
      commits: () => ask("answers", ["commits"], () => own.commits()),
      chart: (tag) => ask("files", ["chart", tag], () => own.chart(tag)),
      provenance: (tag) => ask("files", ["provenance", tag], async () => own.provenance?.(tag)),
      hasStaleDigest: (tag) =>
        ask("answers", ["stale", tag], async () => !!(await own.hasStaleDigest?.(tag))),
      isDeprecated: (tag) => ask("answers", ["deprecated", tag], () => own.isDeprecated(tag)),
      // It outlasts a release, which would otherwise cost a request more.
      isArchived: async () =>
        this.#cache<boolean>("daily").load(
          JSON.stringify([origin, await reader.loginAt(origin)]),
          () => own.isArchived(),
        ),
      // A version's hardly ever changes, and Docker Hub counts each look against its pull limit.
      metadata: async (tag) =>
        this.#cache<ReleaseMetadata | undefined>("daily").load(
          JSON.stringify([origin, await reader.loginAt(origin), tag]),
          async () => own.metadata?.(tag),
        ),
      paths: async (tag) => [...(await paths(tag))],
      files: async (tag, wanted) =>
        ask("files", ["files", tag, ...wanted], () => own.files(tag, wanted)),
    };
  }

  /** A list older than another replica's would close the pull request that the other has opened. */
  async #list(
    own: Source,
    upstream: string,
    key: string,
    reader: CacheReader,
  ): Promise<ListedRelease[]> {
    const load = async (): Promise<ListedRelease[]> => {
      const releases = await own.list();
      await recordListed(this.factStore, upstream, fingerprint(releases));
      return releases;
    };
    const isLatest = async (kept: ListedRelease[]): Promise<boolean> =>
      !reader.isFresh && fingerprint(kept) === (await lastListed(this.factStore, upstream));
    return this.#cache<ListedRelease[]>("answers").load(key, load, isLatest);
  }

  #cache<Value>(name: CacheName, prefix?: string): SharedCache<Value> {
    return new SharedCache(this.store, name, prefix);
  }
}

/** Equal for two repositories that have the same of the operator's logins. */
export function loginsKey(
  { CHARTWRIGHT_CREDENTIALS: all }: JobSettings,
  { fullName }: Follower,
): string {
  return `logins ${loginsFor(all, fullName).map((login) => all.indexOf(login))}`;
}
