import { type FileTree, requireFile, type TreeFile } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import { imagePolicyLines } from "../text/image-policy.ts";
import { decode } from "../text/lines.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import type { Reference, Target, TargetContext } from "./target.ts";

export async function findReferences(
  targets: readonly Target[],
  given: TargetContext,
  isWanted: (target: Target) => boolean = () => true,
): Promise<Reference[]> {
  const context = { ...given, vendored: targets.flatMap(({ vendors }) => vendors ?? []) };
  const references: Reference[] = [];
  for (const target of targets.filter(isWanted)) {
    for (const reference of await target.references(context))
      references.push({ ...reference, isCopy: target.isCopy });
  }
  const managers = new Map<string, (line: number) => Reference["managedBy"]>();
  for (const file of new Set(references.map((reference) => reference.file))) {
    managers.set(file, await managersIn(context.tree, file));
  }
  return references.map((reference) => ({
    ...reference,
    managedBy: managers.get(reference.file)?.(reference.line),
  }));
}

type Managers = (line: number) => Reference["managedBy"];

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
  const automated = imagePolicyLines(text);
  return (line) => (automated.has(line) ? "flux" : undefined);
}

export function heldVersions(references: readonly Reference[]): Version[] {
  return references
    .map(({ version, isAdvisory, managedBy }) => (isAdvisory || managedBy ? undefined : version))
    .filter((version) => version !== undefined);
}
