import type { Draft } from "../model/draft.ts";
import { type Finding, finding, findingOf } from "../model/finding.ts";
import type { Release } from "../model/release.ts";
import { readText } from "../model/tree.ts";
import { compareVersions, family, formatVersion, type Version } from "../model/version.ts";
import type { Edit } from "../text/edits.ts";
import { sopsCommands } from "../text/sops.ts";
import type { Choice } from "./choose.ts";
import type { PlacedSite } from "./sites.ts";

/** What one chosen release asks of one site. */
interface Asked {
  choice: Choice;
  site: PlacedSite;
  edits: Edit[];
  findings: Finding[];
}

export interface Rewritten {
  /** The choices that changed each file. */
  changed: Map<string, Choice[]>;
  findings: Finding[];
}

/** Rewrites the sites that a choice moves. All edits to a file are made at once, so a clash shows. */
export async function rewriteSites(
  draft: Draft,
  work: ReadonlyMap<Choice, readonly PlacedSite[]>,
): Promise<Rewritten> {
  const asked = await Promise.all(
    [...work].flatMap(([choice, sites]) =>
      sites.filter((site) => isDue(site, choice)).map((site) => ask(choice, site, sites)),
    ),
  );
  const findings = asked.flatMap((item) => item.findings);
  const byFile = new Map<string, Asked[]>();
  for (const item of asked)
    byFile.set(item.site.file, [...(byFile.get(item.site.file) ?? []), item]);
  const changed = new Map<string, Choice[]>();
  for (const [file, items] of byFile) {
    const text = await readText(draft, file);
    const edits = items.flatMap((item) => item.edits);
    const effective = items.filter((item) =>
      item.edits.some(({ start, end, text: next }) => text.slice(start, end) !== next),
    );
    if (effective.length === 0) continue;
    if (items.some(({ site }) => site.keeper === "sops"))
      findings.push(sopsFinding(file, sopsCommands(file, text, edits)));
    else if (await draft.edit(file, edits))
      changed.set(
        file,
        effective.map(({ choice }) => choice),
      );
  }
  return { changed, findings };
}

function isDue({ version, keeper }: PlacedSite, { release, byPerson }: Choice): boolean {
  if (keeper === "flux") return false;
  if (!version) return true;
  const order = compareVersions(version, release.version);
  return byPerson ? order !== 0 : order < 0 && version.numbers.length > 0;
}

async function ask(
  choice: Choice,
  site: PlacedSite,
  siblings: readonly PlacedSite[],
): Promise<Asked> {
  const { release } = choice;
  try {
    const { edits, findings = [] } = await site.rewrite({
      release,
      spell: (old) => spell(release, old, siblings),
    });
    return { choice, site, edits, findings };
  } catch (error) {
    return {
      choice,
      site,
      edits: [],
      findings: [findingOf(error, { file: site.file, line: site.line })],
    };
  }
}

/** A version keeps its `v` or lack of one, its variant, and its `_` for `+`. */
function spell(
  { tag, version }: Release,
  old: Version | undefined,
  siblings: readonly PlacedSite[],
): string {
  if (!old || old.numbers.length === 0 || version.numbers.length === 0) return tag;
  const isAlike = (other: Version | undefined): boolean =>
    !!other?.variant && family(other.variant) === family(version.variant);
  // A variant that no site has is not a choice of ours, but part of the release's own name.
  const takesVariant = old.variant ? isAlike(old) : !siblings.some((site) => isAlike(site.version));
  const build = old.build.startsWith("_") ? version.build.replace("+", "_") : version.build;
  return formatVersion({
    ...version,
    prefix: old.prefix,
    suffix: old.suffix,
    variant: takesVariant ? version.variant : old.variant,
    build,
  });
}

export function sopsFinding(file: string, commands: readonly string[]): Finding {
  const advice =
    commands.length === 1
      ? `Run: ${commands[0]}`
      : "Run the `sops set` commands given in the detail.";
  return finding(
    "sops-encrypted",
    "warning",
    `is encrypted with SOPS and was left alone, since any edit breaks its MAC. ${advice}`,
    {
      file,
      detail: commands.join("\n"),
    },
  );
}
