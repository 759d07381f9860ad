import { chartFile } from "../../charts/chart.ts";
import { type Finding, finding } from "../../model/finding.ts";
import type { Plan } from "../../model/plan.ts";
import type { Base, Visit } from "../visit.ts";

/** Keeps two release branches from shipping one chart version. The base that asks first wins. */
export class VersionClaims {
  readonly #baseOf = new Map<string, string>();

  constructor(private readonly visit: Visit) {}

  /** Claims the plan's chart versions for its base, or says which are taken. */
  async claim(base: Base, { charts }: Plan): Promise<Finding[]> {
    const clashes: Finding[] = [];
    for (const { path, name, to } of charts) {
      const file = chartFile(path);
      const other = this.#baseOf.get(`${path}@${to}`) ?? (await this.#shipper(base, file, to));
      if (!other || other === base.name) continue;
      const reason = `${name} would become ${to} on ${base.name}, a version that ${other} has taken. Give each branch a version line of its own, or choose another \`bump\`.`;
      clashes.push(finding("version-taken", "error", reason, { file }));
    }
    if (clashes.length === 0)
      for (const { path, to } of charts) this.#baseOf.set(`${path}@${to}`, base.name);
    return clashes;
  }

  async #shipper(base: Base, file: string, version: string): Promise<string | undefined> {
    for (const other of this.visit.bases.values()) {
      if (other === base) continue;
      const lines = await this.visit.access.clone.linesAdded(base.tip, other.tip, file);
      if (lines.some((line) => /^version:\s*["']?([^\s"']+)/.exec(line)?.[1] === version))
        return other.name;
    }
    return undefined;
  }
}
