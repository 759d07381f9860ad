import type { Octokit } from "octokit";
import { unlessStatus } from "./client.ts";

/** The name of our own check run. */
export const CHECK_NAME = "Chartwright";

export interface RepositoryData {
  id: number | bigint;
  name: string;
  owner: { login: string };
  default_branch: string;
  private: boolean;
  has_issues?: boolean;
  fork?: boolean;
  archived?: boolean;
  disabled?: boolean;
  clone_url: string;
}

/** Who we are on GitHub, and in commits. */
export interface Identity {
  login: string;
  email: string;
}

export function identity(login: string, id: number | bigint): Identity {
  return { login, email: `${id}+${login}@users.noreply.github.com` };
}

export function sameLogin(a: string | undefined, b: string): boolean {
  return a?.toLowerCase() === b.toLowerCase();
}

/** A repository with a client that may write to it. */
export class Repository {
  /** The parameters that name it in a request. */
  readonly at: { owner: string; repo: string };
  readonly fullName: string;

  constructor(
    readonly octokit: Octokit,
    readonly data: RepositoryData,
  ) {
    this.at = { owner: data.owner.login, repo: data.name };
    this.fullName = `${data.owner.login}/${data.name}`;
  }

  /** The default branch's paths without a clone, unless there are too many to list. */
  async paths(): Promise<string[] | undefined> {
    const request = this.octokit.rest.git.getTree({
      ...this.at,
      tree_sha: this.data.default_branch,
      recursive: "1",
    });
    const listing = (await unlessStatus([404, 409], request))?.data;
    return listing?.truncated ? undefined : (listing?.tree.map(({ path }) => path) ?? []);
  }

  async tip(branch: string): Promise<string> {
    return (await this.octokit.rest.git.getRef({ ...this.at, ref: `heads/${branch}` })).data.object
      .sha;
  }

  /** `author_association` is no permission, so this asks the permission endpoint. */
  async mayWrite(username: string): Promise<boolean> {
    const answer = await unlessStatus(
      [404],
      this.octokit.rest.repos.getCollaboratorPermissionLevel({ ...this.at, username }),
    );
    return answer?.data.permission === "admin" || answer?.data.permission === "write";
  }

  /** GitHub signs a commit only if the request names no author or committer. */
  async signedCommit(tree: string, parents: string[], message: string): Promise<string> {
    return (await this.octokit.rest.git.createCommit({ ...this.at, tree, parents, message })).data
      .sha;
  }

  /** Whether other people's checks of a commit have passed. With none that passed, they have not. */
  async checksPassed(ref: string): Promise<boolean> {
    const { rest, paginate } = this.octokit;
    const runs = await paginate(rest.checks.listForRef, { ...this.at, ref, per_page: 100 });
    const { state, total_count } = (await rest.repos.getCombinedStatusForRef({ ...this.at, ref }))
      .data;
    // A job that needs another has no check run yet, but its suite is unfinished. GitHub also opens
    // a suite for each App that could run checks, which stays empty and queued if it runs none.
    const suites = await paginate(rest.checks.listSuitesForRef, { ...this.at, ref, per_page: 100 });
    const isUnfinished = suites.some(
      ({ status, app, latest_check_runs_count: count }) =>
        status !== "completed" && (count > 0 || app?.slug === "github-actions"),
    );
    if (isUnfinished) return false;
    const results = [
      ...runs.filter(({ name }) => name !== CHECK_NAME).map(({ conclusion }) => conclusion),
      ...(total_count > 0 ? [state] : []),
    ];
    return (
      results.includes("success") &&
      results.every((result) => ["success", "neutral", "skipped"].includes(result ?? ""))
    );
  }
}
