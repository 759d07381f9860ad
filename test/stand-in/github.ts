import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { answer, type GitHubRequest } from "./gateway.ts";
import { treeOf, writeCommit } from "./git/commits.ts";
import { initBare } from "./git/objects.ts";
import { listRefs, writeRef } from "./git/refs.ts";
import { installWorkflowGuard } from "./git/transport.ts";
import { type Edits, editTree } from "./git/trees.ts";
import { type Listener, listen } from "./http/listener.ts";
import { type Interceptor, Traffic } from "./http/traffic.ts";
import { type App, type AppOptions, registerApp } from "./model/app.ts";
import { announceSelection, install, uninstall } from "./model/installations.ts";
import type { Installation } from "./model/records.ts";
import { Site } from "./model/site.ts";
import type { Delivery } from "./model/webhooks.ts";
import { Repository } from "./repository.ts";

export type { Fault } from "./http/traffic.ts";
export type { Asset, CheckRun, Comment, Issue, Pull, Release } from "./model/records.ts";
export type { Delivery, Edits, GitHubRequest, Repository };

export interface RepositoryOptions {
  files?: Edits;
  private?: boolean;
  defaultBranch?: string;
  archived?: boolean;
  forkOf?: Repository;
}

export async function startGitHub(options: AppOptions = {}): Promise<GitHub> {
  const app = await registerApp(options);
  const site = new Site(await mkdtemp(join(tmpdir(), "stand-in-github-")), app);
  await installWorkflowGuard(site.folder);
  const traffic = new Traffic<GitHubRequest>();
  const listener = await listen(async (incoming) => answer(site, traffic, incoming));
  site.url = `http://${listener.host}`;
  return new GitHub(site, traffic, listener);
}

export class GitHub {
  readonly host: string;
  readonly url: string;
  readonly apiUrl: string;
  readonly app: App;
  readonly requests: GitHubRequest[];
  readonly deliveries: Delivery[];

  constructor(
    private readonly site: Site,
    private readonly traffic: Traffic<GitHubRequest>,
    private readonly listener: Listener,
  ) {
    this.host = listener.host;
    this.url = site.url;
    this.apiUrl = site.apiUrl;
    this.app = site.app;
    this.requests = traffic.requests;
    this.deliveries = site.webhooks.deliveries;
  }

  get webhookUrl(): string | undefined {
    return this.site.webhooks.url;
  }

  set webhookUrl(url: string | undefined) {
    this.site.webhooks.url = url;
  }

  createRepository(fullName: string, options: RepositoryOptions = {}): Promise<Repository> {
    return this.site.webhooks.awaiting(() => {
      const { forkOf, files = {} } = options;
      const repo = new Repository(this.site, fullName);
      repo.private = options.private ?? forkOf?.private ?? false;
      repo.archived = options.archived ?? false;
      repo.defaultBranch = options.defaultBranch ?? forkOf?.defaultBranch ?? "main";
      initBare(repo.gitDir, repo.defaultBranch, forkOf?.gitDir);
      if (forkOf) joinNetwork(repo, forkOf);
      if (Object.keys(files).length > 0) seed(repo, files);
      if (repo.installation) announceSelection(this.site, repo.installation, "added", [repo]);
      return repo;
    });
  }

  /** Without a list, the App is installed on all of the owner's repositories, now and later. */
  install(owner: string, repositories?: Repository[]): Promise<Installation> {
    return this.site.webhooks.awaiting(() => install(this.site, owner, repositories));
  }

  /** With a list, the installation stays and loses only those repositories. */
  uninstall(owner: string, repositories?: Repository[]): Promise<void> {
    return this.site.webhooks.awaiting(() => uninstall(this.site, owner, repositories));
  }

  personalToken(name: string, { isFineGrained = false } = {}): string {
    const { login } = this.site.account(name);
    return this.site.issueToken({ kind: "person", login, isFineGrained });
  }

  /** The App's own token, as a workflow may be given one. */
  installationToken(installation: Installation): string {
    const { login, permissions } = this.app;
    const grant = { login, installation, permissions, expiresAt: Date.now() + 3_600_000 };
    return this.site.issueToken({ kind: "installation", repositoryIds: undefined, ...grant });
  }

  /** Personal tokens stay valid. */
  expireTokens(): void {
    for (const grant of this.site.grants.values()) {
      if (grant.kind === "installation") grant.expiresAt = 0;
    }
  }

  delivered(): Promise<void> {
    return this.site.webhooks.idle();
  }

  redeliver(delivery: Delivery): Promise<Delivery> {
    return this.site.webhooks.redeliver(delivery);
  }

  holdDeliveries(): void {
    this.site.webhooks.hold();
  }

  /** Sends them one at a time. Any that `reorder` leaves out are recorded as failed. */
  releaseDeliveries(reorder?: (held: Delivery[]) => Delivery[]): Promise<void> {
    return this.site.webhooks.release(reorder);
  }

  intercept(interceptor: Interceptor<GitHubRequest>): () => void {
    return this.traffic.intercept(interceptor);
  }

  async close(): Promise<void> {
    await Promise.all([this.site.webhooks.stop(), this.listener.close()]);
    // A git process may still be finishing a request that was cut off.
    await rm(this.site.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

function joinNetwork(fork: Repository, parent: Repository): void {
  fork.parent = parent;
  parent.forks.push(fork);
  for (const [ref, sha] of listRefs(parent.gitDir, "refs/")) {
    if (/^refs\/(heads|tags)\//.test(ref)) writeRef(fork.gitDir, ref, sha);
  }
}

function seed(repo: Repository, files: Edits): void {
  const tip = repo.tip(repo.defaultBranch);
  const person = repo.site.identity("maintainer");
  const sha = writeCommit(repo.gitDir, {
    tree: editTree(repo.gitDir, tip && treeOf(repo.gitDir, tip), files),
    parents: tip ? [tip] : [],
    author: person,
    committer: person,
    message: "Add the first files",
  });
  writeRef(repo.gitDir, `refs/heads/${repo.defaultBranch}`, sha);
}
