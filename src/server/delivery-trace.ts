import { AsyncLocalStorage } from "node:async_hooks";
import { LRUCache } from "lru-cache";
import type { Queue } from "../queue/queue.ts";

export type Intake = Pick<Queue, "add" | "addMessage">;

/**
 * Which delivery last asked for each job, for the logs. A job is only a name, so this is known only
 * to the process that took the delivery; that process also logs the jobs that a delivery added.
 */
export class DeliveryTrace {
  readonly #receiving = new AsyncLocalStorage<{ delivery: string; jobs: string[] }>();
  readonly #causes = new LRUCache<string, string>({ max: 10_000 });

  /** Gives the jobs that `receive` added through `intake`. */
  async follow(delivery: string, receive: () => Promise<void>): Promise<string[]> {
    const jobs: string[] = [];
    await this.#receiving.run({ delivery, jobs }, receive);
    return jobs;
  }

  intake(queue: Queue): Intake {
    const mark = (jobs: readonly string[]): void => {
      const current = this.#receiving.getStore();
      current?.jobs.push(...jobs);
      for (const job of jobs) this.#causes.set(job, current?.delivery);
    };
    return {
      add(jobs, delayMs): Promise<void> {
        mark(jobs);
        return queue.add(jobs, delayMs);
      },
      addMessage(job, message): Promise<void> {
        mark([job]);
        return queue.addMessage(job, message);
      },
    };
  }

  deliveryOf(job: string): string | undefined {
    return this.#causes.get(job);
  }

  /** The jobs that a job adds have its cause. */
  passOn(job: string, jobs: string[]): string[] {
    const delivery = this.deliveryOf(job);
    if (delivery) for (const next of jobs) this.#causes.set(next, delivery);
    return jobs;
  }

  /** A later delivery's claim on the job stays. */
  end(job: string, delivery: string | undefined): void {
    if (this.deliveryOf(job) === delivery) this.#causes.delete(job);
  }
}
