import { installationShape, userShape } from "../shapes/accounts.ts";
import { briefRepositoryShape } from "../shapes/repositories.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import type { Installation } from "./records.ts";
import { found } from "./refusal.ts";
import type { Site } from "./site.ts";

export function install(site: Site, owner: string, repos?: HostedRepository[]): Installation {
  const stranger = repos?.find((repo) => repo.owner.toLowerCase() !== owner.toLowerCase());
  if (stranger) throw new Error(`${stranger.fullName} does not belong to ${owner}`);
  const existing = site.installations.get(owner.toLowerCase());
  const before = new Set(existing ? site.installedRepositories(existing) : []);
  const installation = existing ?? {
    id: site.nextId(),
    owner: site.account(owner, "Organization").login,
    repositoryIds: new Set<number>(),
  };
  site.installations.set(owner.toLowerCase(), installation);
  if (!repos) installation.repositoryIds = "all";
  else if (installation.repositoryIds !== "all") {
    for (const repo of repos) installation.repositoryIds.add(repo.id);
  }
  const added = site.installedRepositories(installation).filter((repo) => !before.has(repo));
  if (existing) announceSelection(site, installation, "added", added);
  else
    announce(site, installation, "installation", { action: "created", repositories: brief(added) });
  return installation;
}

export function uninstall(site: Site, owner: string, repos?: HostedRepository[]): void {
  const installation = found(site.installations.get(owner.toLowerCase()), `No App on ${owner}`);
  const installed = site.installedRepositories(installation);
  if (repos) {
    const kept = installed.filter((repo) => !repos.includes(repo));
    installation.repositoryIds = new Set(kept.map((repo) => repo.id));
    announceSelection(site, installation, "removed", repos);
    return;
  }
  site.installations.delete(owner.toLowerCase());
  for (const [token, grant] of site.grants) {
    if (grant.kind === "installation" && grant.installation === installation) {
      site.grants.delete(token);
    }
  }
  announce(site, installation, "installation", {
    action: "deleted",
    repositories: brief(installed),
  });
}

export function announceSelection(
  site: Site,
  installation: Installation,
  action: "added" | "removed",
  repos: HostedRepository[],
): void {
  if (repos.length === 0) return;
  announce(site, installation, "installation_repositories", {
    action,
    repository_selection: installation.repositoryIds === "all" ? "all" : "selected",
    repositories_added: action === "added" ? brief(repos) : [],
    repositories_removed: action === "removed" ? brief(repos) : [],
  });
}

const brief = (repos: HostedRepository[]) => repos.map(briefRepositoryShape);

function announce(site: Site, installation: Installation, event: string, fields: object): void {
  const payload = {
    ...fields,
    installation: installationShape(site, installation),
    requester: null,
    sender: userShape(site, "maintainer"),
  };
  site.webhooks.send({ event, payload, installationId: installation.id, repositoryId: null });
}
