import * as z from "zod";
import type { Finding } from "../../model/finding.ts";
import { describeOrigin, type Origin } from "../../model/origin.ts";
import type { ListedRelease } from "../../model/release.ts";
import type { Fact, FactStore } from "../../queue/fact-store.ts";
import { shortDigest } from "./markers.ts";

/** One kind of fact that jobs leave in the fact store for each other. */
export class Topic<Data> {
  constructor(
    private readonly name: string,
    private readonly schema: z.ZodType<Data>,
  ) {}

  fact(key: string, data: Data): Fact {
    return { topic: this.#topic(key), data: JSON.stringify(data) };
  }

  async byTopic(factStore: FactStore, key: string): Promise<(Data & { job: string })[]> {
    const found = await factStore.byTopic(this.#topic(key));
    return found.flatMap(({ job, data }) => this.#read(data).map((read) => ({ ...read, job })));
  }

  among(facts: readonly Fact[]): (Data & { key: string })[] {
    const prefix = this.#topic("");
    return facts
      .filter(({ topic }) => topic.startsWith(prefix))
      .flatMap(({ topic, data }) =>
        this.#read(data).map((read) => ({ ...read, key: topic.slice(prefix.length) })),
      );
  }

  // GitHub's names ignore letter case.
  #topic(key: string): string {
    return `${this.name}:${key.toLowerCase()}`;
  }

  // The fact store is a cache, so what another release wrote differently is simply not there.
  #read(data: string): Data[] {
    const { success, data: read } = this.schema.safeParse(JSON.parse(data));
    return success ? [read] : [];
  }
}

/** By `owner/repo`: a repository that the App is installed on. */
export const INSTALLED = new Topic("installed", z.object({ id: z.number(), private: z.boolean() }));

/** By `owner/repo`: a repository of ours that holds charts. */
export const HOLDS_CHARTS = new Topic("charts", z.object({}));

/** Under the empty key: a repository with no config in which there was nothing to follow. */
export const NOTHING_FOUND = new Topic(
  "nothing",
  z.object({ tip: z.string(), files: z.string(), at: z.number() }),
);

/** Under the empty key: an upstream that a repository follows, and the releases that it saw. */
export const FOLLOWS = new Topic(
  "follows",
  z.object({ origin: z.custom<Origin>(), seen: z.string().optional() }),
);

/** Under the empty key, and under a job's name that no job has: see cache-epochs.ts. */
export const MARK = new Topic("mark", z.object({ value: z.string() }));

/** By a repository's job: a person's pull request that has our check run, and on what base. */
export const CHECKED = new Topic("checked", z.object({ base: z.string(), tip: z.string() }));

/** By a chart's origin and version: the pull request whose merge published it. */
export const PRODUCED = new Topic(
  "produced",
  z.object({ repository: z.string(), private: z.boolean(), number: z.number() }),
);

const unpublishedChart = z.object({
  name: z.string(),
  version: z.string(),
  folder: z.string(),
  /** The merged pull requests whose changes that version lacks. */
  pulls: z.array(z.number()),
});

/** A chart that has changed on its branch, and needs a new version for that to be published. */
export type UnpublishedChart = z.infer<typeof unpublishedChart>;

/** By a repository's job: the tip up to which a branch has been published, and what that came to. */
export const SETTLED = new Topic(
  "settled",
  z.object({
    branch: z.string(),
    tip: z.string(),
    settings: z.string(),
    refusals: z.array(z.custom<Finding>()),
    warnings: z.array(z.custom<Finding>()),
    unpublished: z.array(unpublishedChart).default([]),
  }),
);

/** By owner and release: a pull request of ours that came from it. */
export const CAME_FROM = new Topic(
  "pull",
  z.object({
    repository: z.string(),
    private: z.boolean(),
    number: z.number(),
    base: z.string(),
    branch: z.string(),
    state: z.enum(["open", "draft", "merged", "closed"]),
  }),
);

/** An origin as stored facts spell it. */
export function factKey(origin: Origin): string {
  return `${origin.kind}/${describeOrigin(origin)}`.toLowerCase();
}

/** Changes when a release is added, withdrawn or promoted. */
export function fingerprint(releases: readonly ListedRelease[]): string {
  const tags = releases.map(({ tag, prerelease }) => `${tag} ${!!prerelease}`).sort();
  return shortDigest(tags.join("\n"));
}
