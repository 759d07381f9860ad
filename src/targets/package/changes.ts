import { posix } from "node:path";
import { listOf, type Package } from "../../charts/package-file.ts";
import type { ChartBytes } from "../../charts/package-metadata.ts";
import { Refusal } from "../../model/finding.ts";
import { type FileTree, isWithin, requireFile, type TreeFile } from "../../model/tree.ts";
import { applyPatch, type Patch, readPatch, writePatch } from "../../text/unified-diff.ts";
import { isUnfetched, type Original } from "./original.ts";

type Kind = "patch" | "exclude" | "overlay";
type Stored = TreeFile & { file: string };

/** What a package's generated-changes hold, by the paths of the chart's files. */
export interface Changes {
  patches: ReadonlyMap<string, Stored & Patch>;
  excluded: ReadonlyMap<string, Stored>;
  overlay: ReadonlyMap<string, Stored>;
  /** All of those paths, in subcharts too. */
  paths: string[];
}

export async function readChanges(tree: FileTree, found: Package): Promise<Changes> {
  const patches = new Map<string, Stored & Patch>();
  for (const stored of (await readStored(tree, found, "patch")).values()) {
    const patch = readPatch(stored.bytes, stored.file);
    const other = patches.get(patch.target);
    if (other) {
      const reason = `changes ${patch.target}, as ${other.file} does; join the two.`;
      throw new Refusal("package-unsupported", reason, { file: stored.file });
    }
    patches.set(patch.target, { ...stored, ...patch });
  }
  const excluded = await readStored(tree, found, "exclude");
  const overlay = await readStored(tree, found, "overlay");
  const paths = [patches, excluded, overlay].flatMap((stored) => [...stored.keys()]);
  return { patches, excluded, overlay, paths };
}

/** A package's generated-changes beside the chart that they are for. Paths are the chart's own. */
export class PreparedPackage {
  /** The chart once it is patched. */
  readonly files: ChartBytes;
  /** What GNU patch leaves beside a file for which it needed an offset or fuzz. */
  readonly #backups: ChartBytes = new Map();

  constructor(
    readonly found: Package,
    readonly original: Original,
    readonly changes: Changes,
  ) {
    this.files = new Map(original.files);
    for (const [path, patch] of changes.patches)
      if (!isUnfetched(original, path)) this.#patch(path, patch);
    for (const path of changes.excluded.keys()) this.files.delete(path);
    for (const [path, { bytes }] of changes.overlay)
      if (!isUnfetched(original, path)) this.files.set(path, bytes);
  }

  /** The chart's folder as `make prepare` leaves it. */
  shipped(): ChartBytes {
    const backups = [...this.#backups].filter(([path]) => !this.changes.excluded.has(path));
    return new Map([...backups, ...this.files]);
  }

  /** The files of generated-changes, to put or remove, that turn `original` into `wanted`. */
  record(path: string, original?: Buffer, wanted?: Buffer): Map<string, TreeFile | undefined> {
    const writes = new Map<string, TreeFile | undefined>();
    const store = (kind: Kind, old: Stored | undefined, bytes: Buffer | undefined): void => {
      if (old && bytes ? old.bytes.equals(bytes) : !old && !bytes) return;
      const name = kind === "patch" ? `${path}.patch` : path;
      const file = old?.file ?? posix.join(this.found.changes, kind, name);
      writes.set(file, bytes && { bytes, executable: old?.executable ?? false });
    };
    const isSame = original && wanted?.equals(original);
    const isWhole =
      this.changes.overlay.has(path) ||
      listOf(this.found, "replacePaths").includes(path) ||
      // `patch -E` removes a file that it leaves empty.
      wanted?.length === 0 ||
      [original, wanted].some((bytes) => bytes?.includes(0));
    const patch =
      original && wanted && !isSame && !isWhole
        ? this.#patchFor(path, original, wanted)
        : undefined;
    const overlay = isSame || patch ? undefined : wanted;
    const isReplaced =
      overlay && (this.changes.excluded.has(path) || !this.changes.overlay.has(path));
    store("patch", this.changes.patches.get(path), patch);
    store("exclude", this.changes.excluded.get(path), !wanted || isReplaced ? original : undefined);
    store("overlay", this.changes.overlay.get(path), overlay);
    return writes;
  }

  /** Even an offset calls for a new patch, since GNU patch then leaves a `.orig` in the chart. */
  #patchFor(path: string, original: Buffer, wanted: Buffer): Buffer {
    const old = this.changes.patches.get(path);
    const made = old && applyPatch(original, old);
    if (old && made?.isExact && made.bytes.equals(wanted)) return old.bytes;
    const working = posix.basename(this.found.chart);
    return writePatch([`${working}-original/${path}`, `${working}/${path}`], original, wanted);
  }

  #patch(path: string, patch: Stored & Patch): void {
    const original = this.files.get(path);
    const made = original && applyPatch(original, patch);
    if (!original || !made) {
      const cause = original ? `does not apply to ${path} of` : `changes ${path}, which is not in`;
      const reason = `${cause} the chart that package.yaml names; make the patch again.`;
      throw new Refusal("package-invalid", reason, { file: patch.file });
    }
    if (!made.isExact) this.#backups.set(`${path}.orig`, original);
    if (made.bytes.length > 0) this.files.set(path, made.bytes);
    else this.files.delete(path);
  }
}

async function readStored(
  tree: FileTree,
  found: Package,
  kind: Kind,
): Promise<Map<string, Stored>> {
  const stored = new Map<string, Stored>();
  if (found.isLocal) return stored;
  const folder = posix.join(found.changes, kind);
  if (tree.hides?.(folder)) {
    const reason = `\`ignore\` hides ${folder}, without which its chart cannot be made.`;
    throw new Refusal("package-invalid", reason, { file: found.file });
  }
  for (const file of tree.paths().filter((path) => isWithin(path, folder)))
    stored.set(posix.relative(folder, file), { ...(await requireFile(tree, file)), file });
  return stored;
}
