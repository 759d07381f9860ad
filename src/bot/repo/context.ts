import type { LockTime } from "../../charts/lock.ts";
import {
  CONFIG_PATHS,
  ConfigError,
  type ConfigFile,
  loadConfig,
  loadDefaults,
} from "../../config/load.ts";
import { type Config, configSchema, onBranch } from "../../config/schema.ts";
import { sameLogin } from "../../forge/forge.ts";
import type { Issues } from "../../forge/issues.ts";
import type { Pull, Pulls } from "../../forge/pulls.ts";
import type { MarkdownViews } from "../../messages/views.ts";
import type { Finding } from "../../model/finding.ts";
import type { Timeline } from "../../model/history.ts";
import { once } from "../../model/memo.ts";
import type { FileTree } from "../../model/tree.ts";
import { PlanContext } from "../../plan/context.ts";
import { isFollowed } from "../../targets/target.ts";
import { nameMatcher } from "../../text/glob.ts";
import { SAID, stateOf } from "./markers.ts";
import { discoveredAt, type ResolvedTip, resolveTip } from "./resolve-tip.ts";
import type { RepoServices } from "./services.ts";

export const BRANCH_PREFIX = "chartwright/";

/** A branch that we keep up to date, at the tip that was fetched. */
export interface BaseBranch extends Omit<ResolvedTip, "context"> {
  name: string;
  tip: string;
  planContext: PlanContext;
  timeline: Timeline;
}

export interface ConfigProblem {
  branch: string;
  findings: Finding[];
}

/** One look at a repository: its branches, its config and its open pull requests. */
export class RepoContext {
  readonly pulls: Pulls;
  readonly issues: Issues;
  /** The one time by which a job judges what is due. */
  readonly now = Date.now();
  /** The default branch's, over the organisation's. */
  config: Config = configSchema.parse({});
  hasOwnConfig = false;
  /** By a file of its own, or by its organisation's `discover`. */
  isConfigured = false;
  /** It has no config, and discovery finds nothing in it to follow. */
  isEmpty = false;
  tips = new Map<string, string>();
  open: Pull[] = [];
  /** The default branch comes first. */
  readonly bases = new Map<string, BaseBranch>();
  readonly configProblems: ConfigProblem[] = [];

  private constructor(
    readonly services: RepoServices,
    private readonly listAll: boolean,
  ) {
    this.pulls = services.forge.pulls;
    this.issues = services.forge.issues;
  }

  /** With `listAll`, each base also says what a config without `discover` leaves out. */
  static async begin(services: RepoServices, { listAll = false } = {}): Promise<RepoContext> {
    const repo = new RepoContext(services, listAll);
    // Listed before the fetch: a pull request that is merged in between is then found needless,
    // whereas the other way round its change would be offered again.
    repo.open = await repo.pulls.open();
    repo.tips = await services.clone.refresh();
    await repo.#readBases();
    return repo;
  }

  get defaultBranch(): string {
    return this.services.forge.repo.defaultBranch;
  }

  isOurs({ author, isFromFork, branch }: Pull): boolean {
    return (
      sameLogin(author, this.services.forge.botUser.login) &&
      !isFromFork &&
      branch.startsWith(BRANCH_PREFIX)
    );
  }

  /** Whether a config error keeps us from knowing what this branch wants. */
  isUnreadable(name: string): boolean {
    return this.configProblems.some(
      ({ branch }) => branch === name || branch === this.defaultBranch,
    );
  }

  /** Any branch as a base, whether or not it is one of `branches`. */
  async base(name: string, { withoutConfig = false } = {}): Promise<BaseBranch | undefined> {
    const tip = this.tips.get(name);
    if (!tip || this.bases.has(name)) return this.bases.get(name);
    const tree = await this.services.clone.tree(tip);
    const isDefault = name === this.defaultBranch;
    const own = isDefault || withoutConfig ? undefined : await loadConfig(tree);
    const config = isDefault ? this.config : onBranch(this.config, own);
    const listAll = this.listAll && this.isConfigured;
    const ours = this.open.filter((pull) => this.isOurs(pull) && pull.base === name);
    const timeline: Timeline = {
      now: this.now,
      history: once(async () => this.services.clone.history(tip)),
      waived: new Set(ours.flatMap(({ body }) => stateOf(body).promoted ?? [])),
    };
    const options = { listAll, timeline };
    const { context, ...rest } = await resolveTip(this.services, tip, config, options);
    return { name, tip, planContext: context, timeline, ...rest };
  }

  /** As `base`, but a mistake in its config does not keep a pull request from being checked. */
  baseToCheck(name: string): Promise<BaseBranch | undefined> {
    return this.base(name).catch((error) => {
      if (!(error instanceof ConfigError)) throw error;
      return this.base(name, { withoutConfig: true });
    });
  }

  /** Another tree, seen through a base's config: a pull request's own copy is never obeyed. */
  planContextLike({ planContext }: BaseBranch, tree: FileTree): PlanContext {
    return new PlanContext(tree, planContext.config, this.services.upstreamClient, planContext);
  }

  /** For a plan that this branch may hold already, which must then come out the same. */
  async lockTime(base: BaseBranch, branch?: string): Promise<LockTime> {
    const head = branch && this.tips.get(branch);
    const proposed = head
      ? base.planContext.packages.patched(await this.services.clone.tree(head))
      : undefined;
    return { now: new Date(), proposed };
  }

  async hasCommented(number: number, id: string): Promise<boolean> {
    return (await this.issues.ourComments(number)).some(({ body }) => SAID.read(body)?.id === id);
  }

  async commentOnce<Name extends keyof MarkdownViews>(
    number: number,
    id: string,
    template: Name,
    view: MarkdownViews[Name],
  ): Promise<void> {
    if (await this.hasCommented(number, id)) return;
    const text = this.services.templates.markdown(template, view);
    await this.issues.comment(number, SAID.write({ id }, text));
  }

  async #readBases(): Promise<void> {
    const { defaultBranch } = this;
    const tip = this.tips.get(defaultBranch);
    if (!tip) return;
    await this.#collectingProblems(defaultBranch, () => this.#readConfig(tip));
    if (!this.isConfigured || this.configProblems.length > 0) return;
    const { branches } = this.config;
    const isWanted = branches ? nameMatcher(branches) : (name: string) => name === defaultBranch;
    for (const name of new Set([defaultBranch, ...this.tips.keys()])) {
      if (!isWanted(name) || name.startsWith(BRANCH_PREFIX)) continue;
      await this.#collectingProblems(name, async () => {
        const base = await this.base(name);
        if (base) this.bases.set(name, base);
      });
    }
  }

  async #readConfig(tip: string): Promise<void> {
    const tree = await this.services.clone.tree(tip);
    this.hasOwnConfig = CONFIG_PATHS.some((path) => tree.paths().includes(path));
    this.isConfigured = this.hasOwnConfig;
    if (this.hasOwnConfig) {
      this.config = (await loadConfig(tree, await this.#organisationConfig())) ?? this.config;
      return;
    }
    if (this.services.forge.repo.isFork) return;
    this.isEmpty = !(await discoveredAt(this.services, tip)).found.some(isFollowed);
    const organisation = this.isEmpty ? undefined : await this.#organisationConfig();
    const defaults = organisation && (await loadDefaults(organisation));
    if (!defaults?.discover) return;
    this.config = defaults;
    this.isConfigured = true;
  }

  async #collectingProblems(branch: string, read: () => Promise<void>): Promise<void> {
    try {
      await read();
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      this.configProblems.push({ branch, findings: error.findings });
    }
  }

  async #organisationConfig(): Promise<ConfigFile | undefined> {
    const { forge } = this.services;
    for (const folder of forge.configFolders) {
      const fullName = `${forge.repo.owner}/${folder}`;
      const file = await (await forge.other(fullName)).findFile(folder, CONFIG_PATHS);
      if (file) return { path: `${fullName}/${file.path}`, text: file.text };
    }
    return undefined;
  }
}
