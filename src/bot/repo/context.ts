import type { Octokit } from "octokit";
import type { LockTime } from "../../charts/lock.ts";
import { CONFIG_PATHS, ConfigError, type ConfigFile, loadConfig } from "../../config/load.ts";
import { type Config, configSchema, onBranch } from "../../config/schema.ts";
import { unlessStatus } from "../../forge/github/client.ts";
import { Issues } from "../../forge/github/issues.ts";
import { type Pull, Pulls } from "../../forge/github/pulls.ts";
import { type Identity, type Repository, sameLogin } from "../../forge/github/repository.ts";
import type { Clone } from "../../git/clone.ts";
import type { Templates } from "../../messages/templates.ts";
import type { Finding } from "../../model/finding.ts";
import type { FileTree } from "../../model/tree.ts";
import type { Http } from "../../net/http.ts";
import type { Registry } from "../../net/registry.ts";
import { PlanContext } from "../../plan/context.ts";
import type { FactStore } from "../../queue/fact-store.ts";
import { nameMatcher } from "../../text/glob.ts";
import type { UpstreamClient } from "../../upstreams/source.ts";
import { SAID } from "./markers.ts";
import type { Reviews } from "./reviews.ts";

export const BRANCH_PREFIX = "chartwright/";

/** All that one repository's job may use. The App and `chartwright run` each make their own. */
export interface RepoServices {
  /** The job's name in the fact store. */
  job: string;
  repository: Repository;
  botUser: Identity;
  clone: Clone;
  upstreamClient: UpstreamClient;
  /** For hosts that the config names. The registry client has this repository's logins. */
  http: Http;
  registry: Registry;
  /** A client for another repository, which sees only what this one may see. */
  reader(fullName: string): Promise<Octokit>;
  /** Whether this repository may show the files and links of that private one. */
  mayShow(fullName: string): boolean;
  templates: Templates;
  reviews: Reviews;
  factStore: FactStore;
}

/** A branch that we keep up to date, at the tip that was fetched. */
export interface BaseBranch {
  name: string;
  tip: string;
  planContext: PlanContext;
}

export interface ConfigProblem {
  branch: string;
  findings: Finding[];
}

/** One look at a repository: its branches, its config and its open pull requests. */
export class RepoContext {
  readonly pulls: Pulls;
  readonly issues: Issues;
  /** The default branch's, over the organisation's. */
  config: Config = configSchema.parse({});
  isConfigured = false;
  tips = new Map<string, string>();
  open: Pull[] = [];
  /** The default branch comes first. */
  readonly bases = new Map<string, BaseBranch>();
  readonly configProblems: ConfigProblem[] = [];

  private constructor(readonly services: RepoServices) {
    this.pulls = new Pulls(services.repository);
    this.issues = new Issues(services.repository, services.botUser);
  }

  static async begin(services: RepoServices): Promise<RepoContext> {
    const repo = new RepoContext(services);
    // Listed before the fetch: a pull request that is merged in between is then found needless,
    // whereas the other way round its change would be offered again.
    repo.open = await repo.pulls.open();
    repo.tips = await services.clone.refresh();
    await repo.#readBases();
    return repo;
  }

  get defaultBranch(): string {
    return this.services.repository.data.default_branch;
  }

  isOurs({ author, isFromFork, branch }: Pull): boolean {
    return (
      sameLogin(author, this.services.botUser.login) &&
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
    return { name, tip, planContext: new PlanContext(tree, config, this.services.upstreamClient) };
  }

  /** Another tree, seen through a base's config: a pull request's own copy is never obeyed. */
  planContextLike({ planContext }: BaseBranch, tree: FileTree): PlanContext {
    return new PlanContext(tree, planContext.config, this.services.upstreamClient);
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
    return (await this.issues.ourComments(number)).some((body) => SAID.read(body)?.id === id);
  }

  async commentOnce(number: number, id: string, template: string, view: object): Promise<void> {
    if (await this.hasCommented(number, id)) return;
    const text = this.services.templates.markdown(template, view);
    await this.issues.comment(number, SAID.write({ id }, text));
  }

  async #readBases(): Promise<void> {
    const { defaultBranch } = this;
    const tip = this.tips.get(defaultBranch);
    if (!tip) return;
    const tree = await this.services.clone.tree(tip);
    this.isConfigured = CONFIG_PATHS.some((path) => tree.paths().includes(path));
    if (!this.isConfigured) return;
    await this.#noting(defaultBranch, async () => {
      this.config = (await loadConfig(tree, await this.#organisationConfig())) ?? this.config;
    });
    if (this.configProblems.length > 0) return;
    const { branches } = this.config;
    const isWanted = branches ? nameMatcher(branches) : (name: string) => name === defaultBranch;
    for (const name of new Set([defaultBranch, ...this.tips.keys()])) {
      if (!isWanted(name) || name.startsWith(BRANCH_PREFIX)) continue;
      await this.#noting(name, async () => {
        const base = await this.base(name);
        if (base) this.bases.set(name, base);
      });
    }
  }

  async #noting(branch: string, read: () => Promise<void>): Promise<void> {
    try {
      await read();
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      this.configProblems.push({ branch, findings: error.findings });
    }
  }

  async #organisationConfig(): Promise<ConfigFile | undefined> {
    const { owner } = this.services.repository.at;
    const { rest } = await this.services.reader(`${owner}/.github`);
    const at = { owner, repo: ".github" };
    // The listing costs one request where there is no config, whichever way it may be spelled.
    const folder = (await unlessStatus([404], rest.repos.getContent({ ...at, path: ".github" })))
      ?.data;
    const entry = [folder ?? []].flat().find(({ path }) => CONFIG_PATHS.includes(path));
    if (!entry) return undefined;
    const { content } = (await rest.git.getBlob({ ...at, file_sha: entry.sha })).data;
    const text = Buffer.from(content, "base64").toString();
    return { path: `${owner}/.github/${entry.path}`, text };
  }
}
