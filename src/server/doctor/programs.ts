import { execFile } from "node:child_process";
import { promisify } from "node:util";
import semver from "semver";
import { findExecutable } from "../../charts/helm.ts";
import { finding } from "../../model/finding.ts";
import { type Diagnosis, unusable } from "./diagnosis.ts";

/** `git merge-tree --write-tree` came with it. */
const OLDEST_GIT = "2.38";

export async function checkGit(path: string | undefined): Promise<Diagnosis> {
  const version = await versionOf(findExecutable("git", path), ["--version"]);
  if (version && semver.satisfies(version, `>=${OLDEST_GIT}`))
    return { name: "git", found: version, findings: [] };
  const cause = version ? `git ${version} is too old` : "No git runs from PATH";
  return unusable("git", `${cause}; install git ${OLDEST_GIT} or later.`);
}

export async function checkHelm(command: string, path?: string, cwd?: string): Promise<Diagnosis> {
  const version = await versionOf(findExecutable(command, path, cwd), ["version", "--short"]);
  if (version && semver.major(version) >= 3) return { name: "helm", found: version, findings: [] };
  const cause = version ? `helm ${version} is too old` : `${command} cannot be run`;
  const advice = `${cause}, so reviews leave out templated files. Install Helm 3 or 4, on PATH or where CHARTWRIGHT_HELM says.`;
  const findings = [finding("helm-unusable", "warning", advice)];
  return { name: "helm", found: "unusable", findings };
}

async function versionOf(program: string | undefined, args: string[]): Promise<string | undefined> {
  if (!program) return undefined;
  const run = promisify(execFile)(program, args, { timeout: 10_000, env: {} });
  return semver.coerce((await run.catch(() => undefined))?.stdout)?.version;
}
