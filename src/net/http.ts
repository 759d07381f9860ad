import type { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import pLimit, { type LimitFunction } from "p-limit";
import { messageOf, Refusal } from "../model/finding.ts";
import type { AddressGuard } from "./address-guard.ts";
import { lookupFailure, shown } from "./failure.ts";
import { proxyAgentFor } from "./proxy.ts";
import { HttpResponse, type ResponseData, send } from "./send.ts";
import { type Remembered, SilentHosts } from "./silent-hosts.ts";

export type { HttpResponse };

export interface HttpRequest {
  /** A write is tried again like a read. Where that could do harm, give no `retryDelaysMs`. */
  method?: string;
  body?: Buffer;
  headers?: Record<string, string>;
  /** Statuses that are not tried again, since the caller has a better remedy. */
  final?: readonly number[];
}

export interface HttpLimits {
  perHost: number;
  timeoutMs: number;
  maxBytes: number;
  /** How long to wait before each further try. */
  retryDelaysMs: number[];
}

/** What a server's clients remember together. */
export interface HttpMemory {
  /** Answers that can be asked for conditionally. */
  responses?: Remembered<ResponseData>;
  silences?: Remembered<number>;
}

const MIB = 1024 * 1024;
const DEFAULTS: HttpLimits = {
  perHost: 8,
  timeoutMs: 120_000,
  maxBytes: 100 * MIB,
  retryDelaysMs: [250, 1000],
};
const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 5;
const MAX_RETRY_AFTER_MS = 10_000;

/** Reads from other people's servers, within limits of size, time and load per host. */
export class Http {
  readonly #limits: HttpLimits;
  readonly #hosts = new LRUCache<string, LimitFunction>({ max: 1000 });
  readonly #silent: SilentHosts;
  #guard: AddressGuard | undefined;

  constructor(
    limits: Partial<HttpLimits> = {},
    private readonly memory: HttpMemory = {},
  ) {
    this.#limits = { ...DEFAULTS, ...limits, timeoutMs: limits.timeoutMs ?? DEFAULTS.timeoutMs };
    this.#silent = new SilentHosts(this.#limits.timeoutMs, memory.silences);
  }

  /** A client with this one's limits and memory, every request and redirect of which is guarded. */
  behind(guard: AddressGuard): Http {
    const guarded = new Http(this.#limits, this.memory);
    guarded.#guard = guard;
    return guarded;
  }

  /** A client like this one whose requests, if they hang, hold up and give up only its own. */
  apart(): Http {
    const own = new Http(this.#limits, { responses: this.memory.responses });
    own.#guard = this.#guard;
    return own;
  }

  /** A kept answer is given only after its server has confirmed it to this very caller. */
  async get(
    url: string,
    { method = "GET", headers = {}, body, final }: HttpRequest = {},
  ): Promise<HttpResponse> {
    const address = URL.parse(url);
    if (!address || !/^https?:$/.test(address.protocol)) {
      const reason = `${url.replace(/[^/]*@|\?.*/g, "")} is not a valid HTTP address; correct its host.`;
      throw new Refusal("lookup-failed", reason);
    }
    const key = `${method} ${url} ${headers.accept} ${callerOf(headers)}`;
    const { responses } = this.memory;
    const data = await responses?.get(key);
    const kept = data && new HttpResponse(data.status, data.fields, data.body, data.elsewhere);
    const response = await this.#retrying(address, {
      method,
      body,
      final,
      headers: { ...headers, ...conditions(kept) },
    });
    if (response.status === 304 && kept) return confirmed(kept, response);
    if (response.status === 200 && conditions(response)) await responses?.set(key, response);
    return response;
  }

  async #retrying(url: URL, request: HttpRequest): Promise<HttpResponse> {
    const { host } = url;
    const limit = this.#hosts.get(host) ?? pLimit(this.#limits.perHost);
    this.#hosts.set(host, limit);
    for (let attempt = 0; ; attempt += 1) {
      let delay = this.#limits.retryDelaysMs[attempt];
      try {
        const response = await limit(() => this.#inTime(url, request));
        if (delay === undefined || !isPassing(response) || request.final?.includes(response.status))
          return response;
        delay = Math.max(delay, retryAfterMs(response));
        if (delay > MAX_RETRY_AFTER_MS) return response;
      } catch (error) {
        if (error instanceof Refusal) throw error;
        if (delay === undefined)
          throw lookupFailure(url.href, `could not be reached (${causeOf(error)})`);
      }
      await sleep(delay);
    }
  }

  async #inTime(url: URL, request: HttpRequest): Promise<HttpResponse> {
    const { timeoutMs } = this.#limits;
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(), timeoutMs);
    try {
      return await this.#following(url, controller, request);
    } catch (error) {
      if (!controller.signal.aborted) throw error;
      throw lookupFailure(url.href, `did not answer within ${timeoutMs / 1000} s`);
    } finally {
      clearTimeout(timer);
    }
  }

  async #following(
    first: URL,
    controller: AbortController,
    { method = "GET", headers: sent = {}, body }: HttpRequest,
  ): Promise<HttpResponse> {
    const { maxBytes } = this.#limits;
    const { signal } = controller;
    const { authorization: _secret, ...anonymous } = sent;
    let url = first;
    for (let hop = 0; hop <= MAX_REDIRECTS; hop += 1) {
      if (first.protocol === "https:" && url.protocol !== "https:") {
        throw lookupFailure(first.href, "redirects from HTTPS to plain HTTP");
      }
      const headers = url.origin === first.origin ? sent : anonymous;
      const agent = await this.#agentFor(url, signal);
      const response = await this.#silent.watch(url.host, controller, (onAnswer) =>
        send(url, { method, headers, body, signal, maxBytes, agent, onAnswer }),
      );
      if (!response) {
        const reason = `is larger than ${maxBytes / MIB} MiB, the most that is downloaded.`;
        throw new Refusal("too-large", `${shown(first.href)} ${reason}`);
      }
      const location = REDIRECTS.includes(response.status) && response.header("location");
      if (!location) return url.origin === first.origin ? response : response.from(url.href);
      url = new URL(location, url);
    }
    throw lookupFailure(first.href, "redirects without end");
  }

  async #agentFor(url: URL, signal: AbortSignal): Promise<Agent | undefined> {
    const direct = this.#guard?.agentFor(url);
    // As in Helm, since a proxy's loopback is not ours.
    const proxy = isLoopback(url.hostname) ? undefined : await proxyAgentFor(url, signal);
    if (proxy) await this.#guard?.requirePublic(url);
    return proxy ?? direct;
  }
}

/**
 * A plain web server may date two logins' files alike, so each login has its own answers, and
 * GitHub's ETags hold for one token. A registry's tokens last minutes, and it checks each before it
 * confirms anything, so they share their answers.
 */
function callerOf({ authorization = "", accept = "" }: Record<string, string>): string {
  return authorization.startsWith("Bearer ") && !accept.includes("vnd.github")
    ? "Bearer"
    : authorization;
}

/** Whether another try, soon, may be answered differently. */
function isPassing(response: HttpResponse): boolean {
  const { status } = response;
  if (status !== 429) return status >= 500;
  // GitHub, which counts what remains, wants a minute's rest unless it names a time.
  const remaining = response.header("x-ratelimit-remaining");
  return !remaining || (remaining !== "0" && !!response.header("retry-after"));
}

function retryAfterMs(response: HttpResponse): number {
  const value = response.header("retry-after") ?? "";
  return (/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || 0;
}

/** A host with several addresses fails with one error for each, and no message of its own. */
function causeOf(error: unknown): string {
  return messageOf(error instanceof AggregateError ? error.errors[0] : error);
}

/** A page that has not changed may still have gained a next one. */
function confirmed(kept: HttpResponse, confirmation: HttpResponse): HttpResponse {
  const link = confirmation.header("link");
  return link ? kept.withHeader("link", link) : kept;
}

function conditions(response: HttpResponse | undefined): Record<string, string> | undefined {
  const [etag, modified] = ["etag", "last-modified"].map((name) => response?.header(name));
  if (etag) return { "if-none-match": etag };
  return modified ? { "if-modified-since": modified } : undefined;
}

/** The origin of `host[:port]`: HTTPS everywhere but on loopback. */
export function originOf(host: string): string {
  return `${isLoopback(host.replace(/:\d+$/, "")) ? "http" : "https"}://${host}`;
}

export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/.test(hostname);
}
