import * as z from "zod";
import type { Finding } from "../model/finding.ts";
import { RULE_TRAITS } from "../model/rule-names.ts";
import { repositoryPath, section } from "../model/schema.ts";

const gradable = Object.entries(RULE_TRAITS).flatMap(([rule, traits]) =>
  "gradable" in traits ? rule : [],
);
const grade = z.enum(["error", "warning", "note", "off"]).optional();

export const review = section({
  values: z.array(repositoryPath).default(["ci/*-values.yaml"]),
  rules: section(Object.fromEntries(gradable.map((rule) => [rule, grade]))).prefault({}),
}).prefault({});

/** The values of OBS's `%%MACRO%%`s, for rendering and publishing. */
export const macros = z
  .record(
    z.string().regex(/^\w+$/, "expected a macro's name without its percent signs."),
    z.union([z.string(), z.int().transform(String)]),
  )
  .default({});

/** The findings of `diff` and `check`, as the config grades them. */
export function graded(findings: readonly Finding[], { rules }: z.infer<typeof review>): Finding[] {
  return findings.flatMap((found) => {
    const severity = rules[found.rule] ?? found.severity;
    return severity === "off" ? [] : { ...found, severity };
  });
}
