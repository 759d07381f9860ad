import { type Config, configSchema } from "../config/schema.ts";
import { byReleases, type Confirm, confirmGuesses, DISTRUST, TRUST } from "../discover/confirm.ts";
import { discover } from "../discover/discover.ts";
import { confirmProviders } from "../discover/provider-origins.ts";
import type { Discovered, SeenReference } from "../discover/resolution.ts";
import { resolve } from "../discover/resolve.ts";
import { type Finding, ifReadable } from "../model/finding.ts";
import type { Timeline } from "../model/history.ts";
import type { FileTree } from "../model/tree.ts";
import type { Reference } from "../targets/target.ts";
import type { UpstreamClient } from "../upstreams/source.ts";
import { PlanContext } from "./context.ts";

/** A tree with every upstream that it follows, and what became of each reference in it. */
export interface ResolvedRepository {
  context: PlanContext;
  seen: SeenReference[];
  /** A warning for each file that discovery could not read. */
  unread: Finding[];
}

export interface ResolveOptions {
  /** Without it, nothing that must wait for another environment is due. */
  timeline?: Timeline;
  /** Also find what a config without `discover` leaves out. */
  listAll?: boolean;
  /** How guesses are settled, if not by asking the upstreams. */
  confirm?: Confirm;
  /** For a caller that keeps what was discovered in a tree. It is given the tree less `ignore`. */
  discover?(tree: FileTree, giteaUrl?: string): Promise<Discovered>;
}

/** The one way for the command line and the App to learn what a tree follows. */
export async function resolveRepository(
  tree: FileTree,
  config: Config,
  client: UpstreamClient,
  options: ResolveOptions = {},
): Promise<ResolvedRepository> {
  const written = new PlanContext(tree, config, client);
  const hasPolicy =
    config.rules.length > 0 ||
    [...config.upstreams.values()].some(({ enabled, after }) => enabled === false || after);
  const isSearched = config.discover || options.listAll;
  if (!isSearched && !hasPolicy) return { context: written, seen: [], unread: [] };

  const { found, unread } = isSearched
    ? await (options.discover ?? discover)(written.tree, client.sites?.giteaUrl)
    : { found: [], unread: [] };
  // What is not followed is not worth a request.
  const confirm = options.confirm ?? (config.discover ? byReleases(client) : TRUST);
  const references = await writtenReferences(written);
  const isAsked = config.discover && confirm !== TRUST && confirm !== DISTRUST;
  const traced = isAsked ? await confirmProviders(found, { config, references }, client) : found;
  const confirmed = await confirmGuesses(traced, confirm);
  const { upstreams, seen } = resolve(written.tree, confirmed, { config, references });
  const context =
    config.discover || hasPolicy
      ? new PlanContext(tree, { ...config, upstreams }, client, options.timeline)
      : written;
  return { context, seen, unread };
}

/** A target that fails is reported when its upstream is planned. The others still claim theirs. */
async function writtenReferences({
  followed,
  packages,
  tree,
}: PlanContext): Promise<Map<string, Reference[]>> {
  const entries = [...followed].map(async ([name, one]): Promise<[string, Reference[]]> => {
    const { config, upstream } = one;
    const all = await ifReadable(one.references);
    if (all) return [name, all];
    const each = config.updates.map((target) =>
      ifReadable(() => packages.references([target], { tree, upstream })),
    );
    return [name, (await Promise.all(each)).flatMap((own) => own ?? [])];
  });
  return new Map(await Promise.all(entries));
}

/** What a repository with no config is planned with. */
export function discoveringConfig(): Config {
  return configSchema.parse({ discover: true });
}
