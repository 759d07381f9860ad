import { type Finding, finding } from "../../model/finding.ts";

/** One thing that `doctor` looked at. It is sound if nothing is to be mended. */
export interface Diagnosis {
  name: string;
  found: string;
  findings: Finding[];
}

export function unusable(
  name: "data" | "queue" | "key" | "token" | "git",
  advice: string,
): Diagnosis {
  return { name, found: "unusable", findings: [finding(`${name}-unusable`, "error", advice)] };
}
