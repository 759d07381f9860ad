import type { Finding } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";

/** These count their own resources. */
const COUNTING = /^resource-(added|removed) note/;

/** Findings that say the same of several resources become one, which names the others. */
export function byCause(findings: readonly Finding[]): Finding[] {
  const keyOf = ({ rule, severity, message, resource }: Finding): string => {
    const kind = `${rule} ${severity}`;
    const isOwn = !resource || !message.startsWith(`${resource} `) || COUNTING.test(kind);
    return `${kind} ${isOwn ? message : message.slice(resource.length)}`;
  };
  return [...groupBy(findings, keyOf).values()].flatMap(([first, ...others]) => {
    if (!first || others.length === 0) return first ?? [];
    const labels = others.map(({ resource }) => resource);
    const more = labels.length > 2 ? `${labels.length} more resources` : labels.join(" and ");
    const differing = others.filter(({ detail }) => detail && detail !== first.detail);
    const detail = [
      ...(labels.length > 2 ? [`Also in: ${labels.join(", ")}`] : []),
      first.detail ?? [],
      ...differing.map((found) => `${found.resource}:\n${found.detail}`),
    ]
      .flat()
      .join("\n");
    return {
      ...first,
      message: `${first.message} The same goes for ${more}.`,
      ...(detail && { detail }),
    };
  });
}
