import { stringify } from "yaml";
import type { Move } from "../model/plan.ts";
import type { Edit } from "../text/edits.ts";
import { indentStep } from "../text/yaml/insert.ts";
import { setLiteralBlock, setScalar } from "../text/yaml/splice.ts";
import type { Chart } from "./chart.ts";

const KEY = "artifacthub.io/changes";

/**
 * One entry per move. Entries that the chart has gained since `released` are a person's, and stay.
 * With neither, `title` stands in.
 */
export function describeChanges(
  chart: Chart,
  released: Chart,
  moves: readonly Move[],
  title?: string,
): Edit[] {
  const annotations = chart.root.get("annotations");
  const node = annotations?.get(KEY);
  if (!node?.key || node.text === undefined || (moves.length === 0 && !title)) return [];
  const before = released.root.get("annotations", KEY)?.text;
  const old = new Set(entries(before));
  const isOurs = (entry: string): boolean =>
    moves.some(({ upstream }) => entry.includes(`Bump ${upstream} to `));
  const theirs = entries(node.text).filter((entry) => !old.has(entry) && !isOurs(entry));
  const isRewritten = node.text.trim() !== "" && node.text !== before;
  if (moves.length === 0 && isRewritten && theirs.length === entries(node.text).length) return [];
  const descriptions = moves.map(({ upstream, release }) => `Bump ${upstream} to ${release.tag}`);
  if (title && descriptions.length + theirs.length === 0) descriptions.push(title);
  // Artifact Hub takes a list of objects or a list of strings, not a mixture.
  const asStrings = theirs.some((entry) => !/^- \w+:/.test(entry));
  const ours = descriptions.map((description) =>
    stringify([asStrings ? description : { kind: "changed", description }], {
      lineWidth: 0,
      // Artifact Hub reads YAML 1.1, in which a title such as `no` is not a string.
      compat: "yaml-1.1",
    }).trimEnd(),
  );
  const content = [...theirs, ...ours].join("\n");
  if (annotations?.isFlow)
    return [{ ...setScalar(node, ""), text: JSON.stringify(`${content}\n`) }];
  const [, margin] = /\n( +)\S/.exec(node.file.text.slice(node.start, node.end)) ?? [];
  return [
    setLiteralBlock(node, content, margin?.length ?? node.key.column + indentStep(chart.root)),
  ];
}

function entries(list = ""): string[] {
  return list
    .split(/^(?=- )/m)
    .map((entry) => entry.trimEnd())
    .filter((entry) => entry.startsWith("- "));
}
