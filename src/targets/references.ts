import { type FileTree, requireFile, type TreeFile } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import { decode } from "../text/lines.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import type { Scope, Site, Target } from "./target.ts";

/** A site, with what keeps us from editing it. */
export interface PlacedSite extends Site {
  keeper?: "sops" | "flux";
  isCopy?: boolean;
}

export async function findSites(
  targets: readonly Target[],
  given: Scope,
  isWanted: (target: Target) => boolean = () => true,
): Promise<PlacedSite[]> {
  const scope = { ...given, vendored: targets.flatMap(({ vendors }) => vendors ?? []) };
  const sites: PlacedSite[] = [];
  for (const target of targets.filter(isWanted)) {
    for (const site of await target.sites(scope)) sites.push({ ...site, isCopy: target.isCopy });
  }
  const keepers = new Map<string, (line: number) => PlacedSite["keeper"]>();
  for (const file of new Set(sites.map((site) => site.file))) {
    keepers.set(file, await keepersIn(scope.tree, file));
  }
  return sites.map((site) => ({ ...site, keeper: keepers.get(site.file)?.(site.line) }));
}

type Keepers = (line: number) => PlacedSite["keeper"];

// Many upstreams can have sites in one large file.
const known = new WeakMap<TreeFile, Keepers>();

async function keepersIn(tree: FileTree, path: string): Promise<Keepers> {
  const file = await requireFile(tree, path);
  const keepers = known.get(file) ?? keepersOf(decode(file.bytes, path));
  known.set(file, keepers);
  return keepers;
}

function keepersOf(text: string): Keepers {
  if (isSopsEncrypted(text)) return () => "sops";
  const lines = text.includes("$imagepolicy") ? text.split("\n") : [];
  return (line) => (/#.*"\$imagepolicy"/.test(lines[line - 1] ?? "") ? "flux" : undefined);
}

export function heldVersions(sites: readonly PlacedSite[]): Version[] {
  return sites.flatMap(({ version, isHint, keeper }) =>
    version && !isHint && !keeper ? [version] : [],
  );
}
