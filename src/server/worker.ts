import { LRUCache } from "lru-cache";
import type { Logger } from "probot";
import { messageOf } from "../model/finding.ts";
import { type Clones, cloneName } from "./clones.ts";
import type { DeliveryTrace } from "./delivery-trace.ts";
import type { JobHost, JobRunner } from "./job-host.ts";
import { parseJob } from "./jobs.ts";

/** The parts of a `JobHost` that are the same for every job. */
interface WorkerServices
  extends Pick<
    JobHost,
    "queue" | "factStore" | "reviews" | "discoveries" | "tokens" | "upstreams"
  > {
  clones: Clones;
  trace: DeliveryTrace;
  log: Logger;
}

/** Takes the queue's jobs to a runner, and is their host. */
export class Worker {
  readonly #waits = new LRUCache<string, { subject: string; count: number }>({ max: 5000 });

  constructor(
    private readonly run: JobRunner,
    private readonly services: WorkerServices,
  ) {}

  async handle(name: string, attempt: number): Promise<void> {
    const { trace, clones } = this.services;
    const delivery = trace.deliveryOf(name);
    const log = this.services.log.child({ job: name, delivery });
    try {
      const job = parseJob(name);
      const run = (): Promise<void> => this.run(job, attempt, this.#hostFor(name, log));
      await ("id" in job ? clones.using(cloneName(job), run) : run());
      trace.end(name, delivery);
    } catch (error) {
      // Only the message: a failed request carries its headers.
      log.warn({ attempt, cause: messageOf(error) }, "The job failed");
      throw error;
    }
  }

  #hostFor(name: string, log: Logger): JobHost {
    const { queue, factStore, reviews, discoveries, tokens, upstreams, trace } = this.services;
    return {
      queue,
      factStore,
      reviews,
      discoveries,
      tokens,
      upstreams,
      passOn: (jobs) => queue.add(trace.passOn(name, jobs)),
      countWait: async (subject) => this.#countWait(name, subject),
      log: async (level, fields, message) => log[level](fields, message),
      setRepository: async (repository) => log.setBindings({ repository }),
    };
  }

  #countWait(name: string, subject: string): number {
    const before = this.#waits.get(name);
    const count = before?.subject === subject ? before.count + 1 : 0;
    if (subject) this.#waits.set(name, { subject, count });
    else this.#waits.delete(name);
    return count;
  }
}
