import Database from "libsql";
import * as z from "zod";
import { messageOf, Refusal } from "../model/finding.ts";

const FORMAT = 1;
const TABLES = `
  CREATE TABLE jobs (
    name TEXT PRIMARY KEY, due INTEGER NOT NULL, failures INTEGER NOT NULL DEFAULT 0,
    -- When it was asked for again while it ran.
    again INTEGER
  );
  CREATE INDEX jobs_by_due ON jobs (due);
  CREATE TABLE notes (id TEXT PRIMARY KEY, job TEXT NOT NULL, data TEXT NOT NULL);
  CREATE INDEX notes_by_job ON notes (job);
  CREATE TABLE facts (job TEXT NOT NULL, topic TEXT NOT NULL, data TEXT NOT NULL);
  CREATE INDEX facts_by_job ON facts (job);
  CREATE INDEX facts_by_topic ON facts (topic);
`;

/** The embedded database, held by one process. A write has reached the disk when it returns. */
export class Store {
  readonly #database: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();

  constructor(path: string) {
    try {
      this.#database = new Database(path);
      this.#database.exec(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
      );
      this.#database.exec("BEGIN EXCLUSIVE; COMMIT");
    } catch (error) {
      const cause = /locked/.test(messageOf(error))
        ? "another server is using it"
        : messageOf(error);
      throw new Refusal("queue-unusable", `The queue ${path} cannot be opened: ${cause}.`);
    }
    const [{ user_version: format = 0 } = {}] = this.all(
      z.object({ user_version: z.number() }),
      "PRAGMA user_version",
    );
    if (format === 0)
      this.#database.exec(`BEGIN; ${TABLES} PRAGMA user_version = ${FORMAT}; COMMIT`);
    if (format > FORMAT) {
      this.close();
      throw new Refusal(
        "queue-unusable",
        `The queue ${path} has format ${format}; it needs a newer Chartwright.`,
      );
    }
  }

  run(sql: string, ...values: (string | number)[]): void {
    this.#prepared(sql).run(values);
  }

  all<Row>(row: z.ZodType<Row>, sql: string, ...values: (string | number)[]): Row[] {
    return this.#prepared(sql)
      .all(values)
      .map((found) => row.parse(found));
  }

  atomically(work: () => void): void {
    // Not the driver's `transaction`: a full disk has rolled back already, and it would report that.
    this.#database.exec("BEGIN");
    try {
      work();
      this.#database.exec("COMMIT");
    } finally {
      if (this.#database.inTransaction) this.#database.exec("ROLLBACK");
    }
  }

  close(): void {
    // The driver keeps the file open while statements live, so the lock is let go by hand.
    try {
      this.#database.exec(
        "PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT count(*) FROM sqlite_master",
      );
    } catch (error) {
      // The write-ahead log then stays, and the next start reads it.
      if (!/disk is full/.test(messageOf(error))) throw error;
    }
    this.#database.close();
  }

  #prepared(sql: string): Database.Statement {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}
