import { distinct, type Finding, messageOf } from "../model/finding.ts";
import { mergedBy } from "../publish/notes.ts";
import { publishLine, type Shipped } from "../publish/publish.ts";
import { indexUrl, type Press } from "../publish/services.ts";
import type { Fact } from "../queue/fact-store.ts";
import { RetryLater } from "../queue/queue.ts";
import type { Origin } from "../upstreams/source.ts";
import type { Inbox } from "./commands/inbox.ts";
import { announce } from "./repo/cache-epochs.ts";
import type { Base, Visit } from "./repo/context.ts";
import { FOLLOWS, originKey, PRODUCED, SETTLED } from "./repo/facts.ts";
import { SAID, sameBody, shortDigest } from "./repo/markers.ts";

const MAX_REMEMBERED = 200;

/** Publishes what the release branches have gained, and tells those whom that concerns. */
export class Publisher {
  /** A person has asked for another try, so what was refused before is looked at again. */
  isAsked = false;
  readonly shipped: Shipped[] = [];
  readonly findings: Finding[] = [];
  readonly failures: unknown[] = [];
  /** For the directory: how far each branch is dealt with, and which pull request produced what. */
  readonly facts: Fact[] = [];
  readonly #produced: Fact[] = [];
  /** The names of the charts that followers may not have seen yet. */
  readonly #news = new Set<string>();

  constructor(
    private readonly visit: Visit,
    private readonly inbox: Inbox,
  ) {}

  async publishAll(known: readonly Fact[]): Promise<void> {
    const { visit } = this;
    const { job } = visit.access;
    for (const base of visit.config.publish ? visit.bases.values() : []) {
      const { publish, macros, ignore } = base.survey.config;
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
    const keys = new Set([...this.#news].flatMap((name) => this.#origins(name).map(originKey)));
    await announce(this.visit.access.directory, keys);
    const followers = await FOLLOWS.recall(this.visit.access.directory, "");
    await this.inbox.wake(
      followers
        .filter(({ origin }) => keys.has(originKey(origin)))
        .map(({ job }) => job)
        .sort(),
    );
  }

  /** Nothing, if some of it is worth another try. */
  async #publish(
    base: Base,
    done: { tip: string; refusals: Finding[] } | undefined,
  ): Promise<{ tip: string; refusals: Finding[]; warnings: Finding[] } | undefined> {
    const { access, defaultBranch } = this.visit;
    const press: Press = { ...access, pages: access.clone, helm: access.reviews.helm };
    const line = {
      clone: access.clone,
      tip: base.tip,
      config: base.survey.config,
      isMainLine: base.name === defaultBranch,
    };
    try {
      const since = done && (await access.clone.treeId(done.tip)) ? done.tip : undefined;
      const { shipped, findings } = await publishLine(press, line, { done: since });
      this.shipped.push(...shipped);
      const failed = shipped.filter(({ state }) => state === "failed");
      this.failures.push(
        ...failed.flatMap((result) => told(result).map(({ message }) => new Error(message))),
      );
      // What is present may have been put there by a try that was cut off before it could tell.
      const news = shipped.filter(
        ({ state, chart }) => !!since || state !== "present" || chart.commit === base.tip,
      );
      for (const { chart } of news.filter(isOut)) this.#news.add(chart.name);
      await this.#report(shipped, news);
      if (failed.length > 0) return undefined;
      const isOutdated = ({ resource }: Finding): boolean =>
        shipped.some(({ chart }) => chart.name === resource);
      const refusals = shipped
        .filter(({ state, chart }) => state === "refused" && chart.isCurrent)
        .flatMap(told);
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
  async #report(shipped: Shipped[], news: Shipped[]): Promise<void> {
    const { issues, access } = this.visit;
    const { repository, templates } = access;
    for (const commit of new Set(news.map(({ chart }) => chart.commit))) {
      const own = shipped.filter(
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
            PRODUCED.fact(`${originKey(origin)}@${chart.version.replace(/^v/, "")}`, producer),
          );
      }
      if (own.some(({ state }) => state === "failed") && !this.inbox.isLastTry) continue;
      const body = SAID.write(
        { id: "published" },
        templates.markdown("published", {
          charts: own.map(shippedView),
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
    const { repository } = this.visit.access;
    const { index, oci } = this.visit.config.publish ?? {};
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

function isOut({ state }: Shipped): boolean {
  return state === "published" || state === "present";
}

/** A version's findings, worded to stand alone. A refusal that a newer version has overtaken warns. */
export function told({ chart: { name, version, isCurrent }, state, findings }: Shipped): Finding[] {
  return findings.map((found) => ({
    ...found,
    severity: state === "refused" && !isCurrent ? "warning" : found.severity,
    resource: name,
    message: `${name} ${version} was not published: ${found.message}`,
  }));
}

export function shippedView(result: Shipped): object {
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
