import { rangeStart } from "../charts/pin.ts";
import type { Refusal } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { fromRegistryTag } from "../model/image.ts";
import { type Origin, originId } from "../model/origin.ts";
import { compareVersions, highest, parseTag, type Version } from "../model/version.ts";
import type { Discovery } from "../targets/target.ts";
import { compareText } from "../text/order.ts";
import { hasAfter, type ScopedPolicies } from "./policies.ts";
import { majorOf, seriesOf } from "./series.ts";

/** References that can only move together: an application's, or a single one. */
export interface Unit {
  name: string;
  origin: Origin;
  tag?: string;
  version: Version | undefined;
  series: string;
  alsoIn: Origin[];
  failure?: Refusal;
  references: Discovery[];
}

/** The units of one origin that take the same releases. Each part is planned as an upstream. */
export type Part = Omit<Unit, "series"> & ScopedPolicies & { series?: string; heldSeries: string };

export function unitsOf(found: readonly Discovery[]): Unit[] {
  return [...groupBy(found, (one) => one.movesWith ?? one)].flatMap(([head, references]) => {
    const { name, origin, tag } = head;
    if (!origin) return [];
    const application = references[0]?.movesWith;
    const own = references.find(
      (one) => "image" in one.update && one.origin && originId(one.origin) === originId(origin),
    );
    const held = (own ?? references[0])?.held ?? "";
    const version =
      (own ? undefined : application?.version) ??
      parseTag(fromRegistryTag(held), tag) ??
      rangeStart(held);
    // A registry has tags of many shapes side by side; an index or a repository has one line.
    const lineOf = origin.kind === "oci" ? seriesOf : majorOf;
    const series = `${version ? lineOf(version) : ""} ${tag ?? ""}`.trim();
    return {
      name,
      origin,
      tag,
      version,
      series,
      alsoIn: otherImages(origin, references),
      failure: application?.failure,
      references,
    };
  });
}

/** A registry's list decides, so only images that are seen at the held version may narrow it. */
function otherImages(origin: Origin, references: readonly Discovery[]): Origin[] {
  const tagged = new Set(references.flatMap((one) => (one.origin ? originId(one.origin) : [])));
  return (references[0]?.movesWith?.images ?? []).filter((image) => {
    const id = originId(image);
    return id !== originId(origin) && tagged.has(id) === (origin.kind === "oci");
  });
}

/** The first part has the general policy and the highest version, and needs no `series`. */
export function partsOf(units: readonly (Unit & ScopedPolicies)[]): Part[] {
  const parts = [...groupBy(units, ({ key, series }) => `${key} ${series}`).values()].flatMap(
    (alike): Part[] => {
      const [first] = alike.toSorted((a, b) => compareText(a.scope ?? "", b.scope ?? ""));
      const references = alike.flatMap((unit) => unit.references);
      if (!first || references.every(({ isAdvisory }) => isAdvisory)) return [];
      const images = alike.flatMap(({ alsoIn }) => alsoIn);
      return [
        {
          ...first,
          heldSeries: first.series,
          version: highest(alike.flatMap(({ version }) => version ?? [])),
          alsoIn: [...new Map(images.map((image) => [originId(image), image])).values()],
          failure: alike.find(({ failure }) => failure)?.failure,
          references,
        },
      ];
    },
  );
  parts.sort(
    (a, b) =>
      Number(hasAfter(a.policies)) - Number(hasAfter(b.policies)) ||
      compareText(a.scope ?? "", b.scope ?? "") ||
      (a.version && b.version ? compareVersions(b.version, a.version) : 0),
  );
  return parts.map((part, at) =>
    parts[at - 1]?.key === part.key ? part : { ...part, series: undefined },
  );
}
