import { isDeepStrictEqual } from "node:util";
import { runInNewContext } from "node:vm";
import { isRecord } from "../../text/yaml/data.ts";
import { listAt, textAt } from "../manifest-data.ts";
import { amountOf } from "./quantity.ts";
import { NUMBER_OR_TEXT, QUANTITY_TYPE, type Resolved } from "./schema.ts";

type Schema = Record<string, unknown>;

const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
const PATTERN_MILLISECONDS = 100;
const TYPES = new Map<unknown, [words: string, test: (value: unknown) => boolean]>([
  ["string", ["a string", (value) => typeof value === "string"]],
  ["integer", ["an integer", Number.isInteger]],
  ["number", ["a number", (value) => typeof value === "number"]],
  ["boolean", ["a boolean", (value) => typeof value === "boolean"]],
  ["array", ["a list", Array.isArray]],
  ["object", ["a map", isRecord]],
]);

export function isSchemaType(type: unknown): boolean {
  return TYPES.has(type);
}

/** It never quotes the value, which may be a Secret's. */
export function typeProblem(value: unknown, { type, schema }: Resolved): string | undefined {
  if (type === QUANTITY_TYPE)
    return Number.isNaN(amountOf(value)) ? "must be a quantity, such as 500m or 1Gi" : undefined;
  if (TYPES.get(schema.type)?.[1](value)) return undefined;
  const isEither = schema.format === "int-or-string" || schema[NUMBER_OR_TEXT] === true;
  const wanted = (isEither ? ["integer", "string"] : [schema.type]).flatMap((name) => {
    const entry = TYPES.get(name);
    return entry ? [entry] : [];
  });
  if (wanted.length === 0 || wanted.some(([, test]) => test(value))) return undefined;
  const [actual = "null"] = [...TYPES.values()].find(([, test]) => test(value)) ?? [];
  return `must be ${wanted.map(([words]) => words).join(" or ")}, and is ${actual}`;
}

/** What a schema has against a value of the right type, leaving aside what lies inside it. */
export function constraintProblem(value: unknown, schema: Schema): string | undefined {
  const allowed = listAt(schema, "enum");
  if (allowed.length > 0 && !allowed.some((one) => isDeepStrictEqual(one, value)))
    return `must be one of ${allowed.filter((one) => one !== "").join(", ")}`;
  if (typeof value === "number") {
    if (schema.format === "int32" && Math.abs(value) > 2 ** 31) return "does not fit in 32 bits";
    if (schema.exclusiveMinimum && value === schema.minimum) return `must exceed ${value}`;
    if (schema.exclusiveMaximum && value === schema.maximum) return `must be below ${value}`;
    return boundProblem(value, schema.minimum, schema.maximum, "");
  }
  if (Array.isArray(value))
    return boundProblem(value.length, schema.minItems, schema.maxItems, " items");
  if (typeof value !== "string") return undefined;
  if (schema.format === "byte" && !isBase64(value)) return "is not base64";
  if (schema.minLength === undefined && schema.maxLength === undefined) return undefined;
  return boundProblem([...value].length, schema.minLength, schema.maxLength, " characters");
}

function boundProblem(
  size: number,
  least: unknown,
  most: unknown,
  unit: string,
): string | undefined {
  if (typeof least === "number" && size < least) return `must be at least ${least}${unit}`;
  return typeof most === "number" && size > most ? `must be at most ${most}${unit}` : undefined;
}

function isBase64(text: string): boolean {
  const bare = text.replace(/[\r\n]/g, "");
  // Random text is rendered as a row of x, of whatever length.
  return BASE64.test(bare) && (bare.length % 4 === 0 || /^x+$/.test(bare));
}

/**
 * Whether each text breaks its pattern. A pattern is the chart's own and Go's kind, so one that
 * JavaScript cannot read is passed over, and so are all once they take too long.
 */
export function breakPatterns(tests: readonly { pattern: string; text: string }[]): boolean[] {
  const broken: boolean[] = [];
  if (tests.length === 0) return broken;
  const run = (): void => {
    for (const { pattern, text } of tests) broken.push(compiled(pattern)?.test(text) === false);
  };
  try {
    runInNewContext("run()", { run }, { timeout: PATTERN_MILLISECONDS });
  } catch (error) {
    if (textAt(error, "code") !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
  }
  return broken;
}

function compiled(pattern: string): RegExp | undefined {
  try {
    return new RegExp(pattern, "u");
  } catch {
    return undefined;
  }
}
