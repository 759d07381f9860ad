import { type FileTree, readText } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import type { Scope, Site, Target } from "../targets/target.ts";
import { isSopsEncrypted } from "../text/sops.ts";

/** A site, with what keeps us from editing it. */
export interface PlacedSite extends Site {
  keeper?: "sops" | "flux";
  isCopy?: boolean;
}

export async function findSites(targets: readonly Target[], scope: Scope): Promise<PlacedSite[]> {
  const sites: PlacedSite[] = [];
  for (const target of targets) {
    for (const site of await target.sites(scope)) sites.push({ ...site, isCopy: target.isCopy });
  }
  const keepers = new Map<string, (line: number) => PlacedSite["keeper"]>();
  for (const file of new Set(sites.map((site) => site.file))) {
    keepers.set(file, await keepersIn(scope.tree, file));
  }
  return sites.map((site) => ({ ...site, keeper: keepers.get(site.file)?.(site.line) }));
}

async function keepersIn(
  tree: FileTree,
  file: string,
): Promise<(line: number) => PlacedSite["keeper"]> {
  const text = await readText(tree, file);
  if (isSopsEncrypted(text)) return () => "sops";
  const lines = text.includes("$imagepolicy") ? text.split("\n") : [];
  return (line) => (/#.*"\$imagepolicy"/.test(lines[line - 1] ?? "") ? "flux" : undefined);
}

export function heldVersions(sites: readonly PlacedSite[]): Version[] {
  return sites.flatMap(({ version, isHint, keeper }) =>
    version && !isHint && !keeper ? [version] : [],
  );
}
