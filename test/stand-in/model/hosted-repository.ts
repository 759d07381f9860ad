import { join } from "node:path";
import { findCommit, readRef } from "../git/refs.ts";
import type { CheckRun, Installation, Issue, Pull, Release, Role, Status } from "./records.ts";
import { found } from "./refusal.ts";
import type { Site } from "./site.ts";

export class HostedRepository {
  readonly id: number;
  readonly gitDir: string;
  owner = "";
  name = "";
  private = false;
  archived = false;
  /** A listing of issues by their creator comes back empty. */
  losesCreators = false;
  /** Branch protection: a branch must be up to date, or must go through the merge queue. */
  protection: "strict" | "queue" | undefined;
  /** How many more merges find GitHub's trial merge older than the base. */
  staleMerges = 0;
  defaultBranch = "main";
  parent: HostedRepository | undefined;
  latestReleaseId: number | undefined;
  readonly forks: HostedRepository[] = [];
  readonly collaborators = new Map<string, Role>([["maintainer", "write"]]);
  readonly teams = new Set<string>();
  readonly pulls: Pull[] = [];
  /** Without the pull requests. */
  readonly issues: Issue[] = [];
  readonly releases: Release[] = [];
  readonly checkRuns: CheckRun[] = [];
  readonly statuses: Status[] = [];
  readonly verifiedCommits = new Set<string>();

  constructor(
    readonly site: Site,
    fullName: string,
  ) {
    this.id = site.nextId();
    this.gitDir = join(site.folder, `${this.id}.git`);
    this.takeName(fullName);
    site.repositories.set(this.id, this);
  }

  protected takeName(fullName: string): void {
    const [owner, name, extra] = fullName.split("/");
    if (!owner || !name || extra) throw new Error(`${fullName} is not of the form owner/name`);
    const key = fullName.toLowerCase();
    const holder = this.site.names.get(key);
    if (holder !== this && holder?.fullName.toLowerCase() === key) {
      throw new Error(`${fullName} already exists`);
    }
    this.owner = this.site.account(owner, "Organization").login;
    this.name = name;
    this.site.names.set(key, this);
  }

  get fullName(): string {
    return `${this.owner}/${this.name}`;
  }

  get url(): string {
    return `${this.site.url}/${this.fullName}`;
  }

  get apiUrl(): string {
    return `${this.site.apiUrl}/repos/${this.fullName}`;
  }

  get cloneUrl(): string {
    return `${this.url}.git`;
  }

  get installation(): Installation | undefined {
    const installation = this.site.installations.get(this.owner.toLowerCase());
    const ids = installation?.repositoryIds;
    return ids === "all" || ids?.has(this.id) ? installation : undefined;
  }

  roleOf(login: string): Role | undefined {
    const wanted = login.toLowerCase();
    if (wanted === this.owner.toLowerCase()) return "admin";
    return [...this.collaborators].find(([name]) => name.toLowerCase() === wanted)?.[1];
  }

  tip(branch: string): string | undefined {
    return readRef(this.gitDir, `refs/heads/${branch}`);
  }

  resolve(ref: string): string {
    const sha = findCommit(this.gitDir, ref === "HEAD" ? this.defaultBranch : ref);
    return found(sha, `No commit found for the ref ${ref}`);
  }

  pull(number: number): Pull {
    return found(this.pulls.find((pull) => pull.number === number));
  }

  /** As on GitHub, a pull request is an issue too. */
  issue(number: number): Issue {
    return this.issues.find((issue) => issue.number === number) ?? this.pull(number);
  }

  findComment(id: number) {
    const all = [...this.issues, ...this.pulls].flatMap((issue) =>
      issue.comments.map((comment) => ({ issue, comment })),
    );
    return found(all.find(({ comment }) => comment.id === id));
  }

  headRepository(pull: Pull): HostedRepository {
    return found(this.site.repositories.get(pull.headRepositoryId));
  }
}
