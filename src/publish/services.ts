import type { PublishConfig } from "../config/publish.ts";
import type { Identity, Repository } from "../forge/github/repository.ts";
import type { Clone } from "../git/clone.ts";
import type { Templates } from "../messages/templates.ts";
import { Refusal } from "../model/finding.ts";
import type { Http } from "../net/http.ts";
import type { Registry } from "../net/registry.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import type { Destination } from "./destinations/destination.ts";
import { GitHubReleases } from "./destinations/github-release.ts";
import { ociDestination } from "./destinations/oci.ts";
import { PagesIndex } from "./destinations/pages-index.ts";

/** All that publishing may use. The App and `chartwright publish` each make their own. */
export interface PublishServices {
  /** Missing on a command line that has no token, or whose checkout is not GitHub's. */
  repository: Repository | undefined;
  /** A clone that may push the index. */
  pages: Clone;
  botUser: Identity;
  http: Http;
  registry: Registry;
  upstreamClient: UpstreamClient;
  templates: Templates;
  helm: string;
}

/** The index comes last, since nothing is indexed before it can be downloaded. */
export function destinationsOf(
  services: PublishServices,
  { githubRelease, index, oci }: PublishConfig,
): Destination[] {
  const { repository, pages: clone, botUser: author, http, registry } = services;
  if (githubRelease && !repository)
    throw new Refusal(
      "publish-refused",
      "`githubRelease` needs GITHUB_TOKEN, and an `origin` on GitHub.",
    );
  const releases = githubRelease && repository && new GitHubReleases(repository, githubRelease.tag);
  const pages =
    index &&
    new PagesIndex({ ...index, url: indexUrl(repository, index), clone, author, http, releases });
  return [releases, oci ? ociDestination(registry, oci) : undefined, pages].filter(
    (found) => found !== undefined,
  );
}

/** Where github.com serves a pages branch, unless the config knows better. */
export function indexUrl(
  repository: Repository | undefined,
  { url, path }: NonNullable<PublishConfig["index"]>,
): string | undefined {
  if (url || !repository?.data.clone_url.startsWith("https://github.com/")) return url;
  const site = `${repository.at.owner.toLowerCase()}.github.io`;
  const parts = [
    site,
    ...(repository.at.repo.toLowerCase() === site ? [] : [repository.at.repo]),
    ...path.split("/").slice(0, -1),
  ];
  return `https://${parts.join("/")}`;
}
