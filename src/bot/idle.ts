import { CONFIG_PATHS } from "../config/load.ts";
import type { Fact } from "../queue/fact-store.ts";
import { CHART_READERS } from "../targets/gitops/readers.ts";
import type { RepoContext } from "./repo/context.ts";
import { NOTHING_FOUND } from "./repo/facts.ts";
import { shortDigest } from "./repo/markers.ts";
import type { JobContext, RepoServices } from "./repo/services.ts";
import { chartFacts } from "./share-facts.ts";
import type { UpdateResult } from "./updates/result.ts";
import { hasOpenPull } from "./updates/update-branch.ts";

/** A later release of ours may find more in the same files. */
const NOTHING_FOUND_LIFE_MS = 7 * 24 * 3_600_000;
const MANIFEST = /\.ya?ml$|(^|\/)(k8s|kubernetes|manifests|deploy)\/.*\.json$/i;
const OTHER_TOOLS =
  /^\.(github|gitea|forgejo|circleci)\/|(^|\/)(\.[^/]*|(pnpm-[a-z]+|mkdocs|codecov|openapi|swagger)\.\w+)$/i;

/** Most repositories of an organisation are none of our business, and are never cloned. */
export async function skipIfIdle(
  services: RepoServices,
  { messages, ack }: JobContext,
): Promise<boolean> {
  const { forge, clone, factStore, job } = services;
  if (forge.repo.isReadOnly) {
    for (const { id } of messages) await ack(id);
    await factStore.replace(job, []);
    return true;
  }
  const last = NOTHING_FOUND.among(await factStore.factsOf(job)).find(
    ({ at }) => Date.now() - at < NOTHING_FOUND_LIFE_MS,
  );
  if (messages.length > 0 || (clone.exists && !last)) return false;
  const files = await forge.files();
  if (!files) return !!last && last.tip === (await forge.tip(forge.repo.defaultBranch));
  const paths = [...files.keys()];
  if (CONFIG_PATHS.some((path) => files.has(path))) return false;
  if (last?.files === digestOfFiles(paths, (path) => files.get(path))) return true;
  if (!forge.repo.isFork && paths.some(mayHoldReferences)) return false;
  await factStore.replace(job, chartFacts(services, paths));
  return true;
}

/** Spares later jobs the clone, until a file changes that could hold a reference. */
export async function nothingFoundFacts(
  { services, isEmpty, tips, defaultBranch }: RepoContext,
  results: readonly UpdateResult[],
): Promise<Fact[]> {
  const tip = tips.get(defaultBranch);
  const hasWork = results.some((result) => result.kind === "failed" || hasOpenPull(result));
  if (!tip || !isEmpty || hasWork) return [];
  const tree = await services.clone.tree(tip);
  const files = digestOfFiles(tree.paths(), (path) => tree.blobAt(path));
  return [NOTHING_FOUND.fact("", { tip, files, at: Date.now() })];
}

function mayHoldReferences(path: string): boolean {
  return (
    !OTHER_TOOLS.test(path) &&
    (MANIFEST.test(path) || CHART_READERS.some((reader) => reader.mayHold(path)))
  );
}

function digestOfFiles(
  paths: readonly string[],
  blobAt: (path: string) => string | undefined,
): string {
  const lines = paths.filter(mayHoldReferences).map((path) => `${blobAt(path)} ${path}`);
  return shortDigest(lines.sort().join("\0"));
}
