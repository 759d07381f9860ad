import type { Issue } from "../forge/github/issues.ts";
import { Markdown } from "../messages/markdown.ts";
import { distinct, type Finding, finding, isWaiting, messageOf } from "../model/finding.ts";
import type { RepoContext } from "./repo/context.ts";
import { DASHBOARD, type DashboardState, sameBody } from "./repo/markers.ts";
import type { AvailableUpdates } from "./updates/find.ts";
import type { UpdateBranch, UpdateBranches } from "./updates/update-branch.ts";

export function issueLink(number: number): Markdown {
  return new Markdown(`#${number}`);
}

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

  /** Saves the state alone, for a change that must be kept before anything follows from it. */
  async saveState(): Promise<void> {
    await this.#write(this.issue?.body ?? "");
  }

  /** `lasting` are the failures that retries have not mended. */
  async show(
    updates: UpdateBranches,
    available: Map<string, AvailableUpdates>,
    lasting: unknown[],
    publishing: Finding[],
  ): Promise<void> {
    const { repo } = this;
    if (!this.issue && !repo.isConfigured) return;
    const view = {
      isConfigured: repo.isConfigured,
      configProblems: repo.configProblems,
      failures: distinct(lasting.map((error) => finding("failed", "error", messageOf(error)))),
      bases: [...available].map(([name, found]) => baseView(name, found, updates.on(name))),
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
      if (services.repository.data.has_issues !== false)
        this.issue = await issues.create({ title, body });
    } else if (!sameBody(body, this.issue.body) && !DASHBOARD.isNewer(this.issue.body)) {
      await issues.edit(this.issue.number, body);
      this.issue.body = body;
    }
  }
}

function baseView(name: string, { statuses }: AvailableUpdates, updates: UpdateBranch[]): object {
  const open = updates.flatMap(({ pull, state }) =>
    pull?.state === "open" ? { pull, state } : [],
  );
  const problems = distinct([
    ...statuses.flatMap(({ problem }) => problem ?? []),
    ...updates.flatMap((update) => update.problems),
  ]);
  const waits = {
    incomplete: problems.filter(isWaiting),
    young: statuses.flatMap(({ name, heldBack }) =>
      heldBack.flatMap(({ tag, until }) => (until ? { name, tag, until: utc(until) } : [])),
    ),
    limited: updates.flatMap(({ limited }) => limited),
  };
  return {
    name,
    upstreams: statuses.map(({ name, held, latest, heldBack, problem, isCurrent }) => ({
      name,
      held: held.join(", "),
      latest,
      isCurrent,
      hasProblem: !!problem,
      isWaiting: heldBack.some(({ until }) => until),
      isIgnored: heldBack.some(({ until }) => !until),
      isDeclined: updates.some(({ declined }) => declined.some((release) => release.name === name)),
      pulls: open
        .filter(({ state }) => state.moves.some((move) => move.name === name))
        .sort((a, b) => a.pull.number - b.pull.number)
        .map(({ pull, state }) => ({
          link: issueLink(pull.number),
          tag: state.moves.find((move) => move.name === name)?.tag,
          draft: pull.draft,
          hold: state.hold,
        })),
    })),
    problems: problems.filter((problem) => !isWaiting(problem)),
    waits: Object.values(waits).some((list) => list.length > 0) && waits,
    declined: updates
      .flatMap(({ declined }) => declined)
      .map(({ number, ...rest }) => ({ ...rest, link: issueLink(number) })),
  };
}

function utc(time: number): string {
  return `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;
}
