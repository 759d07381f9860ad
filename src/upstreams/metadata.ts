import * as z from "zod";
import type { Registry } from "../net/registry.ts";
import { isRecord } from "../text/yaml/data.ts";

/** What a chart or an image says of itself, as far as that leads to its notes. */
export interface ReleaseMetadata {
  isChart: boolean;
  appVersion?: string;
  /** The annotation `artifacthub.io/changes`. */
  changes?: string;
  sources: string[];
}

const SOURCE = "org.opencontainers.image.source";

const text = z.string().optional().catch(undefined);

/** An index's entry and a registry's config both repeat these from Chart.yaml. */
export const chartFields = z.object({
  appVersion: text,
  sources: z.array(z.string()).catch([]),
  annotations: z.object({ "artifacthub.io/changes": text, [SOURCE]: text }).catch({}),
});

const imageConfig = z.object({ config: z.object({ Labels: z.object({ [SOURCE]: text }) }) });

export function chartMetadata(fields: z.infer<typeof chartFields>): ReleaseMetadata {
  const { appVersion, sources, annotations } = fields;
  return {
    isChart: true,
    appVersion,
    changes: annotations["artifacthub.io/changes"],
    sources: sources.concat(annotations[SOURCE] ?? []),
  };
}

export async function registryMetadata(
  registry: Registry,
  repository: string,
  tag: string,
): Promise<ReleaseMetadata | undefined> {
  const found = await registry.inspect(repository, tag);
  if (!found) return undefined;
  const { isChart, annotations, config } = found;
  const annotated = text.parse(annotations[SOURCE]) ?? [];
  if (isChart && isRecord(config)) {
    const chart = chartMetadata(chartFields.parse(config));
    return { ...chart, sources: chart.sources.concat(annotated) };
  }
  const labelled = imageConfig.safeParse(config).data?.config.Labels[SOURCE] ?? [];
  return { isChart, sources: [annotated, labelled].flat() };
}
