import { fullRepository, isRepository } from "./image.ts";

/** A repository on a forge. With no `host`, on the GitHub or the Gitea that the operator has named. */
export interface ForgeOrigin {
  kind: "github" | "gitea";
  host?: string;
  repository: string;
}

/** Where an upstream releases. */
export type Origin =
  | ForgeOrigin
  | { kind: "oci"; repository: string }
  /** `repository` is a URL with no trailing slash. */
  | { kind: "helm"; repository: string; chart: string };

export function isOnForge(origin: Origin): origin is ForgeOrigin {
  return origin.kind === "github" || origin.kind === "gitea";
}

/** An origin's one key, such as `github:acme/owl`. A forge's names ignore letter case. */
export function originId(origin: Origin): string {
  return isOnForge(origin) ? sourceOf(origin).toLowerCase() : sourceOf(origin);
}

/** An origin as rules and `outdated` spell it: `oci:docker.io/library/redis`. */
export function sourceOf(origin: Origin): string {
  return `${origin.kind}:${describeOrigin(origin)}`;
}

export function describeOrigin(origin: Origin): string {
  if (origin.kind === "helm") return `${origin.repository}/${origin.chart}`;
  return isOnForge(origin) && origin.host
    ? `${origin.host}/${origin.repository}`
    : origin.repository;
}

/** A Helm repository's URL in its one spelling, without any login. One with a query is none. */
export function helmRepository(text: string): string | undefined {
  const url = /^https?:\/\/[^\s?#]+$/i.test(text) ? URL.parse(text) : undefined;
  if (!url) return undefined;
  const folders = url.pathname.split("/");
  while (["", "index.yaml"].includes(folders.at(-1) ?? "/")) folders.pop();
  return url.origin + folders.join("/");
}

/** Where a chart of a repository releases. With no `chart`, a registry's URL names it itself. */
export function chartOrigin(repository: string, chart?: string): Origin | undefined {
  if (!repository.startsWith("oci://")) {
    const url = helmRepository(repository);
    return url && chart ? { kind: "helm", repository: url, chart } : undefined;
  }
  const base = repository.replace(/^oci:\/\/|(?<!\/)\/+$/g, "");
  const path = chart ? `${base}/${chart}` : base;
  return isRepository(path) ? { kind: "oci", repository: fullRepository(path) } : undefined;
}
