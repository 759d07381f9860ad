import type { Issue } from "../forge/issues.ts";
import { issueLink } from "../messages/markdown.ts";
import type { BaseView, UpstreamRow } from "../messages/views.ts";
import { distinct, type Finding, finding, isWaiting, messageOf } from "../model/finding.ts";
import type { SyncReport } from "./pulls/sync.ts";
import type { RepoContext } from "./repo/context.ts";
import { DASHBOARD, type DashboardState, sameBody } from "./repo/markers.ts";
import type { AvailableUpdates, UpstreamStatus } from "./updates/find.ts";
import type { UpdateResult } from "./updates/result.ts";
import { hasOpenPull } from "./updates/update-branch.ts";

/** The repository's one issue: all that we know, and the state that outlives pull requests. */
export class Dashboard {
  readonly state: DashboardState;

  private constructor(
    private readonly repo: RepoContext,
    public issue: Issue | undefined,
  ) {
    this.state = DASHBOARD.read(issue?.body ?? "") ?? { ignores: [], firstSeen: {} };
  }

  static async find(repo: RepoContext): Promise<Dashboard> {
    return new Dashboard(repo, await repo.issues.findOurs((body) => DASHBOARD.isIn(body)));
  }

  /** A date is forgotten only when it is certain that no release needs it. */
  keepFirstSeen(needed: DashboardState["firstSeen"], isCertain: boolean): void {
    this.state.firstSeen = { ...(isCertain ? {} : this.state.firstSeen), ...needed };
  }

  /** Saves the state alone, for a change that must be kept before anything follows from it. */
  async saveState(): Promise<void> {
    await this.#write(this.issue?.body ?? "");
  }

  /** `lasting` are the failures that retries have not mended. */
  async show(
    { available, results }: SyncReport,
    lasting: unknown[],
    publishing: Finding[],
  ): Promise<void> {
    const { repo } = this;
    if (!this.issue && !repo.isConfigured) return;
    const view = {
      isConfigured: repo.isConfigured,
      configProblems: repo.configProblems,
      failures: distinct(lasting.map((error) => finding("failed", "error", messageOf(error)))),
      bases: [...available].map(([name, found]) =>
        baseView(
          name,
          found,
          results.filter(({ base }) => base === name),
        ),
      ),
      publishing,
      ignores: this.state.ignores,
      limit: repo.config.pullRequests.limit,
    };
    await this.#write(repo.services.templates.markdown("dashboard", view));
  }

  async #write(text: string): Promise<void> {
    const { issues, services } = this.repo;
    const body = DASHBOARD.write(this.state, text);
    if (!this.issue) {
      const title = services.templates.plain("dashboard-title", {});
      if (services.forge.repo.hasIssues) this.issue = await issues.create({ title, body });
    } else if (!sameBody(body, this.issue.body) && !DASHBOARD.isNewer(this.issue.body)) {
      await issues.edit(this.issue.number, body);
      this.issue.body = body;
    }
  }
}

function baseView(name: string, { statuses }: AvailableUpdates, results: UpdateResult[]): BaseView {
  const problems = distinct([
    ...statuses.flatMap(({ problem }) => problem ?? []),
    ...results.flatMap(({ findings }) => findings),
  ]);
  const waits = {
    incomplete: problems.filter(isWaiting),
    young: statuses.flatMap(({ name, heldBack }) =>
      heldBack.flatMap((held) =>
        held.reason === "young" ? { name, tag: held.tag, until: utc(held.until) } : [],
      ),
    ),
    limited: results.flatMap((result) => (result.kind === "waiting" ? result.releases : [])),
  };
  return {
    name,
    upstreams: statuses.map((status) => upstreamRow(status, results)),
    problems: problems.filter((problem) => !isWaiting(problem)),
    waits: Object.values(waits).some((list) => list.length > 0) && waits,
    declined: results
      .flatMap(({ declined }) => declined)
      .map(({ number, ...rest }) => ({ ...rest, link: issueLink(number) })),
  };
}

function upstreamRow(
  { name, held, latest, heldBack, problem, isCurrent }: UpstreamStatus,
  results: UpdateResult[],
): UpstreamRow {
  return {
    name,
    held: held.join(", "),
    latest,
    isCurrent,
    hasProblem: !!problem,
    isWaiting: heldBack.some(({ reason }) => reason === "young"),
    isIgnored: heldBack.some(({ reason }) => reason === "ignored"),
    isDeclined: results.some(({ declined }) => declined.some((release) => release.name === name)),
    pulls: results
      .filter(hasOpenPull)
      .filter(({ state }) => state.moves.some((move) => move.name === name))
      .sort((a, b) => a.pull.number - b.pull.number)
      .map(({ pull, state }) => ({
        link: issueLink(pull.number),
        tag: state.moves.find((move) => move.name === name)?.tag,
        draft: pull.draft,
        hold: state.hold,
      })),
  };
}

function utc(time: number): string {
  return `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;
}
