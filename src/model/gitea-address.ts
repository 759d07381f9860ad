import type { ForgeOrigin } from "./origin.ts";

const ADDRESS = /^(?:git::)?(?:([a-z+]+):\/\/)?([^@/]+@)?([\w.-]+)(?:(:\d+)?\/|:)(.*)$/is;
// Gitea keeps these two names for routes of its own.
const REPOSITORY = /^(?!(?:api|attachments)\/)(\w[\w.-]*\/\.?\w[\w.-]*?)(?:\.git)?(?:[/?#]|$)/;

/** The repository that a URL names, if that is on the Gitea at `site`. No URL shows by itself that it is. */
export function originOnGitea(
  address: string | undefined,
  site: string | undefined,
): ForgeOrigin | undefined {
  const [, scheme, user, name, port = "", path = ""] = ADDRESS.exec(address ?? "") ?? [];
  if (!site || !name) return undefined;
  const { protocol, host, hostname, pathname } = new URL(`${site}/`);
  // SSH has a port of its own, and knows nothing of the folder that the site is served from.
  const isSsh = scheme ? /ssh/i.test(scheme) : !!user;
  const folder = isSsh ? "" : pathname.slice(1);
  const isThere = isSsh
    ? name.toLowerCase() === hostname
    : URL.parse(`${protocol}//${name}${port}`)?.host === host && path.startsWith(folder);
  const [, repository] = (isThere && REPOSITORY.exec(path.slice(folder.length))) || [];
  return repository ? { kind: "gitea", repository } : undefined;
}
