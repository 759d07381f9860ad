import * as z from "zod";
import type { Identity } from "../../git/credentials.ts";
import { shorten } from "../../text/lines.ts";
import { CHECK_NAME, type CheckResult, type CheckStanding, type Checks } from "../checks.ts";
import { sameLogin } from "../forge.ts";
import type { Issues } from "../issues.ts";
import { type GiteaApi, listOrNull } from "./api.ts";
import { type GiteaRepository, giteaUser } from "./shapes.ts";

const MARKER = "<!-- chartwright:review v1 {} -->";
/** A status has no field for the report's id but its link. */
const ID_PARAMETER = "chartwright-report-v1";

const status = z.object({
  id: z.number(),
  context: z.string(),
  status: z.string(),
  target_url: z.string(),
  creator: giteaUser.nullish(),
});
// The combined `state` is of one page alone, and so is not read.
const statuses = z.object({ statuses: listOrNull(status) }).transform((page) => page.statuses);

/** Gitea has no check runs. A commit status has the verdict, and a comment the findings. */
export class GiteaChecks implements Checks {
  constructor(
    private readonly api: GiteaApi,
    private readonly repository: GiteaRepository,
    private readonly issues: Issues,
    private readonly botUser: Identity,
  ) {}

  async standing(commit: string): Promise<CheckStanding> {
    const others = (await this.#latest(commit)).filter(({ context }) => context !== CHECK_NAME);
    const named = (fits: (state: string) => boolean): string[] =>
      others.flatMap(({ context, status: state }) => (fits(state) ? context : [])).sort();
    const running = named((state) => state === "pending");
    // Gitea stores any word as a state.
    const failed = named((state) => !["success", "warning", "skipped", "pending"].includes(state));
    const hasPassed =
      running.length + failed.length === 0 && named((state) => state === "success").length > 0;
    return { hasPassed, failed, running };
  }

  async lastReport(commit: string): Promise<string | undefined> {
    const own = (await this.#latest(commit)).find(({ context }) => context === CHECK_NAME);
    if (!own || !sameLogin(own.creator?.login, this.botUser.login)) return undefined;
    return URL.parse(own.target_url)?.searchParams.get(ID_PARAMETER) ?? undefined;
  }

  async report(commit: string, result: CheckResult): Promise<void> {
    const { id, state, title, pull } = result;
    // The comment comes first, since the status says that all has been reported.
    await this.#comment(result);
    const page = pull?.url ?? `${this.repository.html_url}/commit/${commit}`;
    await this.api.send("POST", `/statuses/${commit}`, {
      context: CHECK_NAME,
      state,
      description: shorten(title, 255),
      target_url: `${page}?${ID_PARAMETER}=${encodeURIComponent(id)}`,
    });
  }

  /** Our own pull requests have the findings in their bodies. */
  async #comment({ pull, summary, hasFindings }: CheckResult): Promise<void> {
    if (!pull || sameLogin(pull.author, this.botUser.login)) return;
    const body = `${MARKER}\n${summary}`;
    const comments = await this.issues.ourComments(pull.number);
    const old = comments.find((comment) => comment.body.startsWith(MARKER));
    if (old && old.body !== body) await this.issues.editComment(old.id, body);
    if (!old && hasFindings) await this.issues.comment(pull.number, body);
  }

  async #latest(commit: string): Promise<z.infer<typeof status>[]> {
    const all = await this.api.all(`/commits/${commit}/status`, statuses);
    // A new status goes to the first page. If that has been read, it is missed and another repeats.
    if (new Set(all.map(({ id }) => id)).size === all.length) return all;
    throw new Error(`The statuses of ${commit} changed while they were read`);
  }
}
