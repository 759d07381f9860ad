import { readCommit, treeOf, writeCommit } from "./git/commits.ts";
import { readObject } from "./git/objects.ts";
import { ABSENT, findCommit } from "./git/refs.ts";
import { git } from "./git/run.ts";
import { type Content, type Edits, editTree, filesIn, findEntry } from "./git/trees.ts";
import { completeCheck, queueCheck, rerequest, setStatus } from "./model/checks.ts";
import { emit } from "./model/events.ts";
import { HostedRepository } from "./model/hosted-repository.ts";
import { addComment, closeIssue, editComment, editIssue, openIssue } from "./model/issues.ts";
import {
  dequeuePull,
  enqueuePull,
  type MergeOptions,
  mergePull,
  revertPull,
  updateBranch,
} from "./model/merging.ts";
import { openPull, reopen, setDraft } from "./model/pulls.ts";
import { moveRef } from "./model/pushes.ts";
import { type Release, type Status, timestamp } from "./model/records.ts";
import { found } from "./model/refusal.ts";
import { checkRelease, draftRelease, publishRelease } from "./model/releases.ts";
import type { ReviewText } from "./model/reviews.ts";
import { submitReview } from "./model/reviews.ts";

const PERSON = "maintainer";

interface By {
  by?: string;
}

export interface CommitOptions extends By {
  message?: string;
  /** Starts the branch afresh from this ref, as a force push if the branch exists. */
  from?: string;
  amend?: boolean;
  /** When it was committed, if not now. */
  date?: string;
}

export interface TagOptions extends By {
  /** Committed on top of `target`, without moving it. */
  source?: Edits;
  target?: string;
}

export interface ReleaseOptions extends TagOptions {
  assets?: Record<string, Content>;
  notes?: string;
  prerelease?: boolean;
  draft?: boolean;
  publishedAt?: string | Date;
}

export interface PullOptions extends By {
  head: string;
  base?: string;
  title?: string;
  body?: string;
  draft?: boolean;
  from?: Repository;
}

/** What people do to a repository. Each action resolves once its webhooks have been answered. */
export class Repository extends HostedRepository {
  git(...args: string[]): Promise<string> {
    return git(this.gitDir, ...args);
  }

  async files(ref = "HEAD"): Promise<Record<string, string>> {
    const files = filesIn(this.gitDir, await this.#tree(ref));
    return Object.fromEntries(
      files.map(({ path, sha }) => [path, readObject(this.gitDir, sha).toString()]),
    );
  }

  async read(ref: string, path: string): Promise<string> {
    const entry = findEntry(this.gitDir, await this.#tree(ref), path);
    return readObject(this.gitDir, found(entry, `${ref} has no file ${path}`).sha).toString();
  }

  commit(branch: string, edits: Edits, options: CommitOptions = {}): Promise<string> {
    return this.#act(() => {
      const start = options.from
        ? this.resolve(options.from)
        : (this.tip(branch) ?? this.tip(this.defaultBranch));
      const sha = this.#write(start, edits, options);
      moveRef(this, `refs/heads/${branch}`, sha, options.by ?? PERSON);
      return sha;
    });
  }

  deleteBranch(name: string, { by = PERSON }: By = {}) {
    return this.#act(() => {
      found(this.tip(name), `${this.fullName} has no branch ${name}`);
      moveRef(this, `refs/heads/${name}`, ABSENT, by);
    });
  }

  restoreBranch(number: number, { by = PERSON }: By = {}) {
    const { head, headSha } = this.pull(number);
    return this.#act(() => moveRef(this, `refs/heads/${head}`, headSha, by));
  }

  tag(tag: string, options: TagOptions = {}): Promise<string> {
    return this.#act(() => {
      const sha = this.#commitToTag(tag, options);
      moveRef(this, `refs/tags/${tag}`, sha, options.by ?? PERSON);
      return sha;
    });
  }

  release(tag: string, options: ReleaseOptions = {}): Promise<Release> {
    return this.#act(() => {
      const { by = PERSON, notes = "", prerelease = false, draft = false, source } = options;
      const tagged = !source && !options.target && findCommit(this.gitDir, `refs/tags/${tag}`);
      const sha = tagged || this.#commitToTag(tag, options);
      const fields = { tag, target: sha, name: tag, notes, prerelease };
      checkRelease(this, fields, draft);
      if (!draft) moveRef(this, `refs/tags/${tag}`, sha, by);
      const release = draftRelease(this, fields, by);
      if (!draft) release.target = options.target ?? this.defaultBranch;
      if (options.publishedAt) {
        release.createdAt = timestamp(options.publishedAt);
        release.publishedAt = release.createdAt;
      }
      for (const [name, bytes] of Object.entries(options.assets ?? {}))
        release.addAsset(name, bytes);
      if (!draft) publishRelease(this, release, by);
      return release;
    });
  }

  publish(release: Release, { by = PERSON }: By = {}) {
    return this.#act(() => {
      checkRelease(this, release, false);
      publishRelease(this, release, by);
    });
  }

  openPull({ from = this, by = PERSON, base = this.defaultBranch, ...rest }: PullOptions) {
    return this.#act(() =>
      openPull(this, from, { title: `Merge ${rest.head}`, ...rest, base }, by),
    );
  }

  openIssue({ by = PERSON, ...wording }: By & { title: string; body?: string }) {
    return this.#act(() => openIssue(this, wording, by));
  }

  merge(number: number, { by = PERSON, ...options }: By & MergeOptions = {}) {
    return this.#act(() => mergePull(this, this.pull(number), options, by));
  }

  /** Gives the queue's commit, which follows the base or, if given, the entry before it. */
  enqueue(number: number, { by = PERSON, behind }: By & { behind?: string } = {}) {
    const pull = this.pull(number);
    return this.#act(() => enqueuePull(this, pull, behind ?? this.resolve(pull.base), by));
  }

  dequeue(number: number, { by = PERSON }: By = {}) {
    return this.#act(() => dequeuePull(this, this.pull(number), by));
  }

  close(number: number, { by = PERSON }: By = {}) {
    return this.#act(() => closeIssue(this, this.issue(number), by));
  }

  reopen(number: number, { by = PERSON }: By = {}) {
    return this.#act(() => reopen(this, this.issue(number), by));
  }

  setDraft(number: number, draft: boolean, { by = PERSON }: By = {}) {
    return this.#act(() => setDraft(this, this.pull(number), draft, by));
  }

  updateBranch(number: number, { by = PERSON }: By = {}) {
    return this.#act(() => updateBranch(this, this.pull(number), by));
  }

  revert(number: number, { by = PERSON }: By = {}) {
    return this.#act(() => revertPull(this, this.pull(number), by));
  }

  rename(fullName: string) {
    return this.#act(() => {
      const changes = { repository: { name: { from: this.name } } };
      this.takeName(fullName);
      emit(this, "repository", PERSON, () => ({ action: "renamed", changes }));
    });
  }

  comment(
    number: number,
    body: string,
    { bot = false, by = bot ? "automation" : PERSON }: By & { bot?: boolean } = {},
  ) {
    const login = bot && !by.endsWith("[bot]") ? `${by}[bot]` : by;
    return this.#act(() => addComment(this, this.issue(number), body, login));
  }

  review(number: number, { by = PERSON, ...review }: By & ReviewText) {
    return this.#act(() => submitReview(this, this.pull(number), review, by));
  }

  editComment(id: number, body: string, { by = PERSON }: By = {}) {
    return this.#act(() => editComment(this, id, body, by));
  }

  editBody(number: number, body: string, { by = PERSON }: By = {}) {
    return this.#act(() => editIssue(this, this.issue(number), { body }, by));
  }

  /** With `isNewRun`, it belongs to another run of its workflow, and so to a suite of its own. */
  check(
    ref: string,
    {
      name = "ci",
      conclusion,
      isNewRun,
      app = "github-actions",
    }: { app?: string; name?: string; conclusion: string | null; isNewRun?: boolean },
  ) {
    return this.#act(() => {
      const sha = this.resolve(ref);
      const running = this.checkRuns.find(
        (run) => run.app === app && run.name === name && run.headSha === sha && !run.conclusion,
      );
      const run = running ?? queueCheck(this, app, name, sha);
      if (isNewRun) run.suiteId = this.site.nextId();
      if (conclusion) completeCheck(this, run, conclusion);
      else run.status = "in_progress";
      return run;
    });
  }

  /** Presses "Re-run" on the last check run of a commit. */
  rerun(ref: string, what: "check_run" | "check_suite" = "check_run") {
    const run = found(this.checkRuns.findLast(({ headSha }) => headSha === this.resolve(ref)));
    return this.#act(() => rerequest(this, run, what, PERSON));
  }

  status(ref: string, state: Status["state"], { context = "ci", by = PERSON } = {}) {
    return this.#act(() => setStatus(this, { sha: this.resolve(ref), state, context }, by));
  }

  #act<T>(action: () => T | Promise<T>): Promise<T> {
    return this.site.webhooks.awaiting(action);
  }

  async #tree(ref: string): Promise<string> {
    const sha = findCommit(this.gitDir, ref);
    return sha ? treeOf(this.gitDir, sha) : this.git("rev-parse", "--verify", `${ref}^{tree}`);
  }

  #commitToTag(tag: string, { source, target, by = PERSON }: TagOptions): string {
    const start = target ? this.resolve(target) : this.tip(this.defaultBranch);
    return start && !source
      ? start
      : this.#write(start, source ?? {}, { message: `Release ${tag}`, by });
  }

  #write(
    start: string | undefined,
    edits: Edits,
    { message, amend, date, by = PERSON }: CommitOptions,
  ) {
    const previous = start ? readCommit(this.gitDir, start) : undefined;
    const amended = amend ? found(previous, "There is no commit to amend") : undefined;
    const person = this.site.identity(by);
    return writeCommit(this.gitDir, {
      tree: editTree(this.gitDir, previous?.tree, edits),
      parents: amended?.parents ?? (start ? [start] : []),
      author: amended?.author ?? person,
      committer: { ...person, date },
      message: message ?? amended?.message ?? `Update ${Object.keys(edits)[0] ?? "nothing"}`,
    });
  }
}
