import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { Store } from "./database.ts";
import type { Fact, FactStore } from "./fact-store.ts";
import { attempt, type Handler, type JobMessage, type Queue, ROUND } from "./queue.ts";
import { Slots } from "./slots.ts";

const REST_MS = 2000;

const jobRow = z.object({ name: z.string(), due: z.number(), failures: z.number() });
const messageRow = z.object({ id: z.string(), data: z.string() });
const factRow = z.object({ job: z.string(), topic: z.string(), data: z.string() });
const countRow = z.object({ count: z.number() });

/** The earliest job whose path, as `Slots` defines it, starts with none of those given. */
const NEXT = `
  SELECT * FROM jobs WHERE NOT EXISTS (
    SELECT 1 FROM json_each(?)
    WHERE substr(jobs.name || '/', instr(jobs.name, '/') + 1, length(value)) = value
  ) ORDER BY due, rowid LIMIT 1
`;

/** The queue of a single server, in one file. A job's row goes only when the job has ended. */
export class EmbeddedQueue implements Queue, FactStore {
  readonly #store: Store;
  readonly #slots = new Slots();
  #wake: (() => void) | undefined;
  #loop: Promise<void> | undefined;
  #closing = false;
  #batch: { entries: [job: string, due: number][]; written: Promise<void> } | undefined;

  constructor(
    path: string,
    private readonly firstRetryMs: number,
    private readonly onError: (error: unknown) => void = () => {},
  ) {
    this.#store = new Store(path);
  }

  /** What is added in one turn of the event loop shares one write to the disk. */
  async add(jobs: readonly string[], delayMs = 0): Promise<void> {
    if (jobs.length === 0) return;
    this.#batch ??= { entries: [], written: nextTurn().then(() => this.#writeBatch()) };
    const due = Date.now() + delayMs;
    for (const job of jobs) this.#batch.entries.push([job, due]);
    await this.#batch.written;
  }

  async addMessage(job: string, { id, data }: JobMessage): Promise<void> {
    this.#store.atomically(() => {
      this.#store.run(
        "INSERT OR IGNORE INTO notes VALUES (?, ?, ?)",
        id,
        job,
        JSON.stringify(data),
      );
      this.#add(job, Date.now());
    });
  }

  async messages(job: string): Promise<JobMessage[]> {
    const rows = this.#store.all(
      messageRow,
      "SELECT id, data FROM notes WHERE job = ? ORDER BY rowid",
      job,
    );
    return rows.map(({ id, data }) => ({ id, data: JSON.parse(data) }));
  }

  async ack(messageId: string): Promise<void> {
    this.#store.run("DELETE FROM notes WHERE id = ?", messageId);
  }

  async backlog(): Promise<number> {
    return (
      this.#store.all(
        countRow,
        `SELECT count(*) AS count FROM jobs WHERE due <= ? OR failures % ${ROUND} > 0`,
        Date.now(),
      )[0]?.count ?? 0
    );
  }

  work(handler: Handler): void {
    this.#loop ??= this.#work(handler);
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.#wake?.();
    await this.#loop;
    await Promise.allSettled([this.#batch?.written]);
    this.#store.close();
  }

  async factsOf(job: string): Promise<Fact[]> {
    const rows = this.#store.all(factRow, "SELECT * FROM facts WHERE job = ? ORDER BY rowid", job);
    return rows.map(({ topic, data }) => ({ topic, data }));
  }

  async replace(job: string, facts: readonly Fact[]): Promise<void> {
    this.#store.atomically(() => {
      this.#store.run("DELETE FROM facts WHERE job = ?", job);
      for (const { topic, data } of facts)
        this.#store.run("INSERT INTO facts VALUES (?, ?, ?)", job, topic, data);
    });
  }

  async byTopic(topic: string): Promise<{ job: string; data: string }[]> {
    return this.#store.all(factRow, "SELECT * FROM facts WHERE topic = ?", topic);
  }

  #writeBatch(): void {
    const entries = this.#batch?.entries ?? [];
    this.#batch = undefined;
    this.#store.atomically(() => {
      for (const [job, due] of entries) this.#add(job, due);
    });
  }

  #add(job: string, due: number): void {
    if (this.#slots.has(job)) {
      this.#store.run(
        "UPDATE jobs SET again = ?2 WHERE name = ?1 AND (again IS NULL OR again > ?2)",
        job,
        due,
      );
      return;
    }
    this.#store.run(
      "INSERT INTO jobs (name, due) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET due = ?2 WHERE due > ?2",
      job,
      due,
    );
    // Looking for the next job passes over all that must wait, which a burst makes many.
    if (this.#slots.hasRoomFor(job)) this.#wake?.();
  }

  async #work(handler: Handler): Promise<void> {
    const running = new Set<Promise<void>>();
    while (!this.#closing) {
      const closed = this.#slots.closedPaths();
      const [job] = closed.includes("")
        ? []
        : this.#store.all(jobRow, NEXT, JSON.stringify(closed));
      const waitMs = job ? job.due - Date.now() : Number.POSITIVE_INFINITY;
      // Even with work due, the event loop gets a turn, so that webhooks are answered.
      await this.#pause(waitMs);
      if (!job || waitMs > 0 || this.#closing || !this.#slots.take(job.name)) continue;
      const run = this.#run(job, handler)
        .catch((error) => this.#rest(job.name, error))
        .then(() => {
          running.delete(run);
          this.#wake?.();
        });
      running.add(run);
    }
    await Promise.all(running);
  }

  #pause(waitMs: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = waitMs > 0 ? setTimeout(resolve, Math.min(waitMs, 60_000)) : undefined;
      this.#wake = () => {
        this.#wake = undefined;
        clearTimeout(timer);
        setImmediate(resolve);
      };
      if (!timer) this.#wake();
    });
  }

  async #run({ name, failures }: z.infer<typeof jobRow>, handler: Handler): Promise<void> {
    // Counted in advance, in case this job is what ends the process.
    this.#store.run("UPDATE jobs SET failures = failures + 1 WHERE name = ?", name);
    const retry = await attempt(handler, name, failures, this.firstRetryMs);
    this.#store.atomically(() => {
      if (retry) {
        const sql =
          "UPDATE jobs SET due = min(?2, coalesce(again, ?2)), failures = ?3, again = NULL WHERE name = ?1";
        this.#store.run(sql, name, Date.now() + retry.delayMs, retry.failures);
        return;
      }
      this.#store.run("DELETE FROM jobs WHERE name = ? AND again IS NULL", name);
      this.#store.run(
        "UPDATE jobs SET due = again, failures = 0, again = NULL WHERE name = ?",
        name,
      );
    });
    this.#slots.free(name);
  }

  /** The job's row is still due, so it runs again once the database can be written. */
  async #rest(name: string, error: unknown): Promise<void> {
    this.onError(error);
    await sleep(REST_MS);
    this.#slots.free(name);
  }
}
