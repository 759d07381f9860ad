import { LRUCache } from "lru-cache";
import { cacheEpoch, lastListed, recordListed } from "../bot/repo/cache-epochs.ts";
import { factKey, fingerprint } from "../bot/repo/facts.ts";
import { memo, once } from "../model/memo.ts";
import { type Origin, originId } from "../model/origin.ts";
import type { ListedRelease } from "../model/release.ts";
import type { TreeFile } from "../model/tree.ts";
import type { FactStore } from "../queue/fact-store.ts";
import type { ReleaseMetadata } from "../upstreams/metadata.ts";
import type { Source, UpstreamClient } from "../upstreams/source.ts";

const LIFE_MS = 60_000;
/** An asset is found only by its id, which is asked for anew. A paced fan-out takes hours. */
const ASSET_LIFE_MS = 24 * 3_600_000;
const ARCHIVED_LIFE_MS = 24 * 3_600_000;
const METADATA_LIFE_MS = 24 * 3_600_000;
const MIB = 1024 * 1024;

/** One job's claim on the shared answers. */
export interface CacheReader {
  /** Equal for two jobs only if each may read there all that the other may. */
  loginAt(origin: Origin): Promise<string>;
  /** Takes no answer from another job. */
  isFresh: boolean;
}

/** Answers of one type. An absence or a failure is never passed on: it may be the asker's alone. */
export class LoadingCache<Value extends {}> {
  readonly #kept: LRUCache<string, Value>;
  readonly #coming = new Map<string, Promise<unknown>>();

  constructor(maxSize: number, sizeOf: (value: Value) => number, lifeMs = LIFE_MS) {
    const sizeCalculation = (value: Value, key: string): number => sizeOf(value) + key.length + 256;
    this.#kept = new LRUCache({ maxSize, sizeCalculation, ttl: lifeMs, ttlAutopurge: true });
  }

  async get<Loaded extends Value | undefined>(
    key: string,
    load: () => Promise<Loaded>,
    fits: (kept: Value) => boolean | Promise<boolean> = () => true,
  ): Promise<Value | Loaded> {
    if (this.#coming.has(key)) await this.#coming.get(key);
    const kept = this.#kept.get(key);
    if (kept !== undefined && (await fits(kept))) return kept;
    const loading = load().then((value) => {
      this.#kept.set(key, value);
      return value;
    });
    const forget = (): boolean => this.#coming.delete(key);
    this.#coming.set(key, loading.then(forget, forget));
    return loading;
  }
}

/** What upstreams have lately answered, so that a release is fetched once for all its followers. */
export class UpstreamCache {
  readonly #lists = new LoadingCache<ListedRelease[]>(8 * MIB, jsonSize);
  readonly #releases = new LoadingCache<ListedRelease>(MIB, jsonSize);
  readonly #names = new LoadingCache<string[]>(4 * MIB, jsonSize);
  readonly #flags = new LoadingCache<boolean>(MIB, jsonSize);
  readonly #archived = new LoadingCache<boolean>(MIB, jsonSize, ARCHIVED_LIFE_MS);
  readonly #metadata = new LoadingCache<ReleaseMetadata>(4 * MIB, jsonSize, METADATA_LIFE_MS);
  readonly #ids = new LoadingCache<string>(MIB, jsonSize);
  readonly #assets = new LoadingCache<Buffer>(32 * MIB, ({ length }) => length, ASSET_LIFE_MS);
  readonly #commits = new LoadingCache<ReadonlyMap<string, string>>(2 * MIB, (ids) =>
    jsonSize([...ids]),
  );
  readonly #bytes = new LoadingCache<Buffer>(16 * MIB, ({ length }) => length);
  readonly #trees = new LoadingCache<Map<string, TreeFile>>(16 * MIB, (files) =>
    [...files].reduce((sum, [path, { bytes }]) => sum + path.length + bytes.length, 0),
  );

  constructor(private readonly factStore: FactStore) {}

  /** `own` is asked for whatever no job with the same login has just been told. */
  over(own: UpstreamClient, reader: CacheReader): UpstreamClient {
    const sources = new Map<string, Source>();
    return {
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
        return this.#ids.get(key, load, () => !reader.isFresh);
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
    const ask = async <Value extends {}, Loaded extends Value | undefined>(
      cache: LoadingCache<Value>,
      question: string[],
      load: () => Promise<Loaded>,
    ): Promise<Value | Loaded> => cache.get(await keyOf(...question), load, () => !reader.isFresh);
    const paths = memo((tag) => ask(this.#names, ["paths", tag], () => own.paths(tag)));
    return {
      list: once(async () => this.#list(own, factKey(origin), await keyOf(), reader)),
      find: (tag) => ask(this.#releases, [tag], () => own.find(tag)),
      assetNames: (tag) => ask(this.#names, ["assets", tag], () => own.assetNames(tag)),
      asset: async (tag, name): Promise<Buffer | undefined> => {
        const id = await ask(this.#ids, [tag, name], async () => own.assetId?.(tag, name));
        if (!id) return own.asset(tag, name);
        const key = JSON.stringify([origin, await reader.loginAt(origin), id]);
        return this.#assets.get(key, () => own.asset(tag, name));
      },
      file: (tag, path) => ask(this.#bytes, ["file", tag, path], () => own.file(tag, path)),
      commits: () => ask(this.#commits, [], () => own.commits()),
      chart: (tag) => ask(this.#bytes, ["chart", tag], () => own.chart(tag)),
      hasStaleDigest: (tag) =>
        ask(this.#flags, ["stale", tag], async () => !!(await own.hasStaleDigest?.(tag))),
      isDeprecated: (tag) => ask(this.#flags, ["deprecated", tag], () => own.isDeprecated(tag)),
      // It outlasts a release, which would otherwise cost a request more.
      isArchived: async () =>
        this.#archived.get(JSON.stringify([origin, await reader.loginAt(origin)]), () =>
          own.isArchived(),
        ),
      // A version's hardly ever changes, and Docker Hub counts each look against its pull limit.
      metadata: async (tag) =>
        this.#metadata.get(JSON.stringify([origin, await reader.loginAt(origin), tag]), async () =>
          own.metadata?.(tag),
        ),
      paths: async (tag) => [...(await paths(tag))],
      files: async (tag, wanted) =>
        new Map(await ask(this.#trees, [tag, ...wanted], () => own.files(tag, wanted))),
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
    return [...(await this.#lists.get(key, load, isLatest))];
  }
}

function jsonSize(value: unknown): number {
  return JSON.stringify(value).length;
}
