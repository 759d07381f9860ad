import type { LockTime } from "../charts/lock.ts";
import type { VendoredBase } from "../charts/vendored.ts";
import type { Draft } from "../model/draft.ts";
import { isError } from "../model/finding.ts";
import { bareVersion } from "../model/version.ts";
import type { Packages } from "../targets/package/packages.ts";
import { isPatchTarget } from "../targets/package/patch-target.ts";
import { isPackageTarget } from "../targets/package/target.ts";
import type { Reference, Target } from "../targets/target.ts";
import { innerFirst } from "./changed-packages.ts";
import type { Choice } from "./choose.ts";
import type { PlanContext } from "./context.ts";
import { type Rewritten, rewriteReferences } from "./rewrite.ts";

type Work = ReadonlyMap<Choice, readonly Reference[]>;
type Stage = "package" | "copy" | "patch" | "edit";

const PACKAGE_FILES = /(^|\/)(package|dependency)\.yaml$/;

/** Packages and copies are merged first, one upstream at a time; other targets edit the result. */
export async function rewriteInOrder(
  draft: Draft,
  work: Work,
  moving: ReadonlySet<Choice>,
  packages: Packages,
  time: LockTime,
): Promise<Rewritten> {
  const all: Rewritten = { changed: new Map(), findings: [], rewrites: [] };
  const stageOf = ({ isCopy, file }: Reference): Stage =>
    isCopy
      ? PACKAGE_FILES.test(file)
        ? "package"
        : "copy"
      : file.endsWith(".patch")
        ? "patch"
        : "edit";
  const referencesNow = async (choice: Choice, stage: Stage): Promise<readonly Reference[]> => {
    const { config, upstream } = choice.followed;
    const known = work.get(choice)?.filter((reference) => stageOf(reference) === stage) ?? [];
    if (all.changed.size === 0 || !moving.has(choice) || known.length === 0) return known;
    const scope = { tree: draft.snapshot(), upstream };
    const isEdit = (own: Stage): boolean => own === "patch" || own === "edit";
    const now = await packages.references(config.updates, scope, (target) =>
      isEdit(stage) ? isEdit(stageOfTarget(target)) : stageOfTarget(target) === stage,
    );
    // Any kind of target may edit a patch.
    return isEdit(stage) ? now.filter((reference) => stageOf(reference) === stage) : now;
  };
  const rewrite = async (step: Work): Promise<void> => {
    const { changed, findings, rewrites } = await packages.edit(draft, (patched) =>
      rewriteReferences(patched, step, time),
    );
    for (const [file, by] of changed)
      all.changed.set(file, [...(all.changed.get(file) ?? []), ...by]);
    all.findings.push(...findings);
    all.rewrites.push(...rewrites);
  };
  // A package's new chart may ask for the version that a package within it is just taking.
  const choices = await innerFirst(
    draft,
    [...work.keys()],
    ({ followed }) => followed.config.updates.find(isPackageTarget)?.packageFolder,
  );
  for (const stage of ["package", "copy"] as const) {
    for (const choice of choices)
      await rewrite(new Map([[choice, await referencesNow(choice, stage)]]));
    if (all.findings.some(isError)) return all;
  }
  for (const stage of ["patch", "edit"] as const) {
    const rest = new Map<Choice, readonly Reference[]>();
    for (const choice of work.keys()) rest.set(choice, await referencesNow(choice, stage));
    await rewrite(rest);
  }
  return all;
}

function stageOfTarget(target: Target): Stage {
  if (isPatchTarget(target)) return "patch";
  return isPackageTarget(target) ? "package" : target.isCopy ? "copy" : "edit";
}

/** For each vendored chart, a way to learn what it is a copy of while no release moves it. */
export function vendoredCharts(
  context: PlanContext,
): Map<string, () => Promise<VendoredBase | undefined>> {
  const charts = new Map<string, () => Promise<VendoredBase | undefined>>();
  for (const { config, upstream } of context.followed.values()) {
    for (const target of config.updates) {
      if (!target.vendors) continue;
      charts.set(target.vendors, async () => {
        const [reference] = await target.references({ tree: context.tree, upstream });
        return reference?.version && { release: bareVersion(reference.version), versions: [] };
      });
    }
  }
  return charts;
}
