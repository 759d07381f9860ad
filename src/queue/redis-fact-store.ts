import type { ChainableCommander, Redis } from "ioredis";
import * as z from "zod";
import type { Fact, FactStore } from "./fact-store.ts";

const storedFacts = z.array(z.object({ topic: z.string(), data: z.string() }));

/** ioredis reports a transaction's failures, such as a full memory, in its result. */
export async function commit(transaction: ChainableCommander): Promise<void> {
  for (const [error] of (await transaction.exec()) ?? []) if (error) throw error;
}

/** The fact store that replicas share. Each fact is kept twice: by its job, and by its topic. */
export class RedisFactStore implements FactStore {
  constructor(
    private readonly redis: Redis,
    private readonly prefix: string,
  ) {}

  async factsOf(job: string): Promise<Fact[]> {
    return storedFacts.parse(JSON.parse((await this.redis.get(this.#byJob(job))) ?? "[]"));
  }

  // No job runs twice at once, so its topics cannot change between the read and the write.
  async replace(job: string, facts: readonly Fact[]): Promise<void> {
    const before = await this.factsOf(job);
    const byTopic = new Map<string, Fact[]>();
    for (const fact of facts) {
      if (!byTopic.has(fact.topic)) byTopic.set(fact.topic, []);
      byTopic.get(fact.topic)?.push(fact);
    }
    const transaction = this.redis.multi().del(this.#byJob(job));
    for (const { topic } of before) transaction.hdel(this.#byTopic(topic), job);
    for (const [topic, own] of byTopic)
      transaction.hset(this.#byTopic(topic), job, JSON.stringify(own));
    if (facts.length > 0) transaction.set(this.#byJob(job), JSON.stringify(facts));
    await commit(transaction);
  }

  async byTopic(topic: string): Promise<{ job: string; data: string }[]> {
    return Object.entries(await this.redis.hgetall(this.#byTopic(topic))).flatMap(([job, own]) =>
      storedFacts.parse(JSON.parse(own)).map(({ data }) => ({ job, data })),
    );
  }

  #byJob(job: string): string {
    return `${this.prefix}:facts:${job}`;
  }

  #byTopic(topic: string): string {
    return `${this.prefix}:topic:${topic}`;
  }
}
