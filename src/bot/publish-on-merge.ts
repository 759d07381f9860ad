import { posix } from "node:path";
import { distinct, type Finding, messageOf } from "../model/finding.ts";
import { isOnForge } from "../model/origin.ts";
import { RetryLater } from "../model/retry-later.ts";
import type { ReleaseBranch } from "../publish/history.ts";
import { type LaterEdit, needsVersion } from "../publish/later-edits.ts";
import { publishBranch } from "../publish/publish.ts";
import { isOut, type PublishResult, publishedView, publishFindings } from "../publish/result.ts";
import { keyFault } from "../publish/signature.ts";
import type { Fact } from "../queue/fact-store.ts";
import { invalidate } from "./repo/cache-epochs.ts";
import type { BaseBranch, RepoContext } from "./repo/context.ts";
import { FOLLOWS, factKey, PRODUCED, SETTLED, type UnpublishedChart } from "./repo/facts.ts";
import { SAID, sameBody, shortDigest } from "./repo/markers.ts";
import { type JobContext, publishServicesOf } from "./repo/services.ts";

const MAX_REMEMBERED = 200;
/** Of the merges that a version lacks, the newest few are told, by the first few files. */
const MAX_TOLD = 10;
const MAX_FILES = 100;

/** Publishes what the release branches have gained, and tells those whom that concerns. */
export class Publisher {
  /** A person has asked for another try, so what was refused before is looked at again. */
  isAsked = false;
  readonly results: PublishResult[] = [];
  readonly findings: Finding[] = [];
  /** Those of `findings` that belong to no version, such as a change that lacks one. */
  readonly warnings: Finding[] = [];
  readonly failures: unknown[] = [];
  /** By base, unless a failure has kept it from being known. */
  readonly unpublished = new Map<string, UnpublishedChart[]>();
  /** For the fact store: how far each branch is dealt with, and which pull request produced what. */
  readonly facts: Fact[] = [];
  readonly #produced: Fact[] = [];
  /** The origins, by `factKey`, at which followers may find something new. */
  readonly #changed = new Set<string>();

  constructor(
    private readonly repo: RepoContext,
    private readonly jobContext: JobContext,
  ) {}

  async publishAll(known: readonly Fact[]): Promise<void> {
    const { repo } = this;
    const { job } = repo.services;
    for (const base of repo.config.publish ? repo.bases.values() : []) {
      const { publish, macros, ignore } = base.planContext.config;
      // What was refused for want of a key is looked at again once the key is mended.
      const fault = publish?.sign ? await keyFault(repo.services.sign) : undefined;
      const settings = shortDigest(
        JSON.stringify([publish, macros, ignore]) + (fault?.reason ?? ""),
      );
      const last = SETTLED.among(known).find(({ branch }) => branch === base.name);
      const done = !this.isAsked && last?.settings === settings ? last : undefined;
      if (done?.tip === base.tip) this.unpublished.set(base.name, done.unpublished);
      const reached = done?.tip === base.tip ? done : await this.#publish(base, done);
      const unpublished = this.unpublished.get(base.name) ?? [];
      const settled = reached ? { ...reached, branch: base.name, settings, unpublished } : done;
      if (settled) this.facts.push(SETTLED.fact(job, settled));
      this.findings.push(...(settled?.refusals ?? []), ...(reached?.warnings ?? []));
      this.warnings.push(...(reached?.warnings ?? []));
    }
    this.facts.push(...newestProduced(known, this.#produced));
  }

  /** Wakes the repositories that follow what was published. Their jobs read this job's facts. */
  async tellFollowers(): Promise<void> {
    const keys = this.#changed;
    if (keys.size === 0) return;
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
    const branch = {
      clone: services.clone,
      tip: base.tip,
      config: base.planContext.config,
      isDefaultBranch: base.name === defaultBranch,
    };
    try {
      const since = done && (await services.clone.treeId(done.tip)) ? done.tip : undefined;
      const { results, findings, edits } = await publishBranch(
        publishServicesOf(services),
        branch,
        { done: since },
      );
      this.unpublished.set(base.name, await this.#unpublished(branch, edits));
      this.results.push(...results);
      const failed = results.filter(({ state }) => state === "failed");
      this.failures.push(
        ...failed.flatMap((result) =>
          publishFindings(result).map(({ message }) => new Error(message)),
        ),
      );
      // What is present may have been put there by a try that was cut off before it could tell.
      const recent = results.filter(
        ({ state, chart }) => !!since || state !== "present" || chart.commit === base.tip,
      );
      for (const origin of recent.filter(isOut).flatMap(({ origins }) => origins))
        this.#changed.add(factKey(origin));
      await this.#report(results, recent);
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

  async #unpublished(branch: ReleaseBranch, edits: LaterEdit[]): Promise<UnpublishedChart[]> {
    const charts: UnpublishedChart[] = [];
    for (const edit of edits) {
      if (!(await needsVersion(branch, edit))) continue;
      const { name, version, folder, commit, files } = edit;
      const paths = files
        .slice(0, MAX_FILES)
        .map((file) => `:(literal)${posix.join(folder, file)}`);
      const commits = await branch.clone.firstParents(`${commit}..${branch.tip}`, paths);
      const pulls = new Set<number>();
      for (const { id } of commits.slice(0, MAX_TOLD).reverse()) {
        const pull = await this.repo.pulls.mergedBy(id);
        if (pull) pulls.add(pull.number);
      }
      charts.push({ name, version, folder, pulls: [...pulls] });
    }
    return charts;
  }

  /** Each merged pull request gets one comment, which a later try rewrites. */
  async #report(results: PublishResult[], recent: PublishResult[]): Promise<void> {
    const { issues, services } = this.repo;
    const { forge, templates } = services;
    for (const commit of new Set(recent.map(({ chart }) => chart.commit))) {
      const own = results.filter(
        ({ chart, state }) => chart.commit === commit && !(chart.predates && state === "present"),
      );
      const pull = own.length > 0 && (await forge.pulls.mergedBy(commit));
      if (!pull) continue;
      for (const { chart, origins } of own.filter(isOut)) {
        const producer = {
          repository: forge.repo.fullName,
          private: forge.repo.isPrivate,
          number: pull.number,
        };
        // A release's tag leads to its pull request by itself.
        for (const origin of origins.filter((one) => !isOnForge(one)))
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
      const comments = await issues.ourComments(pull.number);
      const old = comments.find((comment) => SAID.read(comment.body)?.id === "published");
      if (!old) await issues.comment(pull.number, body);
      else if (!sameBody(old.body, body)) await issues.editComment(old.id, body);
    }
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
