import { readPackage } from "../../charts/package-file.ts";
import { committed, isBuilt } from "../../charts/package-layout.ts";
import { Draft } from "../../model/draft.ts";
import { Refusal } from "../../model/finding.ts";
import { memo } from "../../model/memo.ts";
import type { FileTree } from "../../model/tree.ts";
import type { UpstreamClient } from "../../upstreams/source.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { findReferences } from "../references.ts";
import type { Reference, Target, TargetContext } from "../target.ts";
import { isPatchTarget } from "./patch-target.ts";
import { PatchedTree, type Prepare } from "./patched-tree.ts";
import type { Preparing } from "./prepare.ts";
import { isPackageTarget } from "./target.ts";
import { PackageUpstreams } from "./upstreams.ts";

/** The packages that upstreams follow. Through this, targets read and edit their patched files. */
export class Packages {
  readonly folders: string[] = [];
  readonly #upstreams: PackageUpstreams;
  readonly #prepared = new WeakMap<FileTree, Prepare>();

  constructor(client: UpstreamClient) {
    this.#upstreams = new PackageUpstreams(client);
  }

  add(targets: readonly Target[], upstream: Upstream): void {
    for (const { packageFolder, packagePart } of targets.filter(isPackageTarget)) {
      this.#upstreams.add(packageFolder, packagePart, upstream);
      if (!this.folders.includes(packageFolder)) this.folders.push(packageFolder);
    }
  }

  /** For any package of `tree`, followed or not. The trees must not change afterwards. */
  preparing(tree: FileTree, contained = committed(tree)): Preparing {
    return { tree, contained, upstreamOf: this.#upstreams.find };
  }

  /** `tree` must not change afterwards. */
  patched(tree: FileTree): PatchedTree {
    const prepare =
      this.#prepared.get(tree) ??
      memo(async (folder) => {
        const { preparePackage } = await import("./prepare.ts");
        return preparePackage(this.preparing(tree), await readPackage(tree, folder));
      });
    this.#prepared.set(tree, prepare);
    return new PatchedTree(tree, this.folders, prepare);
  }

  /** What `make charts` wrote is released, so a reference in it is none. */
  async references(
    targets: readonly Target[],
    context: TargetContext,
    isWanted: (target: Target) => boolean = () => true,
  ): Promise<Reference[]> {
    const all =
      this.folders.length === 0
        ? await findReferences(targets, context, isWanted)
        : await this.#throughPatches(targets, context, isWanted);
    return all.filter(({ file }) => !isBuilt(context.tree, file));
  }

  async #throughPatches(
    targets: readonly Target[],
    context: TargetContext,
    isWanted: (target: Target) => boolean,
  ): Promise<Reference[]> {
    const references: Reference[] = [];
    const upstreamOf = this.#upstreams.find;
    for (const target of targets.filter(isWanted)) {
      const find = (tree: FileTree): Promise<Reference[]> =>
        findReferences(targets, { ...context, tree, upstreamOf }, (one) => one === target);
      const seen = await Promise.all(
        target.files?.map((file) => context.tree.read(file)) ?? [undefined],
      );
      const isPlain = isPackageTarget(target) || isPatchTarget(target) || seen.every(Boolean);
      references.push(
        ...(await (isPlain ? find(context.tree) : this.patched(context.tree).search(find))),
      );
    }
    return references;
  }

  /** Lets `change` write to patched files as to any other, and stores that in generated-changes. */
  async edit<Result>(draft: Draft, change: (draft: Draft) => Promise<Result>): Promise<Result> {
    if (this.folders.length === 0) return change(draft);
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
