/** What a repository's job has learnt that other jobs look up, by topic. */
export interface Fact {
  topic: string;
  data: string;
}

/** A cache: each repository's next job rebuilds its part. */
export interface FactStore {
  factsOf(job: string): Promise<Fact[]>;
  /** Replaces all of a job's facts. */
  replace(job: string, facts: readonly Fact[]): Promise<void>;
  byTopic(topic: string): Promise<{ job: string; data: string }[]>;
}

export function memoryFactStore(): FactStore {
  const byJob = new Map<string, readonly Fact[]>();
  return {
    factsOf: async (job) => [...(byJob.get(job) ?? [])],
    async replace(job, facts): Promise<void> {
      byJob.set(job, facts);
    },
    byTopic: async (topic) =>
      [...byJob].flatMap(([job, facts]) =>
        facts.filter((fact) => fact.topic === topic).map(({ data }) => ({ job, data })),
      ),
  };
}
