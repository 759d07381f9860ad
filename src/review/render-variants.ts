import { textOf } from "../charts/contents.ts";
import type { RenderOptions } from "../charts/render.ts";
import { isTemplatePath } from "../text/go-template.ts";
import type { ChartFiles } from "./rule.ts";

const ASKED = /\.APIVersions\.Has\s+"([\w./-]{1,200})"/g;
const MAX_ASKED = 100;
const CORE = "apps|batch|policy|autoscaling|extensions";
const DOTTED = String.raw`networking|rbac\.authorization|storage|apiextensions|admissionregistration|scheduling|coordination|discovery`;
const BUILT_IN = new RegExp(String.raw`^(?:(?:${CORE}|(?:${DOTTED})\.k8s\.io)/)?v\d+(alpha|beta)?`);

/** Something other than values that changes what the templates give. */
export interface RenderVariant {
  remark: string;
  how: Partial<RenderOptions>;
}

/** The kinds that the templates ask for and any cluster has, and the other cases that they tell apart. */
export function renderVariants(...charts: ChartFiles[]): {
  apiVersions: string[];
  others: RenderVariant[];
} {
  const templates = charts.flatMap((files) =>
    [...files.keys()].filter(isTemplatePath).map((path) => textOf(files, path)),
  );
  const named = templates.flatMap((text) =>
    Array.from(text.matchAll(ASKED), ([, api = ""]) => api),
  );
  const asked = [...new Set(named)].slice(0, MAX_ASKED);
  // The alphas and betas that charts ask for are those that Kubernetes has dropped.
  const apiVersions = asked.filter((api) => BUILT_IN.test(api) && !BUILT_IN.exec(api)?.[1]);
  const optional = asked.filter((api) => !BUILT_IN.test(api));
  const others: RenderVariant[] = [];
  if (templates.some((text) => /\.Release\.Is(Upgrade|Install)\b/.test(text)))
    others.push({ remark: "On an upgrade.", how: { isUpgrade: true } });
  if (optional.length > 0) {
    const how = { apiVersions: [...apiVersions, ...optional] };
    others.push({ remark: "On a cluster with the APIs that the chart asks for.", how });
  }
  return { apiVersions, others };
}
