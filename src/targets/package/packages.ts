import { readPackage } from "../../charts/package-file.ts";
import { Draft } from "../../model/draft.ts";
import { Refusal } from "../../model/finding.ts";
import { memo } from "../../model/memo.ts";
import type { FileTree } from "../../model/tree.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { findReferences } from "../references.ts";
import type { Reference, Target, TargetContext } from "../target.ts";
import { PatchedTree, type Prepare } from "./patched-tree.ts";
import { isPackageTarget } from "./target.ts";

/** The packages that the config names. Through this, targets read and edit their patched files. */
export class Packages {
  readonly #upstreams = new Map<string, Upstream>();
  readonly #prepared = new WeakMap<FileTree, Prepare>();

  add(targets: readonly Target[], upstream: Upstream): void {
    for (const { packageFolder } of targets.filter(isPackageTarget))
      this.#upstreams.set(packageFolder, upstream);
  }

  get folders(): string[] {
    return [...this.#upstreams.keys()];
  }

  /** `tree` must not change afterwards. */
  patched(tree: FileTree): PatchedTree {
    const prepare =
      this.#prepared.get(tree) ??
      memo(async (folder) => {
        const upstream = this.#upstreams.get(folder);
        if (!upstream) throw new Error(`No upstream has the package ${folder}.`);
        const { PreparedPackage } = await import("./changes.ts");
        return PreparedPackage.from({ tree, upstream }, await readPackage(tree, folder));
      });
    this.#prepared.set(tree, prepare);
    return new PatchedTree(tree, this.folders, prepare);
  }

  async references(
    targets: readonly Target[],
    context: TargetContext,
    isWanted: (target: Target) => boolean = () => true,
  ): Promise<Reference[]> {
    if (this.#upstreams.size === 0) return findReferences(targets, context, isWanted);
    const references: Reference[] = [];
    for (const target of targets.filter(isWanted)) {
      const find = (tree: FileTree): Promise<Reference[]> =>
        findReferences(targets, { ...context, tree }, (one) => one === target);
      references.push(
        ...(await (isPackageTarget(target)
          ? find(context.tree)
          : this.patched(context.tree).search(find))),
      );
    }
    return references;
  }

  /** Lets `change` write to patched files as to any other, and stores that in generated-changes. */
  async edit<Result>(draft: Draft, change: (draft: Draft) => Promise<Result>): Promise<Result> {
    if (this.#upstreams.size === 0) return change(draft);
    const tree = this.patched(draft.snapshot());
    const edited = new Draft(tree);
    const result = await change(edited);
    const written = new Set<string>();
    for (const { path, after } of await edited.changes()) {
      for (const [file, content] of await tree.stored(path, after)) {
        if (written.has(file) || draft.hides(file)) {
          const reason = written.has(file)
            ? "one target edits this file, and another the chart's file that it makes; address only the latter."
            : "must change, but `ignore` hides it.";
          throw new Refusal("package-invalid", reason, { file });
        }
        written.add(file);
        await draft.put(file, content);
      }
    }
    return result;
  }
}
