import { groupBy } from "../../model/group-by.ts";
import { listAt, recordAt, textAt, valueAt } from "../manifest-data.ts";
import { type Format, formatProblem } from "./formats.ts";

/** A field of an object, and what is wrong with it. With nothing wrong it is passed over. */
export type Problem = [field: string, problem: string | false | undefined];

/** One thing that the API server asks of a type beyond its schema. */
export type TypeCheck = (value: Record<string, unknown>) => Problem[];

/** To the server, null and an empty string or list are as good as absent. */
export function isGiven(value: unknown): boolean {
  return (
    value !== undefined &&
    value !== null &&
    value !== "" &&
    !(Array.isArray(value) && value.length === 0)
  );
}

export function refuses(
  field: string,
  problem: string,
  isWrong: (value: Record<string, unknown>) => unknown,
): TypeCheck {
  return (value) => [[field, !!isWrong(value) && problem]];
}

export function needs(path: string): TypeCheck {
  return refuses(path, "is missing", (value) => !isGiven(valueAt(value, ...path.split("."))));
}

export function written(path: string, format: Format): TypeCheck {
  return (value) => {
    const text = valueAt(value, ...path.split("."));
    return [[path, isGiven(text) && formatProblem(text, format)]];
  };
}

export function between(field: string, least: number, most = Infinity): TypeCheck {
  const problem =
    most === Infinity ? `must be at least ${least}` : `must be from ${least} to ${most}`;
  return refuses(
    field,
    problem,
    ({ [field]: number }) => typeof number === "number" && (number < least || number > most),
  );
}

export function atMostOne(...fields: string[]): TypeCheck {
  return (value) => {
    const given = fields.filter((field) => isGiven(value[field]));
    return [["", given.length > 1 && `may have only one of ${given.join(" and ")}`]];
  };
}

export function exactlyOne(...fields: string[]): TypeCheck {
  const hasNone = refuses(
    "",
    `needs one of ${fields.join(", ")}`,
    (value) => !fields.some((field) => isGiven(value[field])),
  );
  return (value) => [...hasNone(value), ...atMostOne(...fields)(value)];
}

/** The entries of a map, such as `labels`. */
export function entries(field: string, keys: Format, values?: Format): TypeCheck {
  return (value) =>
    Object.entries(recordAt(value, field)).flatMap(([key, item]): Problem[] => [
      [`${field}.${key} (its key)`, formatProblem(key, keys)],
      [`${field}.${key}`, values && formatProblem(item, values)],
    ]);
}

/** No two items of these lists, taken together, have the same `key`. */
export function unique(key: string, ...lists: [string, ...string[]]): TypeCheck {
  return (value) => {
    const keys = lists.flatMap((list) => listAt(value, list)).map((item) => textAt(item, key));
    return repeated(keys.filter(Boolean)).map((twice) => [
      lists[0],
      `has the ${key} ${twice} twice`,
    ]);
  };
}

export function repeated(keys: readonly string[]): string[] {
  return [...groupBy(keys, (key) => key)].flatMap(([key, { length }]) => (length > 1 ? key : []));
}
