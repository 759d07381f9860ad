import { LRUCache } from "lru-cache";

/** How long a host that was silent has to begin its next answer. */
const SECOND_CHANCE_MS = 10_000;

export interface Remembered<Value> {
  get(key: string): Promise<Value | undefined>;
  set(key: string, value: Value | undefined): Promise<void>;
}

interface Host {
  /** How many answers it has begun. */
  answers: number;
  waiting: Set<AbortController>;
  /** When it may be asked again, if it has been given up. */
  restsUntil?: number;
}

/**
 * Gives a host up, for all that wait on it, once it has answered nothing through one time-out.
 * After as long again, one request finds out whether it is back.
 */
export class SilentHosts {
  readonly #hosts = new LRUCache<string, Host>({ max: 1000 });

  /** `shared` has `restsUntil` for all of a server's processes. */
  constructor(
    private readonly timeoutMs: number,
    private readonly shared?: Remembered<number>,
  ) {}

  /** Runs `ask`, which calls `onAnswer` as an answer begins. `request` is aborted if the host is given up. */
  async watch<Value>(
    name: string,
    request: AbortController,
    ask: (onAnswer: () => void) => Promise<Value>,
  ): Promise<Value> {
    const host = this.#hosts.get(name) ?? { answers: 0, waiting: new Set() };
    this.#hosts.set(name, host);
    const known = this.shared && (await this.shared.get(name));
    if (this.shared && host.restsUntil !== Infinity) host.restsUntil = known;
    const { answers, waiting, restsUntil } = host;
    const began = Date.now();
    const wasSilent = restsUntil !== undefined;
    if (wasSilent && began < restsUntil) request.abort();
    request.signal.throwIfAborted();
    if (wasSilent) host.restsUntil = Infinity;
    const timer = wasSilent ? setTimeout(() => request.abort(), SECOND_CHANCE_MS) : undefined;
    waiting.add(request);
    try {
      return await ask(() => {
        clearTimeout(timer);
        host.answers += 1;
        host.restsUntil = undefined;
      });
    } finally {
      clearTimeout(timer);
      // One slow path is not the host's silence, nor is time that an earlier redirect has used up.
      const hadTime = wasSilent || Date.now() - began > this.timeoutMs / 2;
      const isWaiting = waiting.delete(request);
      const isSilent = isWaiting && request.signal.aborted && hadTime && host.answers === answers;
      if (isSilent) this.#giveUp(host);
      else if (wasSilent) host.restsUntil = undefined;
      if (isSilent || wasSilent) await this.shared?.set(name, host.restsUntil);
    }
  }

  #giveUp(host: Host): void {
    host.restsUntil = Date.now() + this.timeoutMs;
    for (const request of host.waiting) request.abort();
    host.waiting.clear();
  }
}
