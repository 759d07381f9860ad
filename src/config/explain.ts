import type * as z from "zod";
import { TARGET_KINDS } from "../targets/kinds.ts";
import { shorten } from "../text/lines.ts";
import { didYouMean } from "../text/nearest.ts";
import { isRecord } from "../text/yaml/data.ts";
import type { YamlFile } from "../text/yaml/file.ts";
import { formatYamlPath, type YamlPath } from "../text/yaml/path.ts";

type Issue = z.core.$ZodIssue;
interface Mistake {
  path: YamlPath;
  text: string;
  /** The key to point at, below `path`. */
  key?: string;
}

const TYPE_NAMES: Record<string, string> = {
  object: "a map",
  record: "a map",
  array: "a list",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

/** Turns zod's issues into sentences, each with its line in the config. */
export function explain(
  issues: readonly Issue[],
  file: YamlFile,
): { message: string; line: number }[] {
  return mistakesOf(issues, []).map(({ path, text, key }) => {
    const full = key === undefined ? path : [...path, key];
    const nodes = full.map((_step, depth) => file.documents[0]?.get(...full.slice(0, depth + 1)));
    const nearest = nodes.findLast((node) => node !== undefined);
    const where = path.length > 0 ? `${formatYamlPath(path)}: ` : "";
    return { message: where + text, line: (nearest?.key ?? nearest)?.line ?? 1 };
  });
}

function mistakesOf(issues: readonly Issue[], above: YamlPath): Mistake[] {
  // A mistyped key is also a missing one; say it once.
  const mistyped = new Set(
    issues.filter(({ code }) => code === "unrecognized_keys").map(({ path }) => path.join()),
  );
  return issues.flatMap((issue): Mistake[] => {
    const path = [...above, ...issue.path.filter((step) => typeof step !== "symbol")];
    if (issue.code === "invalid_union") return ofUnion(issue, path);
    if (issue.code === "unrecognized_keys")
      return issue.message.split("\n").map((text, at) => ({ path, text, key: issue.keys[at] }));
    if (issue.code === "invalid_key") return mistakesOf(issue.issues, path);
    if (issue.input === undefined && mistyped.has(issue.path.slice(0, -1).join())) return [];
    return [{ path, text: sentence(issue) }];
  });
}

function ofUnion(issue: z.core.$ZodIssueInvalidUnion, path: YamlPath): Mistake[] {
  const { input, errors } = issue;
  if (path.at(-2) !== "updates") {
    const fitting = errors.find(
      (branch) => !branch.some(({ code, path: at }) => code === "invalid_type" && at.length === 0),
    );
    return mistakesOf(fitting ?? errors[0] ?? [], path);
  }
  const kinds = TARGET_KINDS.map(({ key }) => key);
  const given = isRecord(input) ? Object.keys(input) : [];
  const [kind, another] = given.filter((key) => kinds.includes(key));
  if (another)
    return [
      {
        path,
        key: another,
        text: `${kind} and ${another} are two targets; start each with its own dash.`,
      },
    ];
  if (kind) return mistakesOf(errors[kinds.indexOf(kind)] ?? [], path);
  // The mistyped key need not come first: it is one that no target knows.
  const isUnknown = (key: string): boolean =>
    errors.every((branch) =>
      branch.some((own) => own.code === "unrecognized_keys" && own.keys.includes(key)),
    );
  const key = given.find(isUnknown);
  const hint = key ? didYouMean(key, kinds) : "";
  return [{ path, key, text: `expected one of the targets ${kinds.join(", ")}.${hint}` }];
}

function sentence(issue: Issue): string {
  const found = shorten(JSON.stringify(issue.input) ?? "nothing", 80);
  if (issue.code === "invalid_type") {
    // YAML reads a bare `{{tag}}` as a map, whose one empty key is then dropped.
    const isMisread = ["number", "boolean"].includes(typeof issue.input) || found === "{}";
    const hint = issue.expected === "string" && isMisread ? " Put it in quotes." : "";
    return `expected ${TYPE_NAMES[issue.expected] ?? issue.expected}, found ${found}.${hint}`;
  }
  if (issue.code === "invalid_value" && issue.values.length > 1) {
    const known = issue.values.map(String);
    return `expected one of ${known.join(", ")}, found ${found}.${didYouMean(String(issue.input), known)}`;
  }
  const isQuoted = issue.code === "invalid_value" && String(issue.values[0]) === issue.input;
  return issue.message.replace(/\.?$/, isQuoted ? ". Remove the quotes." : ".");
}
