import * as z from "zod";
import { didYouMean } from "../text/nearest.ts";
import { placeholdersIn } from "../text/pattern.ts";
import { parseYamlPath } from "../text/yaml/path.ts";
import { insidePath } from "./tree.ts";

// Most schemas are used a few times in a run, which never repays compiling them.
z.config({ jitless: true });

/** A map of the config. Each key that it does not know gets a line that names the nearest. */
export function section<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  const unknown = (key: string): string =>
    `unknown key ${key.replaceAll("\n", " ")}.${didYouMean(key, Object.keys(shape))}`;
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys" ? issue.keys.map(unknown).join("\n") : undefined,
  });
}

/** A string that `parse` can read. */
export function parsedString<Value>(
  parse: (text: string) => Value | undefined,
  expected: string,
): z.ZodType<Value, string> {
  return z.string().transform((text, context) => {
    const value = parse(text);
    if (value !== undefined) return value;
    context.addIssue(`expected ${expected}, found ${JSON.stringify(text)}.`);
    return z.NEVER;
  });
}

/** A path or a glob of paths. */
export const repositoryPath = parsedString(
  (path) => (path === "" ? undefined : insidePath(path)),
  "a path that stays inside the repository, from its root and with forward slashes",
);

export const yamlPath = parsedString(parseYamlPath, 'a path such as a.b[0]["c.d"]');

export function oneOrMany<Value, Input>(
  item: z.ZodType<Value, Input>,
): z.ZodType<Value[], unknown> {
  return z
    .union([item, z.array(item).min(1)])
    .transform((value): Value[] => (Array.isArray(value) ? value : [value]));
}

/** Literal text in which only these placeholders may stand. */
export function pattern(names: readonly string[], need: "some" | "any"): z.ZodType<string, string> {
  const known = names.map((name) => `{{${name}}}`).join(" or ");
  const isSound = (text: string): boolean => {
    const used = placeholdersIn(text);
    return used.every((name) => names.includes(name)) && (need === "any" || used.length > 0);
  };
  const expected = need === "some" ? `text with ${known}` : `no placeholder but ${known}`;
  return parsedString((text) => (text !== "" && isSound(text) ? text : undefined), expected);
}

export const releaseName = pattern(["tag", "version"], "any");
export const releaseMatch = pattern(["tag", "version"], "some");

/** A server's address, without a trailing slash or the path of Gitea's API. */
export const siteUrl = z
  .string()
  .trim()
  .regex(
    /^https?:\/\/[^\s@?#]+$/i,
    "must be an address such as https://gitea.example.org, with no login.",
  )
  .pipe(z.url("must be an address such as https://gitea.example.org."))
  .transform((text) => new URL(text).href.replace(/\/*(\/api\/v1)?\/*$/, ""));
