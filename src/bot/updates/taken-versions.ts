import { type Finding, finding } from "../../model/finding.ts";
import type { Plan } from "../../model/plan.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import type { UpdateBranch } from "./update-branch.ts";
import { versionFile, versionOn } from "./used-versions.ts";

/** For a branch that cannot be planned again: the charts whose version the base has moved since. */
export async function takenVersions(
  repo: RepoContext,
  { base, branch }: UpdateBranch,
): Promise<Finding[]> {
  const { clone } = repo.services;
  const [tip, head] = [repo.tips.get(base), repo.tips.get(branch)];
  const fork = tip && head && (await clone.mergeBase(head, tip));
  if (!tip || !head || !fork || fork === tip) return [];
  const changed = (await clone.tree(head)).differences(await clone.tree(fork));
  const taken: Finding[] = [];
  for (const file of changed.filter((path) => /(^|\/)(Chart|package)\.yaml$/.test(path))) {
    if (!(await clone.linesAdded(fork, tip, file)).some(versionOn)) continue;
    const reason = `${base} has moved this chart's version since, and the change cannot be planned again for now; the dashboard says why.`;
    taken.push(finding("version-taken", "error", reason, { file }));
  }
  return taken;
}

/** Keeps two release branches from shipping one chart version. The base that asks first wins. */
export class VersionClaims {
  readonly #baseOf = new Map<string, string>();

  constructor(private readonly repo: RepoContext) {}

  /** Claims the plan's chart versions for its base, or says which are taken. */
  async claim(base: BaseBranch, { charts }: Plan): Promise<Finding[]> {
    const clashes: Finding[] = [];
    for (const { path, name, to } of charts) {
      const file = await versionFile(base.planContext.tree, path);
      const other =
        this.#baseOf.get(`${path}@${to}`) ?? (await this.#otherBaseWith(base, file, to));
      if (!other || other === base.name) continue;
      const reason = `${name} would become ${to} on ${base.name}, a version that ${other} has taken. Give each branch a version line of its own, or choose another \`bump\`.`;
      clashes.push(finding("version-taken", "error", reason, { file }));
    }
    if (clashes.length === 0)
      for (const { path, to } of charts) this.#baseOf.set(`${path}@${to}`, base.name);
    return clashes;
  }

  async #otherBaseWith(
    base: BaseBranch,
    file: string,
    version: string,
  ): Promise<string | undefined> {
    for (const other of this.repo.bases.values()) {
      if (other === base) continue;
      const lines = await this.repo.services.clone.linesAdded(base.tip, other.tip, file);
      if (lines.some((line) => versionOn(line) === version)) return other.name;
    }
    return undefined;
  }
}
