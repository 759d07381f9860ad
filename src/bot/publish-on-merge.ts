import { distinct, type Finding, messageOf } from "../model/finding.ts";
import type { Origin } from "../model/origin.ts";
import { RetryLater } from "../model/retry-later.ts";
import { mergedBy } from "../publish/notes.ts";
import { type PublishResult, publishBranch } from "../publish/publish.ts";
import { indexUrl, type PublishServices } from "../publish/services.ts";
import type { Fact } from "../queue/fact-store.ts";
import type { JobContext } from "./commands/inbox.ts";
import { invalidate } from "./repo/cache-epochs.ts";
import type { BaseBranch, RepoContext } from "./repo/context.ts";
import { FOLLOWS, factKey, PRODUCED, SETTLED } from "./repo/facts.ts";
import { SAID, sameBody, shortDigest } from "./repo/markers.ts";

const MAX_REMEMBERED = 200;

/** Publishes what the release branches have gained, and tells those whom that concerns. */
export class Publisher {
  /** A person has asked for another try, so what was refused before is looked at again. */
  isAsked = false;
  readonly results: PublishResult[] = [];
  readonly findings: Finding[] = [];
  readonly failures: unknown[] = [];
  /** For the fact store: how far each branch is dealt with, and which pull request produced what. */
  readonly facts: Fact[] = [];
  readonly #produced: Fact[] = [];
  /** The names of the charts that followers may not have seen yet. */
  readonly #news = new Set<string>();

  constructor(
    private readonly repo: RepoContext,
    private readonly jobContext: JobContext,
  ) {}

  async publishAll(known: readonly Fact[]): Promise<void> {
    const { repo } = this;
    const { job } = repo.services;
    for (const base of repo.config.publish ? repo.bases.values() : []) {
      const { publish, macros, ignore } = base.planContext.config;
      const settings = shortDigest(JSON.stringify([publish, macros, ignore]));
      const last = SETTLED.among(known).find(({ branch }) => branch === base.name);
      const done = !this.isAsked && last?.settings === settings ? last : undefined;
      const reached = done?.tip === base.tip ? done : await this.#publish(base, done);
      const settled = reached ? { ...reached, branch: base.name, settings } : done;
      if (settled) this.facts.push(SETTLED.fact(job, settled));
      this.findings.push(...(settled?.refusals ?? []), ...(reached?.warnings ?? []));
    }
    this.facts.push(...newestProduced(known, this.#produced));
  }

  /** Wakes the repositories that follow what was published. Their jobs read this job's facts. */
  async tellFollowers(): Promise<void> {
    if (this.#news.size === 0) return;
    const keys = new Set([...this.#news].flatMap((name) => this.#origins(name).map(factKey)));
    await invalidate(this.repo.services.factStore, keys);
    const followers = await FOLLOWS.byTopic(this.repo.services.factStore, "");
    await this.jobContext.wake(
      followers
        .filter(({ origin }) => keys.has(factKey(origin)))
        .map(({ job }) => job)
        .sort(),
    );
  }

  /** Nothing, if some of it is worth another try. */
  async #publish(
    base: BaseBranch,
    done: { tip: string; refusals: Finding[] } | undefined,
  ): Promise<{ tip: string; refusals: Finding[]; warnings: Finding[] } | undefined> {
    const { services, defaultBranch } = this.repo;
    const publishServices: PublishServices = {
      ...services,
      pages: services.clone,
      helm: services.reviews.helm,
    };
    const line = {
      clone: services.clone,
      tip: base.tip,
      config: base.planContext.config,
      isMainLine: base.name === defaultBranch,
    };
    try {
      const since = done && (await services.clone.treeId(done.tip)) ? done.tip : undefined;
      const { results, findings } = await publishBranch(publishServices, line, { done: since });
      this.results.push(...results);
      const failed = results.filter(({ state }) => state === "failed");
      this.failures.push(
        ...failed.flatMap((result) =>
          publishFindings(result).map(({ message }) => new Error(message)),
        ),
      );
      // What is present may have been put there by a try that was cut off before it could tell.
      const news = results.filter(
        ({ state, chart }) => !!since || state !== "present" || chart.commit === base.tip,
      );
      for (const { chart } of news.filter(isOut)) this.#news.add(chart.name);
      await this.#report(results, news);
      if (failed.length > 0) return undefined;
      const isOutdated = ({ resource }: Finding): boolean =>
        results.some(({ chart }) => chart.name === resource);
      const refusals = results
        .filter(({ state, chart }) => state === "refused" && chart.isCurrent)
        .flatMap(publishFindings);
      return {
        tip: base.tip,
        refusals: distinct([
          ...(done?.refusals.filter((found) => !isOutdated(found)) ?? []),
          ...refusals,
        ]),
        warnings: findings,
      };
    } catch (error) {
      if (error instanceof RetryLater) throw error;
      this.failures.push(new Error(`Publishing ${base.name} failed: ${messageOf(error)}`));
      return undefined;
    }
  }

  /** Each merged pull request gets one comment, which a later try rewrites. */
  async #report(results: PublishResult[], news: PublishResult[]): Promise<void> {
    const { issues, services } = this.repo;
    const { repository, templates } = services;
    for (const commit of new Set(news.map(({ chart }) => chart.commit))) {
      const own = results.filter(
        ({ chart, state }) => chart.commit === commit && !(chart.predates && state === "present"),
      );
      const pull = own.length > 0 && (await mergedBy(repository, commit));
      if (!pull) continue;
      for (const { chart } of own.filter(isOut)) {
        const producer = {
          repository: repository.fullName,
          private: repository.data.private,
          number: pull.number,
        };
        // A GitHub release's tag leads to its pull request by itself.
        for (const origin of this.#origins(chart.name).filter(({ kind }) => kind !== "github"))
          this.#produced.push(
            PRODUCED.fact(`${factKey(origin)}@${chart.version.replace(/^v/, "")}`, producer),
          );
      }
      if (own.some(({ state }) => state === "failed") && !this.jobContext.isLastTry) continue;
      const body = SAID.write(
        { id: "published" },
        templates.markdown("published", {
          charts: own.map(publishedView),
          hasFailed: !own.every(isOut),
        }),
      );
      await issues.keepComment(
        pull.number,
        body,
        (old) => SAID.read(old)?.id === "published",
        sameBody,
      );
    }
  }

  /** The names under which others may follow one of our charts. */
  #origins(chart: string): Origin[] {
    const { repository } = this.repo.services;
    const { index, oci } = this.repo.config.publish ?? {};
    const url = index && indexUrl(repository, index);
    const origins: (Origin | false)[] = [
      { kind: "github", repository: repository.fullName },
      !!url && { kind: "helm", repository: url, chart },
      !!oci && { kind: "oci", repository: `${oci}/${chart}` },
    ];
    return origins.filter((origin) => origin !== false);
  }
}

/** One fact for each version, of the newest pull requests only. */
export function newestProduced(known: readonly Fact[], fresh: readonly Fact[]): Fact[] {
  const byKey = new Map(PRODUCED.among([...known, ...fresh]).map((fact) => [fact.key, fact]));
  return [...byKey.values()]
    .sort((a, b) => b.number - a.number)
    .slice(0, MAX_REMEMBERED)
    .map(({ key, ...producer }) => PRODUCED.fact(key, producer));
}

function isOut({ state }: PublishResult): boolean {
  return state === "published" || state === "present";
}

/** A version's findings, worded to stand alone. A refusal that a newer version has overtaken warns. */
export function publishFindings({
  chart: { name, version, isCurrent },
  state,
  findings,
}: PublishResult): Finding[] {
  return findings.map((found) => ({
    ...found,
    severity: state === "refused" && !isCurrent ? "warning" : found.severity,
    resource: name,
    message: `${name} ${version} was not published: ${found.message}`,
  }));
}

export function publishedView(result: PublishResult): object {
  const { chart, install, lacking, findings } = result;
  return {
    name: chart.name,
    version: chart.version,
    isOut: isOut(result),
    lacking: lacking.join(", "),
    install: install.join("\n"),
    findings,
  };
}
