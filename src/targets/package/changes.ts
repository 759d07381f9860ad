import { posix } from "node:path";
import { changesFolder, listOf, type Package } from "../../charts/package-file.ts";
import { Refusal } from "../../model/finding.ts";
import { type FileTree, isWithin, requireFile, type TreeFile } from "../../model/tree.ts";
import { applyPatch, type Patch, readPatch, writePatch } from "../../text/unified-diff.ts";
import type { TargetContext } from "../target.ts";
import { fetchOriginal, type Original } from "./original.ts";
import { readPackagePin } from "./pin.ts";

type Kind = "patch" | "exclude" | "overlay";
type Stored = TreeFile & { file: string };

/** A package's generated-changes beside the chart that they are for. Paths are the chart's own. */
export class PreparedPackage {
  /** The chart once it is patched. */
  readonly files: Map<string, Buffer>;

  private constructor(
    private readonly found: Package,
    readonly original: Original,
    private readonly patches: ReadonlyMap<string, Stored & Patch>,
    readonly excluded: ReadonlyMap<string, Stored>,
    private readonly overlay: ReadonlyMap<string, Stored>,
  ) {
    this.files = new Map(original.files);
    for (const [path, patch] of patches) if (!this.#isPulled(path)) this.#patch(path, patch);
    for (const path of excluded.keys()) this.files.delete(path);
    for (const [path, { bytes }] of overlay) if (!this.#isPulled(path)) this.files.set(path, bytes);
  }

  static async from(context: TargetContext, found: Package): Promise<PreparedPackage> {
    const patches = new Map<string, Stored & Patch>();
    for (const stored of (await readStored(context.tree, found, "patch")).values()) {
      const patch = readPatch(stored.bytes, stored.file);
      const other = patches.get(patch.target);
      if (other) {
        const reason = `changes ${patch.target}, as ${other.file} does; join the two.`;
        throw new Refusal("package-unsupported", reason, { file: stored.file });
      }
      patches.set(patch.target, { ...stored, ...patch });
    }
    return new PreparedPackage(
      found,
      await fetchOriginal(context, found, await readPackagePin(found, context.upstream)),
      patches,
      await readStored(context.tree, found, "exclude"),
      await readStored(context.tree, found, "overlay"),
    );
  }

  /** The paths that the package changes, in subcharts too. */
  get changedPaths(): string[] {
    return [...this.patches.keys(), ...this.excluded.keys(), ...this.overlay.keys()];
  }

  /** The files of generated-changes, to put or remove, that turn `original` into `wanted`. */
  record(path: string, original?: Buffer, wanted?: Buffer): Map<string, TreeFile | undefined> {
    const writes = new Map<string, TreeFile | undefined>();
    const store = (kind: Kind, old: Stored | undefined, bytes: Buffer | undefined): void => {
      if (old && bytes ? old.bytes.equals(bytes) : !old && !bytes) return;
      const name = kind === "patch" ? `${path}.patch` : path;
      const file = old?.file ?? posix.join(changesFolder(this.found.folder), kind, name);
      writes.set(file, bytes && { bytes, executable: old?.executable ?? false });
    };
    const isSame = original && wanted?.equals(original);
    const isWhole =
      this.overlay.has(path) ||
      listOf(this.found, "replacePaths").includes(path) ||
      // `patch -E` removes a file that it leaves empty.
      wanted?.length === 0 ||
      [original, wanted].some((bytes) => bytes?.includes(0));
    const patch =
      original && wanted && !isSame && !isWhole
        ? this.#patchFor(path, original, wanted)
        : undefined;
    const overlay = isSame || patch ? undefined : wanted;
    const isReplaced = overlay && (this.excluded.has(path) || !this.overlay.has(path));
    store("patch", this.patches.get(path), patch);
    store("exclude", this.excluded.get(path), !wanted || isReplaced ? original : undefined);
    store("overlay", this.overlay.get(path), overlay);
    return writes;
  }

  /** Even an offset calls for a new patch, since GNU patch then leaves a `.orig` in the chart. */
  #patchFor(path: string, original: Buffer, wanted: Buffer): Buffer {
    const old = this.patches.get(path);
    const made = old && applyPatch(original, old);
    if (old && made?.isExact && made.bytes.equals(wanted)) return old.bytes;
    const working = posix.basename(this.found.chart);
    return writePatch([`${working}-original/${path}`, `${working}/${path}`], original, wanted);
  }

  #patch(path: string, patch: Stored & Patch): void {
    const original = this.files.get(path);
    const made = original && applyPatch(original, patch);
    if (!made) {
      const cause = original ? `does not apply to ${path} of` : `changes ${path}, which is not in`;
      const reason = `${cause} the chart that package.yaml names; make the patch again.`;
      throw new Refusal("package-invalid", reason, { file: patch.file });
    }
    if (made.bytes.length > 0) this.files.set(path, made.bytes);
    else this.files.delete(path);
  }

  #isPulled(path: string): boolean {
    return this.original.pullsSubcharts && isWithin(path, "charts");
  }
}

async function readStored(
  tree: FileTree,
  found: Package,
  kind: Kind,
): Promise<Map<string, Stored>> {
  const folder = posix.join(changesFolder(found.folder), kind);
  if (tree.hides?.(folder)) {
    const reason = `\`ignore\` hides ${folder}, without which its chart cannot be made.`;
    throw new Refusal("package-invalid", reason, { file: found.file });
  }
  const stored = new Map<string, Stored>();
  for (const file of tree.paths().filter((path) => isWithin(path, folder)))
    stored.set(posix.relative(folder, file), { ...(await requireFile(tree, file)), file });
  return stored;
}
