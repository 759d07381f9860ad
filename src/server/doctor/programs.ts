import { execFile } from "node:child_process";
import { promisify } from "node:util";
import semver from "semver";
import { findExecutable } from "../../charts/helm.ts";
import { finding, findingOf, Refusal } from "../../model/finding.ts";
import { OLDEST_REHEARSING_HELM } from "../../rehearse/helm-release.ts";
import { rehearsalPrograms } from "../../rehearse/programs.ts";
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

/** Few need these programs, so that their lack is a mistake only once rehearsals are turned on. */
export async function checkRehearsal(
  helm: string,
  isOn: boolean,
  path?: string,
  cwd?: string,
): Promise<Diagnosis> {
  const name = "rehearsal";
  try {
    const programs = rehearsalPrograms(helm, path, cwd);
    const [server, etcd, helmVersion] = await Promise.all([
      versionOf(programs.apiServer, ["--version"]),
      versionOf(programs.etcd, ["--version"]),
      versionOf(programs.helm, ["version", "--short"]),
    ]);
    if (!server || !etcd)
      throw new Refusal(
        "rehearsal-unusable",
        `${server ? programs.etcd : programs.apiServer} does not run; install it again.`,
      );
    if (!semver.satisfies(helmVersion ?? "", `>=${OLDEST_REHEARSING_HELM}`))
      throw new Refusal(
        "rehearsal-unusable",
        `A rehearsal needs Helm ${OLDEST_REHEARSING_HELM} or later.`,
      );
    return { name, found: `kube-apiserver ${server}, etcd ${etcd}`, findings: [] };
  } catch (error) {
    const found = findingOf(error);
    if (isOn) return { name, found: "unusable", findings: [found] };
    return { name, found: `off. ${found.message}`, findings: [] };
  }
}

async function versionOf(program: string | undefined, args: string[]): Promise<string | undefined> {
  if (!program) return undefined;
  const run = promisify(execFile)(program, args, { timeout: 10_000, env: {} });
  return semver.coerce((await run.catch(() => undefined))?.stdout)?.version;
}
