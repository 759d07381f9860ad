import { allChartNodes, textOf } from "../charts/contents.ts";
import { type Finding, finding, type Severity } from "../model/finding.ts";
import { actionsOf, isTemplatePath } from "../text/go-template.ts";
import { shorten } from "../text/lines.ts";
import { semanticHash, valueAt } from "./manifest-data.ts";
import type { RenderedChart } from "./rendered-chart.ts";
import { resourceFinding } from "./resource-finding.ts";
import type { Resource } from "./rule.ts";

/** A rendering of both versions. */
type Versions = readonly [before: RenderedChart, after: RenderedChart];

/** Where helm fails on an upgrade, or with more APIs, and on that alone. */
export function variantFailure([before, after]: Versions, isUpgrade: boolean): Finding[] {
  const cause = shorten(after.failure ?? before.failure ?? "", 400).replace(/\.?$/, ".");
  const when = isUpgrade ? "as an upgrade" : "with the APIs that it asks for";
  const say = (severity: Severity, message: string): Finding[] => [
    finding("not-rendered", severity, message),
  ];
  if (!after.failure)
    return say(
      "note",
      `The old version does not render ${when}, so that was not compared: ${cause}`,
    );
  // With no cluster to look in, many a sound chart misses its old passwords.
  const looksUp = [...after.files.keys()].some(
    (path) =>
      isTemplatePath(path) &&
      actionsOf(textOf(after.files, path)).some(({ code }) => /\blookup\s/.test(code)),
  );
  if (isUpgrade && !looksUp && before.chart)
    return say("error", `Helm refuses to render the chart ${when}: ${cause}`);
  const excuse = looksUp ? ", perhaps for want of a cluster to look in" : "";
  return say(
    before.failure ? "note" : "warning",
    `The chart does not render ${when}${excuse}: ${cause}`,
  );
}

/**
 * The dependencies that are not vendored, if they may hide a change: their entries differ, or
 * `isSilent`, nothing else was found.
 */
export function absentDependencies(
  versions: Versions,
  isSilent: boolean,
  elsewhere: readonly string[],
): Finding[] {
  const entriesOf = ({ chart }: RenderedChart, name: string): string =>
    semanticHash(
      (chart ? allChartNodes(chart) : []).flatMap(({ dependencies }) =>
        dependencies.filter((own) => own.name === name),
      ),
    );
  const absent = new Set(
    versions.flatMap((version) => version.absent.map((folder) => folder.split("/").at(-2) ?? "")),
  );
  const names = [...absent].filter(
    (name) =>
      !elsewhere.includes(name) &&
      (isSilent || entriesOf(versions[0], name) !== entriesOf(versions[1], name)),
  );
  if (names.length === 0 || versions.some(({ failure }) => failure)) return [];
  const message = `The chart does not vendor ${names.join(", ")}, so what comes from there was not compared.`;
  return [finding("not-rendered", "note", message)];
}

/** Providers are compared by their components, which may be equal though their ConfigMaps are not. */
export function providerChanges([before, after]: Versions): Finding[] {
  const hashOf = ({ data }: Resource): string =>
    semanticHash({ ...data, data: valueAt(data, "data", "metadata"), binaryData: null });
  const changed = (own: RenderedChart, other: RenderedChart): Resource[] => {
    const known = new Set(other.providers.map(hashOf));
    return own.providers.filter((configMap) => !known.has(hashOf(configMap)));
  };
  const [first] = [...changed(after, before), ...changed(before, after)];
  const predicate = "changes, though the components that its provider installs do not.";
  return first ? [resourceFinding(first, "resource-changed", "note", predicate)] : [];
}
