import type { Finding } from "../model/finding.ts";
import { describeOrigin, type Origin } from "../model/origin.ts";

export const SCHEMA_FILE = "dist/chartwright.schema.json";
const SCHEMA_URL = `https://unpkg.com/chartwright/${SCHEMA_FILE}`;
const MAX_UNREAD = 10;

/** An upstream of a proposed config. One with a reason to skip it is written as a comment. */
export interface DiscoveredUpstream {
  name: string;
  origin: Origin | undefined;
  updates: Record<string, string>[];
  file: string;
  skipReason: string | undefined;
}

export function entryOf({ origin, updates }: DiscoveredUpstream): object {
  return { ...originKeys(origin), updates };
}

function originKeys(origin: Origin | undefined): Record<string, string> {
  if (!origin) return {};
  if (origin.kind === "helm") return { helm: origin.repository, chart: origin.chart };
  return { [origin.kind]: describeOrigin(origin) };
}

export function configText(
  discovered: readonly DiscoveredUpstream[],
  unread: readonly Finding[],
): string {
  const sure = discovered.filter(({ skipReason }) => !skipReason);
  const skipped = discovered.filter(({ skipReason }) => skipReason);
  return [
    `# yaml-language-server: $schema=${SCHEMA_URL}`,
    "# Each upstream says where it releases, and under `updates` what moves with it.",
    "# `chartwright outdated` shows what is out; `chartwright bump` applies it.",
    "version: 1",
    "upstreams:",
    ...sure.flatMap(entryLines).map((line) => `  ${line}`),
    ...(discovered.length === 0 ? ["  # Nothing was found to follow."] : []),
    ...skipped.flatMap((entry) => ["", ...commentLines(entry)]),
    ...unread
      .slice(0, MAX_UNREAD)
      .map(({ message }) => `# Not read: ${message.replace(BREAKS, " ")}`),
    ...(unread.length > MAX_UNREAD
      ? [`# Not read: ${unread.length - MAX_UNREAD} more files.`]
      : []),
    "",
  ].join("\n");
}

function commentLines(entry: DiscoveredUpstream): string[] {
  const reason = `Not followed (${entry.file}): ${entry.skipReason}`.replace(BREAKS, " ");
  const wrapped = reason.match(/\S.{0,94}(?= |$)|\S+/g) ?? [];
  return [...wrapped, ...entryLines(entry)].map((line) => `  # ${line}`);
}

function entryLines({ name, origin, updates }: DiscoveredUpstream): string[] {
  const pairs = (map: Record<string, string>): string[] =>
    Object.entries(map).map(([key, value]) => `${key}: ${scalar(value)}`);
  return [
    `${scalar(name)}:`,
    ...(origin
      ? pairs(originKeys(origin))
      : ["github: OWNER/REPO  # or oci, or helm and chart"]
    ).map((pair) => `  ${pair}`),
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
