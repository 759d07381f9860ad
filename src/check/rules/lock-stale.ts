import type { Chart } from "../../charts/chart.ts";
import { declaredDependencies, localFolder } from "../../charts/dependencies.ts";
import { fits, type Locked, lockDigest, readLock, repositoryUrl } from "../../charts/lock.ts";
import { exactVersion } from "../../charts/pin.ts";
import { committedArchives } from "../../charts/subcharts.ts";
import { type Finding, finding } from "../../model/finding.ts";
import { readYaml } from "../../model/tree.ts";
import type { Check, CheckContext } from "../context.ts";

export interface StaleLock {
  finding: Finding;
  /** Each dependency's version, unless it takes a repository to tell. */
  versions?: string[];
}

export const lockStale: Check = (context) =>
  context.eachChart(async (chart) => (await staleLock(context, chart))?.finding);

/** Refuses a lock that lists other dependencies, under this same rule. */
export async function staleLock(
  context: CheckContext,
  chart: Chart,
): Promise<StaleLock | undefined> {
  const { tree } = context;
  if (context.isVendored(chart)) return undefined;
  const declared = await declaredDependencies(tree, chart.folder);
  const locked = await readLock(tree, declared);
  if (!locked) return undefined;
  const entries = await Promise.all(locked.map((item) => judge(context, chart.folder, item)));
  const digest = (await readYaml(tree, declared.lockFile)).root.get("digest");
  // Helm 2 hashed other data, and Helm still accepts its locks.
  const isOld = declared.lockFile.endsWith("requirements.lock");
  const wrong = entries.find(({ cause }) => cause);
  if (!wrong && (isOld || digest?.text === lockDigest(locked))) return undefined;
  const versions = entries.flatMap(({ version }) => version ?? []);
  const isMendable = !!digest && versions.length === locked.length;
  const advice = isMendable ? "`chartwright fix` mends that" : "Run `helm dependency update`";
  const cause = wrong?.cause ?? "its digest is not that of these dependencies";
  const message = `is out of step with ${declared.file}: ${cause}. ${advice}.`;
  const place = { file: declared.lockFile, line: wrong?.line ?? digest?.line };
  return {
    finding: finding("lock-stale", "error", message, place),
    versions: isMendable ? versions : undefined,
  };
}

/** What is wrong with one entry, and the version that it should have if that can be told. */
async function judge(
  context: CheckContext,
  folder: string,
  { dependency, entry, version }: Locked,
): Promise<{ line: number; cause?: string; version?: string }> {
  const { name, version: pin, repository } = dependency;
  const { line } = entry.get("version") ?? entry;
  const source = localFolder(folder, repository);
  const local = source === undefined ? undefined : await context.chart(source);
  const cause = [
    !fits(version, pin) && `its ${name} ${version} is outside ${pin}`,
    (entry.textAt("repository") ?? "") !== repositoryUrl(dependency, entry) &&
      `its ${name} is from another repository`,
    local && !fits(local.version, version) && `it has ${name} ${version}, not ${local.version}`,
  ].find((text) => typeof text === "string");
  if (!cause) return { line, version };
  if (!repository) return { line, cause, version: pin };
  const next = local?.version ?? exactVersion(pin);
  // Helm installs a committed archive whatever the lock says, so a mended lock would hide it.
  const archives = committedArchives(context.tree, folder, name);
  const isThere = archives.length === 0 || archives.some((archive) => archive.version === next);
  return { line, cause, version: next && isThere && fits(next, pin) ? next : undefined };
}
