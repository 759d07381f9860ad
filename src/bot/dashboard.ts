import { isDeepStrictEqual } from "node:util";
import type { Issue } from "../forge/issues.ts";
import { distinct, type Finding, finding, messageOf } from "../model/finding.ts";
import { baseView } from "./dashboard-view.ts";
import type { SyncReport } from "./pulls/sync.ts";
import type { RepoContext } from "./repo/context.ts";
import { nameNow } from "./repo/entries.ts";
import { DASHBOARD, type DashboardState, sameBody } from "./repo/markers.ts";

/** Each list is cut to the first of these at which the whole fits, so that no section is lost. */
const MAX_ROWS = [300, 150, 80, 40, 20, 10, 5, 2];
const ROOM = 50_000;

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
    const isExpected =
      repo.services.forge.repo.hasIssues &&
      (repo.hasOwnConfig || (repo.isConfigured && !repo.isEmpty));
    const [oldest, ...others] = await repo.issues.findOurs((body) => DASHBOARD.isIn(body), {
      isExpected,
    });
    const dashboard = new Dashboard(repo, oldest);
    for (const other of others) await dashboard.#absorb(other);
    return dashboard;
  }

  /** Closes a second dashboard, once what was ignored there has been saved here. */
  async #absorb({ number, body }: Issue): Promise<void> {
    if (DASHBOARD.isNewer(body) || DASHBOARD.isNewer(this.issue?.body ?? "")) return;
    const { state } = this;
    const other = DASHBOARD.read(body);
    for (const ignore of other?.ignores ?? [])
      if (!state.ignores.some((known) => isDeepStrictEqual(known, ignore)))
        state.ignores.push(ignore);
    state.firstSeen = { ...other?.firstSeen, ...state.firstSeen };
    await this.saveState();
    await this.repo.issues.close(number);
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
    const follows = [...available.values()].some(({ statuses }) => statuses.length > 0);
    if (!this.issue && !repo.hasOwnConfig && !follows) return;
    const view = {
      isConfigured: repo.isConfigured || repo.configProblems.length > 0,
      byDefaults: repo.isConfigured && !repo.hasOwnConfig,
      configProblems: repo.configProblems,
      failures: distinct(lasting.map((error) => finding("failed", "error", messageOf(error)))),
      publishing,
      ignores: this.state.ignores.map((ignore) => ({ ...ignore, name: nameNow(repo, ignore) })),
      limit: repo.config.pullRequests.limit,
    };
    let text = "";
    for (const maxRows of MAX_ROWS) {
      const bases = [...repo.bases.values()].flatMap((base) => {
        const own = results.filter((result) => result.base === base.name);
        const found = available.get(base.name);
        return found ? baseView(base, found, own, maxRows) : [];
      });
      text = repo.services.templates.markdown("dashboard", { ...view, bases });
      if (text.length <= ROOM) break;
    }
    await this.#write(text);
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
