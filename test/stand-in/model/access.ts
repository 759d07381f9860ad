import { permits, verifyJwt } from "./app.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { Refusal } from "./refusal.ts";
import type { Grant, InstallationGrant, Site } from "./site.ts";

export type Caller = Grant | { kind: "app" } | { kind: "anonymous" };

/** `take part` is a write that any person who sees the repository may make, such as a comment. */
export type Level = "read" | "take part" | "write";

export function identify(site: Site, token: string | undefined): Caller {
  if (token === undefined) return { kind: "anonymous" };
  if (token.split(".").length === 3) {
    verifyJwt(site.app, token);
    return { kind: "app" };
  }
  const grant = site.grants.get(token);
  if (!grant || (grant.kind === "installation" && grant.expiresAt <= Date.now())) {
    throw new Refusal(401, "Bad credentials");
  }
  return grant;
}

export function loginOf(caller: Caller): string {
  if (!("login" in caller)) throw new Refusal(401, "Requires authentication");
  return caller.login;
}

export function covers(grant: InstallationGrant, repo: HostedRepository): boolean {
  return repo.installation === grant.installation && (grant.repositoryIds?.has(repo.id) ?? true);
}

export function holds(
  caller: Caller,
  repo: HostedRepository,
  permission: string,
  level: "read" | "write",
): boolean {
  if (caller.kind === "installation") {
    return covers(caller, repo) && permits(caller.permissions, permission, level);
  }
  if (caller.kind === "person" && caller.isFineGrained && permission === "checks") return false;
  const role = caller.kind === "person" && repo.roleOf(caller.login);
  return Boolean(role && (level === "read" || !["read", "triage"].includes(role)));
}

export function forbidden(caller: Caller): Refusal {
  const holder = caller.kind === "person" ? "personal access token" : "integration";
  return new Refusal(403, `Resource not accessible by ${holder}`);
}

export function authorize(
  caller: Caller,
  repo: HostedRepository,
  permission: string,
  level: Level,
): void {
  if (caller.kind === "app") throw new Refusal(401, "Bad credentials");
  if (repo.private && !holds(caller, repo, "metadata", "read")) throw new Refusal(404, "Not Found");
  if (level === "read") {
    if (repo.private && !holds(caller, repo, permission, level)) throw forbidden(caller);
    return;
  }
  if (caller.kind === "anonymous") throw new Refusal(401, "Requires authentication");
  const open = level === "take part" && caller.kind === "person";
  if (!open && !holds(caller, repo, permission, "write")) throw forbidden(caller);
  if (repo.archived) throw new Refusal(403, "Repository was archived so is read-only.");
}
