import {
  allChartNodes,
  type ChartNode,
  keysOf,
  mapIn,
  readChartNode,
  templatesOf,
  textOf,
} from "../../charts/contents.ts";
import type { Finding } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { FileError } from "../../text/file-error.ts";
import { lineNumbers } from "../../text/lines.ts";
import { isRecord } from "../../text/yaml/data.ts";
import { definitionsIn, type Gate, gatesIn, type TemplateScope } from "../gates.ts";
import { recordAt, valueAt } from "../manifest-data.ts";
import { added, removed } from "../pairs.ts";
import { nameResources } from "../resource-list.ts";
import type { ChartFiles, Comparison, Resource, Rule } from "../rule.ts";

interface Crossing {
  file: string;
  line: number;
  before: Gate;
  after: Gate;
}

export const gateCrossed: Rule = (comparison) => {
  const move = ({ before, after }: Crossing): string =>
    `${after.version.source} moves from ${before.version.text} to ${after.version.text}`;
  return [...groupBy(crossings(comparison), move)].map(([moved, group]): Finding => {
    const bounds = [...new Set(group.map(({ after }) => after.bound))];
    const gates = `${bounds.length > 1 ? "gates" : "gate"} ${bounds.join(" and ")}`;
    const message = `${moved}, across the ${gates}${effects(group, comparison)}.`;
    const [{ file, line } = {}] = group;
    return { rule: "gate-crossed", severity: "warning", message, file, line };
  });
};

/** Each gate of the new templates is tried with the old versions and with the new. */
function crossings({ before, after }: Comparison): Crossing[] {
  const mayGate = (file: string): boolean => !!after.files.get(file)?.bytes.includes("Compare");
  if (before.files.size === 0 || ![...after.files.keys()].some(mayGate)) return [];
  const [oldScopes, scopes] = [scopesOf(before), scopesOf(after)];
  return [...scopes].flatMap(([key, { chartNode, scope }]) => {
    const old = oldScopes.get(key)?.scope;
    if (!old) return [];
    return templatesOf(after.files, chartNode)
      .filter((file) => mayGate(file) && !file.endsWith("NOTES.txt"))
      .flatMap((file) => crossingsIn(textOf(after.files, file), file, old, scope));
  });
}

function crossingsIn(
  text: string,
  file: string,
  old: TemplateScope,
  scope: TemplateScope,
): Crossing[] {
  const place = ({ offset, bound }: Gate): string => `${offset} ${bound}`;
  const earlier = groupBy(gatesIn(text, old), place);
  const lineAt = lineNumbers(text);
  return gatesIn(text, scope).flatMap((after) => {
    const before = earlier.get(place(after))?.shift();
    if (!before || before.outcome === after.outcome) return [];
    return { file, line: lineAt(after.offset), before, after };
  });
}

type Scopes = Map<string, { chartNode: ChartNode; scope: TemplateScope }>;

/** What the chart and each enabled subchart see, by the keys that lead to their values. */
function scopesOf({ files, values }: Comparison["after"]): Scopes {
  const scopes: Scopes = new Map();
  const visit = (
    chartNode: ChartNode,
    key: string,
    given: unknown,
    defined: TemplateScope["defined"],
  ): void => {
    const Values = layOver(valuesOf(files, chartNode), given);
    const Chart = {
      Version: chartNode.metadata.version,
      AppVersion: chartNode.metadata.appVersion,
    };
    scopes.set(key, { chartNode, scope: { data: { Chart, Values }, defined } });
    for (const subchart of chartNode.subcharts) {
      for (const name of keysOf(subchart, chartNode).filter((own) =>
        isEnabled(chartNode, own, Values),
      )) {
        const inner = layOver(recordAt(Values, name), { global: recordAt(Values, "global") });
        visit(subchart, `${key}.${name}`, inner, defined);
      }
    }
  };
  try {
    const chart = readChartNode(files);
    const partials = allChartNodes(chart).flatMap((chartNode) => templatesOf(files, chartNode));
    const defined = partials
      .filter((file) => /\/_[^/]*$/.test(file))
      .flatMap((file) => definitionsIn(textOf(files, file)));
    visit(chart, "", mapIn(values, "values"), new Map(defined));
  } catch (error) {
    // not-rendered names the file.
    if (!(error instanceof FileError)) throw error;
  }
  return scopes;
}

function isEnabled({ dependencies }: ChartNode, key: string, values: unknown): boolean {
  const condition = dependencies.find(({ name, alias }) => (alias ?? name) === key)?.condition;
  const switches = String(condition ?? "")
    .split(",")
    .map((path) => valueAt(values, ...path.trim().split(".")));
  return switches.find((value) => typeof value === "boolean") ?? true;
}

function valuesOf(files: ChartFiles, { prefix }: ChartNode): unknown {
  return mapIn(textOf(files, `${prefix}values.yaml`), `${prefix}values.yaml`);
}

function layOver(under: unknown, over: unknown): unknown {
  if (!isRecord(under) || !isRecord(over)) return over;
  const laid = Object.entries(over).map(([key, value]) => [key, layOver(under[key], value)]);
  return { ...under, ...Object.fromEntries(laid) };
}

function effects(group: readonly Crossing[], { pairs }: Comparison): string {
  const files = new Set(group.map(({ file }) => file));
  // A gate in a partial can switch any template.
  const isPartial = [...files].some((file) => /\/_[^/]*$/.test(file));
  const say = (all: Resource[], verb: string): string[] => {
    const gated = all.filter(({ file }) => isPartial || files.has(file));
    return gated.length > 0
      ? [`${nameResources(gated)} ${verb}${gated.length > 1 ? "" : "s"}`]
      : [];
  };
  const parts = [...say(added(pairs), "appear"), ...say(removed(pairs), "disappear")];
  return parts.length > 0 ? `: ${parts.join("; ")}` : "";
}
