import { textOf } from "../charts/contents.ts";
import type { RenderOptions } from "../charts/render.ts";
import { isTemplatePath } from "../text/go-template.ts";
import { isBuiltInGroup } from "./kubernetes/kinds.ts";
import type { ChartFiles } from "./rule.ts";

const ASKED = /\.APIVersions\.Has\s+"([\w./-]{1,200})"/g;
const MAX_ASKED = 100;

/** Something other than values that changes what the templates give. */
export interface RenderVariant {
  remark: string;
  how: Partial<RenderOptions>;
}

/** The cases that the templates tell apart, besides an install on a plain cluster. */
export function renderVariants(...charts: ChartFiles[]): RenderVariant[] {
  const templates = charts.flatMap((files) =>
    [...files.keys()].filter(isTemplatePath).map((path) => textOf(files, path)),
  );
  const named = templates.flatMap((text) =>
    Array.from(text.matchAll(ASKED), ([, api = ""]) => api),
  );
  const asked = [...new Set(named)].slice(0, MAX_ASKED);
  const optional = asked.filter((api) => !isBuiltInGroup(api.replace(/(^|\/)v\d.*/, "")));
  const others: RenderVariant[] = [];
  if (templates.some((text) => /\.Release\.Is(Upgrade|Install)\b/.test(text)))
    others.push({ remark: "On an upgrade.", how: { isUpgrade: true } });
  if (optional.length > 0) {
    const how = { apiVersions: optional };
    others.push({ remark: "On a cluster with the APIs that the chart asks for.", how });
  }
  return others;
}
