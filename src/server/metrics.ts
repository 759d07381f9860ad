import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { LimitExceeded, RetryLater } from "../model/retry-later.ts";
import { type Handler, MAX_ATTEMPTS } from "../queue/queue.ts";

/** Its observers cannot be stopped, so a process has one, however many Apps it starts. */
const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess });

/** What Prometheus reads. No label names a repository: there may be thousands, and private ones. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #deliveries = new Histogram({
    name: "chartwright_delivery_seconds",
    help: "Time to answer a webhook delivery, by the answer's status.",
    labelNames: ["status"],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [this.#registry],
  });
  readonly #jobs = new Counter({
    name: "chartwright_jobs_total",
    help: "Attempts at jobs, by kind and outcome.",
    labelNames: ["kind", "outcome"],
    registers: [this.#registry],
  });
  readonly #durations = new Histogram({
    name: "chartwright_job_seconds",
    help: "Time that an attempt at a job took, by kind.",
    labelNames: ["kind"],
    buckets: [0.1, 0.5, 2.5, 10, 60, 300],
    registers: [this.#registry],
  });
  readonly #backlog = new Gauge({
    name: "chartwright_queue_backlog",
    help: "Jobs that are running, due or to be tried again; NaN while the queue does not answer.",
    registers: [this.#registry],
  });
  readonly contentType = this.#registry.contentType;

  /** Starts the clock on a delivery; the result stops it. */
  delivery(): (status: number) => void {
    const stop = this.#deliveries.startTimer();
    return (status) => void stop({ status });
  }

  counting(handler: Handler): Handler {
    return async (job, attempt) => {
      const [kind = ""] = job.split("/");
      const stop = this.#durations.startTimer({ kind });
      try {
        await handler(job, attempt);
        this.#jobs.inc({ kind, outcome: "done" });
      } catch (error) {
        const isLast = attempt >= MAX_ATTEMPTS || error instanceof LimitExceeded;
        const failure = isLast ? "abandoned" : "failed";
        this.#jobs.inc({ kind, outcome: error instanceof RetryLater ? "postponed" : failure });
        throw error;
      } finally {
        stop();
      }
    };
  }

  text(backlog: number): Promise<string> {
    this.#backlog.set(backlog);
    return Registry.merge([this.#registry, ofProcess]).metrics();
  }
}
