import { posix } from "node:path";
import { chartsAround } from "../../charts/chart.ts";
import { ifReadable } from "../../model/finding.ts";
import { overridesValues } from "../../targets/image/value-files.ts";
import { asGlob, pathMatcher } from "../../text/glob.ts";
import type { Change } from "./unit.ts";

/**
 * The changed files, such as `values-production.yaml`, that hold an environment's values for the
 * chart around them, by their paths in it. Rendered without them, a promotion would seem to do nothing.
 */
export async function environmentValues({ base, after, paths }: Change): Promise<string[]> {
  const policies = [
    ...base.config.rules.map(({ match, after }) => ({ own: match.paths ?? [], after })),
    ...[...base.config.upstreams.values()].map(({ after }) => ({ own: [], after })),
  ];
  const globs = policies.flatMap(({ own, after }) => (after ? [...own, ...after.paths] : []));
  const later = new Set<string>();
  for (const { promotion, references } of base.followed.values())
    for (const { file } of (promotion && (await ifReadable(references))) || []) later.add(file);
  const isNamed = pathMatcher(globs);
  const files: string[] = [];
  for (const path of paths.filter((one) => later.has(one) || isNamed(one))) {
    const [folder] = (await chartsAround(after, path)).toSorted((a, b) => a.length - b.length);
    if (folder && (await ifReadable(() => overridesValues(after, path))))
      files.push(asGlob(posix.relative(folder, path)));
  }
  return files;
}
