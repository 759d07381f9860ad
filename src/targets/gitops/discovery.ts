import { groupBy } from "../../model/group-by.ts";
import { lastPart } from "../../model/image.ts";
import { perObject } from "../../model/memo.ts";
import { type Origin, originId } from "../../model/origin.ts";
import { restyleRange } from "../../model/range.ts";
import { foldersAbove, isWithin } from "../../model/tree.ts";
import { asGlob } from "../../text/glob.ts";
import { isSopsEncrypted } from "../../text/sops.ts";
import type { YamlSource } from "../../text/yaml/node.ts";
import type { Discovery } from "../target.ts";
import { FLUX_MOVES_IT } from "../target.ts";
import { automatedPart, readPin, tagPatternOf } from "./pin.ts";
import { obstacleTo } from "./references.ts";
import { scopeOf } from "./scope.ts";
import { type ChartUse, type ChartUses, pinKey } from "./use.ts";

type Reasons = Pick<Discovery, "skipReason" | "ignoreReason">;

interface Judged extends Reasons {
  use: ChartUse;
}

/** One entry for each pin, and for each use that has none. */
export function discoverCharts(key: string, uses: ChartUses): Discovery[] {
  const judged = uses.all.filter(isReference).map((use) => ({ use, ...reasonsOf(use, uses) }));
  const groups = groupBy(judged, ({ use }) => use.origin && originId(use.origin));
  return [...groups.values()].flatMap((group) => {
    const origin = group[0]?.use.origin;
    const checked = origin ? withObstacles(origin, group, uses) : group;
    const folder = origin && sharedFolder(origin, checked, uses);
    return onePerPin(checked).map(({ use, ...reasons }) => ({
      ...nameAndTag(use),
      origin,
      update: { [key]: asGlob((isFollowed(reasons) && folder) || use.file) },
      ...placeOfPin(use),
      ...reasons,
    }));
  });
}

/** What a `chartRef` may mean is found by itself, and a patch of values holds no version. */
function isReference({ ambiguousWith, isPatch, pin }: ChartUse): boolean {
  return !ambiguousWith?.length && !(isPatch && !pinKey(pin));
}

/** In a repository with several series of tags, the prefix says what is released. */
function nameAndTag({ chart, name, pin }: ChartUse): Pick<Discovery, "name" | "tag"> {
  const tag = pin.git && readPin(pin).form === "git" && tagPatternOf(pin.git);
  if (!tag) return { name: chart ?? name };
  const series = lastPart(tag.replace(/.\{\{version\}\}$/, ""));
  return {
    name: /^(release|version|chart|helm-chart)$/i.test(series) ? (chart ?? name) : series,
    tag,
  };
}

function placeOfPin({ pin, file, line }: ChartUse): Pick<Discovery, "file" | "line" | "held"> {
  const node = pin.version ?? pin.digest;
  if (!node) return { file, line };
  const held = pin.git ? pin.git.name : node.text?.trim();
  return { file: node.file.path, line: (automatedPart(pin) ?? node).line, ...(held && { held }) };
}

/** Several releases can share a pin, through `chartRef` or an alias. One that is followed counts. */
function onePerPin(judged: readonly Judged[]): Judged[] {
  const byPin = groupBy(judged, ({ use }) => pinKey(use.pin) ?? use);
  return [...byPin.values()].flatMap((alike) => alike.find(isFollowed) ?? alike.slice(0, 1));
}

function isFollowed({ skipReason, ignoreReason }: Reasons): boolean {
  return !skipReason && !ignoreReason;
}

function reasonsOf(use: ChartUse, uses: ChartUses): Reasons {
  const about = `${use.kind} ${use.name}`;
  const skip = (reason: string): Reasons => ({ skipReason: `${about}: ${reason}` });
  const ignore = (reason: string): Reasons => ({ ignoreReason: `${about}: ${reason}` });
  const reading = readPin(use.pin);
  if (automatedPart(use.pin)) return ignore(FLUX_MOVES_IT);
  if (use.pin.git && reading.form === "left") return ignore(reading.reason);
  if (use.skipReason) return skip(`${use.skipReason}; ${BY_HAND}`);
  if (!("node" in reading)) {
    if (reading.form === "left") return ignore(reading.reason);
    return skip(`${reading.reason}; ${reading.form === "invalid" ? "correct it" : AT_ITS_SOURCE}`);
  }
  if (isEncrypted(reading.node.file))
    return skip("its file is encrypted with SOPS; keep the version in a file that is not");
  const other = uses.sharing(use);
  if (other) {
    const chart = other.chart ?? other.name;
    return skip(`its version is also that of the chart ${chart}; give each its own, or ${LIST_IT}`);
  }
  if (reading.form === "digest")
    return skip("a digest alone does not say which version it is; write its `tag` beside it");
  if (reading.form !== "range") return {};
  const range = reading.node.text?.trim() ?? "";
  const canMove = reading.version && restyleRange(range, reading.version);
  return canMove ? {} : ignore(`it takes whatever the range ${range} admits`);
}

const LIST_IT = "list one of them under `upstreams`";
const BY_HAND = "to follow it, write an upstream with a `value` or `text` target";
const AT_ITS_SOURCE = "write a version there, or point a `value` target at the place that holds it";

const isEncrypted = perObject((file: YamlSource): boolean => isSopsEncrypted(file.text));

/** A target that names a file is refused for an obstacle in that very file. */
function withObstacles(origin: Origin, group: readonly Judged[], uses: ChartUses): Judged[] {
  return [...groupBy(group, ({ use }) => use.file)].flatMap(([file, inFile]) => {
    const skipReason = obstacleTo(origin, uses, scopeOf(asGlob(file)))?.reason;
    return inFile.map((one) => (skipReason && isFollowed(one) ? { ...one, skipReason } : one));
  });
}

/** The folder that the files share keeps a config short, unless it takes in what must be skipped. */
function sharedFolder(
  origin: Origin,
  group: readonly Judged[],
  uses: ChartUses,
): string | undefined {
  const files = [...new Set(group.filter(isFollowed).map(({ use }) => use.file))];
  const [first = "", second] = files;
  const folder = foldersAbove(first).find((above) => files.every((file) => isWithin(file, above)));
  if (!second || !folder) return undefined;
  const hasDoubt = group.some((one) => !isFollowed(one) && isWithin(one.use.file, folder));
  return hasDoubt || obstacleTo(origin, uses, scopeOf(asGlob(folder))) ? undefined : folder;
}
