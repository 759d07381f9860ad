import { containerPairs } from "../containers.ts";
import { resourceFinding } from "../resource-finding.ts";
import type { Rule } from "../rule.ts";

export const imageChanged: Rule = ({ pairs }) =>
  containerPairs(pairs).flatMap(({ resource, which, before, after }) => {
    if (before?.image === after?.image) return [];
    return resourceFinding(
      resource,
      "image-changed",
      "note",
      `${which}${move(before?.image, after?.image)}.`,
    );
  });

function move(from: string | undefined, to: string | undefined): string {
  if (!to) return `no longer runs ${from}`;
  if (!from) return `now runs ${to}`;
  const repository = /^[^@]*?(?=(?::[^:/@]*)?(?:@|$))/;
  const name = repository.exec(from)?.[0] ?? "";
  const was = name === repository.exec(to)?.[0] ? from.slice(name.length + 1) || "latest" : from;
  return `runs ${to} (was ${was})`.replace(/(sha256:[\da-f]{12})[\da-f]+/g, "$1…");
}
