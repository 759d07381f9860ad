import type { MergeResult, Pull, Pulls, PullText } from "../../forge/pulls.ts";
import { PULL, type PullState, sameBody, stateOf } from "../repo/markers.ts";
import type { UpdateBranch } from "../updates/update-branch.ts";

/**
 * The pull request of one update branch while it is synced, with what its marker is to say. All
 * writes to either go through here, so even a sync that fails halfway knows what it has done.
 */
export class ManagedPull {
  #update: UpdateBranch;

  constructor(
    private readonly pulls: Pulls,
    update: UpdateBranch,
  ) {
    this.#update = update;
  }

  /** As it is now. */
  get update(): UpdateBranch {
    return this.#update;
  }

  /** It reaches the forge with the next write. */
  setState(fields: Partial<PullState>): void {
    this.#update = { ...this.#update, state: { ...this.#update.state, ...fields } };
  }

  async create({ title, body }: PullText, draft: boolean): Promise<Pull> {
    const { base, branch, state } = this.#update;
    return this.#keep(
      await this.pulls.create({ title, body: PULL.write(state, body), base, branch, draft }),
    );
  }

  /** The list of open pull requests may lag behind a merge. */
  async refresh(): Promise<Pull | undefined> {
    const { pull } = this.#update;
    return pull && this.#keep(await this.pulls.get(pull.number));
  }

  /** Makes it a draft for this cause or, with none, ends a draft that we made. */
  async setDraft(cause: string | undefined): Promise<void> {
    const { pull, state } = this.#update;
    // A draft that a person made is theirs to end.
    if (!pull || state.draft === cause || (pull.draft && !state.draft)) return;
    const draft = !!cause;
    if (pull.draft !== draft && (await this.pulls.setDraft(pull, draft)))
      this.#keep({ ...pull, draft });
    this.setState({ draft: cause });
  }

  /** Writes the state, and any new text, if that changes anything. */
  async save(text: Partial<PullText> = {}): Promise<void> {
    const { pull, state } = this.#update;
    if (pull?.state !== "open") return;
    const body = PULL.write(state, text.body ?? pull.body);
    if (sameBody(body, pull.body) && (text.title ?? pull.title) === pull.title) return;
    const saved = this.#keep(await this.pulls.update(pull.number, { ...text, body }));
    // It ended while we worked. Its marker must go on saying what was merged or declined.
    if (saved.state !== "open")
      this.#keep(await this.pulls.update(pull.number, { title: pull.title, body: pull.body }));
  }

  async close(): Promise<void> {
    const { pull, state } = this.#update;
    if (!pull) return;
    const body = PULL.write({ ...state, retired: true }, pull.body);
    this.#keep(await this.pulls.update(pull.number, { body, state: "closed" }));
  }

  async merge(head: string): Promise<MergeResult> {
    const { pull } = this.#update;
    if (!pull) return { merged: false };
    const result = await this.pulls.merge(pull.number, head);
    if (result.merged) this.#keep({ ...pull, state: "merged" });
    if (result.isQueued) {
      this.setState({ queued: head });
      await this.save();
    }
    return result;
  }

  /** Whether it is in a merge queue, and stays there. A command that changes it takes it out. */
  async staysQueued(branches: Iterable<string>): Promise<boolean> {
    const { pull, state, order } = this.#update;
    if (pull?.state !== "open") return false;
    const saved = stateOf(pull.body);
    // The queue's branches come only some time after we have joined it.
    if (!(await this.pulls.isQueued(pull, saved.queued === pull.head ? undefined : branches)))
      return false;
    const wishes = ({ hold, level, choices }: PullState): string =>
      JSON.stringify([hold, level, choices]);
    if (!order && wishes(state) === wishes(saved)) {
      this.setState({ queued: pull.head });
      await this.save();
      return true;
    }
    await this.pulls.dequeue(pull);
    this.setState({ queued: undefined });
    return false;
  }

  #keep(pull: Pull): Pull {
    this.#update = { ...this.#update, pull };
    return pull;
  }
}
