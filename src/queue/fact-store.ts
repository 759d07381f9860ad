/** What a repository's job has learnt that other jobs look up, by topic. */
export interface Fact {
  topic: string;
  data: string;
}

/** A cache: each repository's next job rebuilds its part. */
export interface Directory {
  factsOf(job: string): Promise<Fact[]>;
  /** Replaces all of a job's facts. */
  remember(job: string, facts: readonly Fact[]): Promise<void>;
  recall(topic: string): Promise<{ job: string; data: string }[]>;
}

export function memoryDirectory(): Directory {
  const byJob = new Map<string, readonly Fact[]>();
  return {
    factsOf: async (job) => [...(byJob.get(job) ?? [])],
    async remember(job, facts): Promise<void> {
      byJob.set(job, facts);
    },
    recall: async (topic) =>
      [...byJob].flatMap(([job, facts]) =>
        facts.filter((fact) => fact.topic === topic).map(({ data }) => ({ job, data })),
      ),
  };
}
