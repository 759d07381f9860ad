import { type FileTree, requireFile, type TreeFile } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import { decode } from "../text/lines.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import type { Reference, Target, TargetContext } from "./target.ts";

/** A reference, with what keeps us from editing it. */
export interface PlacedReference extends Reference {
  managedBy?: "sops" | "flux";
  isCopy?: boolean;
}

export async function findReferences(
  targets: readonly Target[],
  given: TargetContext,
  isWanted: (target: Target) => boolean = () => true,
): Promise<PlacedReference[]> {
  const context = { ...given, vendored: targets.flatMap(({ vendors }) => vendors ?? []) };
  const references: PlacedReference[] = [];
  for (const target of targets.filter(isWanted)) {
    for (const reference of await target.references(context))
      references.push({ ...reference, isCopy: target.isCopy });
  }
  const managers = new Map<string, (line: number) => PlacedReference["managedBy"]>();
  for (const file of new Set(references.map((reference) => reference.file))) {
    managers.set(file, await managersIn(context.tree, file));
  }
  return references.map((reference) => ({
    ...reference,
    managedBy: managers.get(reference.file)?.(reference.line),
  }));
}

type Managers = (line: number) => PlacedReference["managedBy"];

// Many upstreams can have references in one large file.
const known = new WeakMap<TreeFile, Managers>();

async function managersIn(tree: FileTree, path: string): Promise<Managers> {
  const file = await requireFile(tree, path);
  const managers = known.get(file) ?? managersOf(decode(file.bytes, path));
  known.set(file, managers);
  return managers;
}

function managersOf(text: string): Managers {
  if (isSopsEncrypted(text)) return () => "sops";
  const lines = text.includes("$imagepolicy") ? text.split("\n") : [];
  return (line) => (/#.*"\$imagepolicy"/.test(lines[line - 1] ?? "") ? "flux" : undefined);
}

export function heldVersions(references: readonly PlacedReference[]): Version[] {
  return references.flatMap(({ version, isAdvisory, managedBy }) =>
    version && !isAdvisory && !managedBy ? [version] : [],
  );
}
