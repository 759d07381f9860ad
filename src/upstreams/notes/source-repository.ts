import { originOnGitea } from "../../model/gitea-address.ts";
import { type Origin, originId } from "../../model/origin.ts";
import type { Move } from "../../model/plan.ts";
import type { Release } from "../../model/release.ts";
import { compareVersions, parseVersion, type Version } from "../../model/version.ts";
import { NotFound } from "../../net/failure.ts";
import type { ReleaseMetadata } from "../metadata.ts";
import type { ForgeSites, UpstreamClient } from "../source.ts";
import { Upstream } from "../upstream.ts";
import { type Span, spanOf } from "./span.ts";

export interface NotesAccess extends ForgeSites {
  upstreamClient: UpstreamClient;
}

/** A chart's or an image's move, with what its two releases say of themselves. */
export interface DescribedMove extends Move {
  /** The chart's name, or the last part of the image's. */
  name: string;
  metadata: ReleaseMetadata;
  heldMetadata: ReleaseMetadata | undefined;
}

export interface SourceSpan extends Span {
  origin: Origin;
  /** These are releases of the application that a chart installs. */
  isOfApplication: boolean;
}

const MAX_SOURCES = 3;

/** The same move in the first named repository that has a tag for it. */
export async function spanInSource(
  move: DescribedMove,
  { upstreamClient, ...sites }: NotesAccess,
): Promise<SourceSpan | undefined> {
  const named = move.metadata.sources.flatMap((url) => namedOrigin(url, sites) ?? []);
  const origins = new Map(named.map((origin) => [originId(origin), origin]));
  for (const [id, origin] of [...origins].slice(0, MAX_SOURCES)) {
    const open = (prefix: string): Upstream =>
      new Upstream(id, origin, `${prefix}{{version}}`, upstreamClient);
    try {
      const span = await spanAmongTags(move, open);
      if (span) return { ...span, origin };
    } catch (error) {
      // Many public images are built from private repositories.
      if (!(error instanceof NotFound)) throw error;
    }
  }
  return undefined;
}

/** An upstream chooses this address, so no host is asked but our own forges and github.com. */
function namedOrigin(address: string, { githubUrl, giteaUrl }: ForgeSites): Origin | undefined {
  const onGitea = originOnGitea(address, giteaUrl);
  if (onGitea) return onGitea;
  const url = URL.parse(address.replace(/^git@([^:]+):/, "https://$1/"));
  const [, repository] =
    /^\/([\w-]+\/\.?\w[\w.-]*?)(?:\.git)?(?:\/|$)/.exec(url?.pathname ?? "") ?? [];
  if (!url || !repository) return undefined;
  const host = url.host.replace(/^www\./, "");
  if (host === new URL(githubUrl).host) return { kind: "github", repository };
  return host === "github.com" ? { kind: "github", host, repository } : undefined;
}

async function spanAmongTags(
  { name, from, release, metadata, heldMetadata }: DescribedMove,
  open: (prefix: string) => Upstream,
): Promise<Omit<SourceSpan, "origin"> | undefined> {
  const ofCharts = ["chart-", "helm-chart-", "helm-", "chart/"].flatMap((word) => [
    `${name}-${word}`,
    word,
  ]);
  for (const prefix of [...(metadata.isChart ? ofCharts : []), `${name}-`, `${name}/`]) {
    const upstream = open(prefix);
    const own = await tagged(upstream, release.version);
    if (own) return { ...(await spanOf(upstream, from, own)), isOfApplication: false };
  }
  const plain = open("");
  const own = await tagged(plain, release.version);
  const application = await tagged(plain, parseVersion(metadata.appVersion ?? ""));
  // Plain tags count either the chart or its application. With both there, the lower is an old namesake.
  if (!application || (own && compareVersions(own.version, application.version) >= 0))
    return own && { ...(await spanOf(plain, from, own)), isOfApplication: false };
  const held = parseVersion(heldMetadata?.appVersion ?? "");
  if (held && compareVersions(held, application.version) === 0) return undefined;
  return { ...(await spanOf(plain, held, application)), isOfApplication: true };
}

/** An image's variant, such as `-alpine`, is seldom part of its source's tag. */
async function tagged(upstream: Upstream, wanted?: Version): Promise<Release | undefined> {
  if (!wanted) return undefined;
  const releases = await upstream.releases();
  const find = (like: Version): Release | undefined =>
    releases.find(
      ({ version }) => version.variant === like.variant && compareVersions(version, like) === 0,
    );
  return find(wanted) ?? find({ ...wanted, variant: "", build: "" });
}
