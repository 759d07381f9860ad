import { createHmac, randomUUID } from "node:crypto";
import type { App } from "./app.ts";
import { timestamp } from "./records.ts";

export interface Delivery {
  id: bigint;
  guid: string;
  event: string;
  action: string | null;
  payload: Record<string, unknown>;
  installationId: number;
  repositoryId: number | null;
  redelivery: boolean;
  deliveredAt: string;
  /** The receiver's HTTP status; 0 when there was no answer, undefined while held or in flight. */
  status: number | undefined;
}

type Message = Pick<Delivery, "event" | "payload" | "installationId" | "repositoryId">;

export class Webhooks {
  url: string | undefined;
  readonly deliveries: Delivery[] = [];
  readonly #inFlight = new Map<Delivery, { answered: Promise<void>; abort: AbortController }>();
  #held: Delivery[] | undefined;
  // Odd, so that a client which rounds ids to doubles asks for a delivery that does not exist.
  #lastId = 2n ** 61n + 1n;

  constructor(private readonly app: App) {}

  send(message: Message): void {
    const { action } = message.payload;
    const delivery = this.#record({
      ...message,
      guid: randomUUID(),
      action: typeof action === "string" ? action : null,
      redelivery: false,
    });
    if (this.#held) this.#held.push(delivery);
    else void this.#dispatch(delivery);
  }

  async redeliver(original: Delivery): Promise<Delivery> {
    const delivery = this.#record({ ...original, redelivery: true });
    await this.#dispatch(delivery);
    return delivery;
  }

  hold(): void {
    this.#held ??= [];
  }

  async release(reorder = (held: Delivery[]) => held): Promise<void> {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const delivery of reorder([...held])) await this.#dispatch(delivery);
    for (const delivery of held) delivery.status ??= 0;
  }

  async idle(): Promise<void> {
    while (this.#inFlight.size > 0) {
      await Promise.all([...this.#inFlight.values()].map(({ answered }) => answered));
    }
  }

  /** Ignores earlier deliveries, whose handlers may be waiting for the interceptor that acts. */
  async awaiting<T>(act: () => T | Promise<T>): Promise<T> {
    const start = this.deliveries.length;
    const result = await act();
    await Promise.all(
      this.deliveries.slice(start).map((sent) => this.#inFlight.get(sent)?.answered),
    );
    return result;
  }

  async stop(): Promise<void> {
    this.url = undefined;
    for (const { abort } of this.#inFlight.values()) abort.abort();
    await this.idle();
  }

  #record(fields: Omit<Delivery, "id" | "deliveredAt" | "status">): Delivery {
    this.#lastId += 2n;
    const delivery = { ...fields, id: this.#lastId, deliveredAt: timestamp(), status: undefined };
    this.deliveries.push(delivery);
    return delivery;
  }

  #dispatch(delivery: Delivery): Promise<void> {
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), 10_000);
    const answered = this.#post(delivery, abort.signal)
      .catch(() => 0)
      .then((status) => {
        clearTimeout(timer);
        delivery.status = status;
        this.#inFlight.delete(delivery);
      });
    this.#inFlight.set(delivery, { answered, abort });
    return answered;
  }

  async #post(delivery: Delivery, signal: AbortSignal): Promise<number> {
    if (!this.url) return 0;
    const body = JSON.stringify(delivery.payload);
    const signature = createHmac("sha256", this.app.webhookSecret).update(body).digest("hex");
    const headers = {
      "content-type": "application/json",
      "user-agent": "GitHub-Hookshot/stand-in",
      "x-github-event": delivery.event,
      "x-github-delivery": delivery.guid,
      "x-hub-signature-256": `sha256=${signature}`,
    };
    const response = await fetch(this.url, {
      method: "POST",
      headers,
      body,
      signal,
      redirect: "manual",
    });
    await response.arrayBuffer();
    return response.status;
  }
}
