import { type Origin, originId } from "../../model/origin.ts";
import { restyleRange } from "../../model/range.ts";
import { foldersAbove, isWithin } from "../../model/tree.ts";
import { isSopsEncrypted } from "../../text/sops.ts";
import type { YamlFile } from "../../text/yaml/file.ts";
import type { Discovery } from "../target.ts";
import { automatedPart, readPin } from "./pin.ts";
import { obstacleTo } from "./references.ts";
import { type ChartUse, type ChartUses, chartName } from "./use.ts";

/** One entry per chart that can be followed, and one with a reason to skip it per use of any other. */
export function discoverCharts(key: string, uses: ChartUses): Discovery[] {
  const encrypted = new Map<YamlFile, boolean>();
  const isEncrypted = (file: YamlFile): boolean => {
    if (!encrypted.has(file)) encrypted.set(file, isSopsEncrypted(file.text));
    return encrypted.get(file) === true;
  };
  const skipReasons = new Map(uses.all.map((use) => [use, skipReasonOf(use, uses, isEncrypted)]));
  const followed = new Map(
    uses.all.flatMap((use): [string, Origin][] =>
      use.origin && !skipReasons.get(use) ? [[originId(use.origin), use.origin]] : [],
    ),
  );
  const certain = [...followed.values()].flatMap((origin) => {
    const files = (wanted: boolean): Set<string> =>
      new Set(uses.of(origin).flatMap((use) => (!skipReasons.get(use) === wanted ? use.file : [])));
    return entriesFor(key, origin, [...files(true)], [...files(false)], uses);
  });
  const skipped = uses.all.flatMap((use): Discovery[] => {
    const { kind, name, chart, origin, file, pin, ambiguousWith } = use;
    const skipReason = skipReasons.get(use);
    // What a `chartRef` may mean is found by itself, and a patch of values holds no version.
    const isCovered =
      ambiguousWith?.length || (origin && !pin.version && followed.has(originId(origin)));
    if (!skipReason || isCovered) return [];
    const update = { [key]: asGlob(file) };
    return [
      { name: chart ?? name, origin, update, file, skipReason: `${kind} ${name}: ${skipReason}` },
    ];
  });
  return [...certain, ...skipped];
}

function skipReasonOf(
  use: ChartUse,
  uses: ChartUses,
  isEncrypted: (file: YamlFile) => boolean,
): string | undefined {
  if (use.skipReason) return use.skipReason;
  const reading = readPin(use.pin);
  if (!("node" in reading)) return reading.reason;
  if (automatedPart(use.pin)) return "Flux's image automation moves its version";
  if (isEncrypted(reading.node.file)) return "its file is encrypted with SOPS";
  const other = uses.sharing(use);
  if (other) return `its version is also that of the chart ${other.chart ?? other.name}`;
  if (reading.form === "digest") return "a digest alone does not say which version it is";
  if (reading.form === "exact") return undefined;
  const range = reading.node.text?.trim() ?? "";
  const canMove = reading.version && restyleRange(range, reading.version);
  return canMove ? undefined : `it takes whatever the range ${range} admits`;
}

/** The folder that the files share keeps a config short, unless it takes in something doubtful. */
function entriesFor(
  key: string,
  origin: Origin,
  files: readonly string[],
  skippedFiles: readonly string[],
  uses: ChartUses,
): Discovery[] {
  const entry = (path: string, file: string, skipReason?: string): Discovery => ({
    name: chartName(origin),
    origin,
    update: { [key]: asGlob(path) },
    file,
    ...(skipReason && { skipReason }),
  });
  const [first = "", second] = files;
  const folder = foldersAbove(first).find((above) => files.every((file) => isWithin(file, above)));
  if (second && folder) {
    const isInside = (file: string): boolean => isWithin(file, folder);
    if (!skippedFiles.some(isInside) && !obstacleTo(origin, uses, isInside))
      return [entry(folder, first)];
  }
  const isClear = !obstacleTo(origin, uses, () => true);
  return files.map((file) =>
    entry(
      file,
      file,
      isClear ? undefined : obstacleTo(origin, uses, (own) => own === file)?.reason,
    ),
  );
}

/** A config's paths have no way to escape what a glob gives a meaning to. */
function asGlob(path: string): string {
  return path.replace(/[*[\]{}()|"]/g, "?");
}
