import type { Finding } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { describeOrigin, type Origin, originId } from "../model/origin.ts";
import { asName } from "./names.ts";
import type { Resolution, SeenReference } from "./resolution.ts";

const MAX_UNREAD = 10;
const MAX_SKIPPED = 50;

/** An upstream as a config spells it. One with a reason to skip it is written as a comment. */
interface Entry {
  name: string;
  origin: Origin | undefined;
  tag: string | undefined;
  updates: Record<string, string>[];
  file: string;
  skipReason?: string;
}

function originKeys(origin: Origin | undefined): Record<string, string> {
  if (!origin) return {};
  if (origin.kind === "helm") return { helm: origin.repository, chart: origin.chart };
  return { [origin.kind]: describeOrigin(origin) };
}

/** The config for a repository that has none: `discover: true` or, with `isWhole`, every upstream. */
export function configText(
  { upstreams, seen }: Resolution,
  unread: readonly Finding[],
  isWhole = false,
): string {
  const entries = [
    ...(isWhole ? followedEntries({ upstreams, seen }) : []),
    ...skippedEntries(seen),
  ];
  const skipped = entries.filter(({ skipReason }) => skipReason);
  const more = (count: number, what: string): string[] =>
    count > 0 ? [`# ${what}: ${count} more.`] : [];
  return [
    isWhole
      ? "# Each upstream says where it releases, and under `updates` what moves with it."
      : "# What to follow is found on every run, so a chart that is added later needs no entry here.",
    "# `chartwright outdated` shows what is out; `chartwright bump` applies it.",
    "version: 1",
    ...(isWhole ? [] : ["discover: true"]),
    ...(isWhole || entries.length > 0 ? ["upstreams:"] : []),
    ...entries
      .filter(({ skipReason }) => !skipReason)
      .flatMap(entryLines)
      .map((line) => `  ${line}`),
    ...(isWhole && entries.length === 0 ? ["  # Nothing was found to follow."] : []),
    ...skipped.slice(0, MAX_SKIPPED).flatMap((entry) => ["", ...commentLines(entry)]),
    ...more(skipped.length - MAX_SKIPPED, "Not followed"),
    ...unread
      .slice(0, MAX_UNREAD)
      .map(({ message }) => `# Not read: ${message.replace(BREAKS, " ")}`),
    ...more(unread.length - MAX_UNREAD, "Not read"),
    "",
  ].join("\n");
}

function followedEntries({ upstreams, seen }: Resolution): Entry[] {
  const followed = seen.filter(({ upstream }) => upstream);
  const byUpdate = groupBy(followed, ({ update, origin }) => JSON.stringify([update, origin]));
  const isShared = ({ update, origin, upstream }: SeenReference): boolean =>
    !!byUpdate.get(JSON.stringify([update, origin]))?.some((other) => other.upstream !== upstream);
  return [...groupBy(followed, ({ upstream = "" }) => upstream)].map(([name, own]) => {
    const { origin, tag, failure } = upstreams.get(name) ?? {};
    const skipReason = own.some(isShared)
      ? "one target would also move references of another major version; `discover: true` tells them apart"
      : failure?.reason;
    return {
      name,
      origin,
      tag,
      updates: distinctUpdates(own),
      file: own[0]?.file ?? "",
      skipReason,
    };
  });
}

function skippedEntries(seen: readonly SeenReference[]): Entry[] {
  const skipped = seen.filter(({ skipReason, ignoreReason }) => skipReason && !ignoreReason);
  const groups = groupBy(skipped, ({ name, origin, skipReason }) =>
    JSON.stringify([origin ? originId(origin) : name, skipReason]),
  );
  return [...groups.values()].flatMap((own) =>
    own.slice(0, 1).map(({ name, origin, tag, file, skipReason }) => ({
      name: asName(name),
      origin,
      tag,
      updates: distinctUpdates(own),
      file,
      skipReason,
    })),
  );
}

function distinctUpdates(references: readonly SeenReference[]): Entry["updates"] {
  return [...new Map(references.map(({ update }) => [JSON.stringify(update), update])).values()];
}

function commentLines(entry: Entry): string[] {
  const reason = `Not followed (${entry.file}): ${entry.skipReason?.replace(/\.?$/, ".")}`.replace(
    BREAKS,
    " ",
  );
  const wrapped = reason.match(/\S.{0,94}(?= |$)|\S+/g) ?? [];
  return [...wrapped, ...entryLines(entry)].map((line) => `  # ${line}`);
}

function entryLines({ name, origin, tag, updates }: Entry): string[] {
  const pairs = (map: Record<string, string>): string[] =>
    Object.entries(map).map(([key, value]) => `${key}: ${scalar(value)}`);
  return [
    `${scalar(name)}:`,
    ...(origin
      ? pairs(originKeys(origin))
      : ["github: OWNER/REPO  # or oci, or helm and chart"]
    ).map((pair) => `  ${pair}`),
    ...(tag ? [`  tag: ${scalar(tag)}`] : []),
    "  updates:",
    ...updates.flatMap((update) =>
      pairs(update).map((pair, index) => `    ${index === 0 ? "-" : " "} ${pair}`),
    ),
  ];
}

const BREAKS = /[\p{Cc}\u2028\u2029]/gu;

function scalar(text: string): string {
  const isPlain =
    /^([a-z]|\.$|\d[\d.]*:\d+\/)[\w./*:@+-]*$/i.test(text) &&
    !/:$|^(true|false|null|yes|no|on|off|y|n)$/i.test(text);
  const escaped = (char: string): string =>
    `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return isPlain ? text : JSON.stringify(text).replace(BREAKS, escaped);
}
