import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import pLimit, { type LimitFunction } from "p-limit";
import { Refusal } from "../model/finding.ts";

export interface Answer {
  status: number;
  headers: Headers;
  body: Buffer;
}

export interface Question {
  method?: "GET" | "HEAD";
  headers?: Record<string, string>;
}

export interface HttpLimits {
  perHost: number;
  timeoutMs: number;
  maxBytes: number;
  /** How long to wait before each further try. */
  retryDelaysMs: number[];
  /** Room for answers that are kept to be asked for conditionally; 0 keeps none. */
  cacheBytes: number;
}

const MIB = 1024 * 1024;
const DEFAULTS: HttpLimits = {
  perHost: 8,
  timeoutMs: 120_000,
  maxBytes: 100 * MIB,
  retryDelaysMs: [250, 1000],
  cacheBytes: 0,
};
const MAX_REDIRECTS = 5;
const MAX_RETRY_AFTER_MS = 10_000;

/** Reads from other people's servers, within limits of size, time and load per host. */
export class Http {
  readonly #limits: HttpLimits;
  readonly #hosts = new LRUCache<string, LimitFunction>({ max: 1000 });
  readonly #cache: LRUCache<string, Answer> | undefined;

  constructor(limits: Partial<HttpLimits> = {}) {
    this.#limits = { ...DEFAULTS, ...limits };
    const maxSize = this.#limits.cacheBytes;
    const sizeCalculation = ({ body }: Answer): number => body.length + 2048;
    if (maxSize > 0) this.#cache = new LRUCache({ maxSize, sizeCalculation });
  }

  /** A kept answer is given only after its server has confirmed it to this very caller. */
  async get(url: string, { method = "GET", headers = {} }: Question = {}): Promise<Answer> {
    if (!/^https?:$/.test(URL.parse(url)?.protocol ?? "")) {
      const reason = `${url.replace(/[^/]*@|\?.*/g, "")} is not a valid HTTP address; correct its host.`;
      throw new Refusal("lookup-failed", reason);
    }
    const key = `${method} ${url} ${headers.accept}`;
    const kept = this.#cache?.get(key);
    const answer = await this.#retrying(url, method, { ...headers, ...conditions(kept) });
    if (answer.status === 304 && kept) return confirmed(kept, answer);
    if (answer.status === 200 && conditions(answer)) this.#cache?.set(key, answer);
    return answer;
  }

  async #retrying(url: string, method: string, headers: Record<string, string>): Promise<Answer> {
    const { host } = new URL(url);
    const limit = this.#hosts.get(host) ?? pLimit(this.#limits.perHost);
    this.#hosts.set(host, limit);
    for (let attempt = 0; ; attempt += 1) {
      let delay = this.#limits.retryDelaysMs[attempt];
      try {
        const answer = await limit(() => this.#following(new URL(url), method, headers));
        if (delay === undefined || !isPassing(answer)) return answer;
        delay = Math.max(delay, retryAfterMs(answer));
        if (delay > MAX_RETRY_AFTER_MS) return answer;
      } catch (error) {
        if (error instanceof Refusal) throw error;
        if (error instanceof Error && error.name === "TimeoutError") {
          throw lookupFailure(url, `did not answer within ${this.#limits.timeoutMs / 1000} s`);
        }
        if (delay === undefined)
          throw lookupFailure(url, `could not be reached (${causeOf(error)})`);
      }
      await sleep(delay);
    }
  }

  async #following(first: URL, method: string, sent: Record<string, string>): Promise<Answer> {
    const signal = AbortSignal.timeout(this.#limits.timeoutMs);
    const { authorization: _secret, ...anonymous } = sent;
    let url = first;
    for (let hop = 0; hop <= MAX_REDIRECTS; hop += 1) {
      if (first.protocol === "https:" && url.protocol !== "https:") {
        throw lookupFailure(first.href, "redirects from HTTPS to plain HTTP");
      }
      const headers = {
        "user-agent": "chartwright",
        ...(url.origin === first.origin ? sent : anonymous),
      };
      const response = await fetch(url, { method, headers, signal, redirect: "manual" });
      const location = response.headers.get("location");
      if (!location || ![301, 302, 303, 307, 308].includes(response.status)) {
        const body = await this.#read(response, first.href);
        return { status: response.status, headers: response.headers, body };
      }
      await response.body?.cancel();
      url = new URL(location, url);
    }
    throw lookupFailure(first.href, "redirects without end");
  }

  async #read(response: Response, url: string): Promise<Buffer> {
    const { maxBytes } = this.#limits;
    const declared = Number(response.headers.get("content-length"));
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (Math.max(size, declared) > maxBytes) {
        throw new Refusal(
          "too-large",
          `${shown(url)} is larger than ${maxBytes / MIB} MiB, the most that is downloaded.`,
        );
      }
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }
}

/** Whether another try, soon, may be answered differently. */
function isPassing({ status, headers }: Answer): boolean {
  return status >= 500 || (status === 429 && headers.get("x-ratelimit-remaining") !== "0");
}

function retryAfterMs({ headers }: Answer): number {
  const value = headers.get("retry-after") ?? "";
  return (/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || 0;
}

// fetch's own message, as against its cause's, may quote a header and so a token.
function causeOf(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined;
  const first: unknown = cause instanceof AggregateError ? cause.errors[0] : cause;
  return first instanceof Error ? first.message : "its address or token is malformed";
}

/** A page that has not changed may still have gained a next one. */
function confirmed(kept: Answer, confirmation: Answer): Answer {
  const link = confirmation.headers.get("link");
  if (!link) return kept;
  const headers = new Headers(kept.headers);
  headers.set("link", link);
  return { ...kept, headers };
}

function conditions(answer: Answer | undefined): Record<string, string> | undefined {
  const [etag, modified] = ["etag", "last-modified"].map((name) => answer?.headers.get(name));
  if (etag) return { "if-none-match": etag };
  return modified ? { "if-modified-since": modified } : undefined;
}

function shown(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

export function lookupFailure(
  url: string,
  what: string,
  advice = "check the address, or try again later",
): Refusal {
  return new Refusal("lookup-failed", `${shown(url)} ${what}; ${advice}.`);
}

/** The origin of `host[:port]`: HTTPS everywhere but on loopback. */
export function originOf(host: string): string {
  return `${isLoopback(host.replace(/:\d+$/, "")) ? "http" : "https"}://${host}`;
}

export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/.test(hostname);
}
