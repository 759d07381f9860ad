import type { PublishConfig } from "../../config/publish.ts";
import { type Metadata, metadataOf } from "../metadata.ts";
import type { PublishServices } from "../services.ts";
import type { Destination } from "./destination.ts";

export function ociDestination(
  { oci: place }: PublishConfig,
  { registry }: PublishServices,
): Destination | undefined {
  if (!place) return undefined;
  return {
    label: `oci://${place}`,
    origin: (chart) => ({ kind: "oci", repository: `${place}/${chart}` }),
    has: async ({ name, version }) => !!(await registry.digest(`${place}/${name}`, version)),
    fetch: ({ name, version }) => registry.chart(`${place}/${name}`, version),
    provenance: ({ name, version }) => registry.provenance(`${place}/${name}`, version),
    async put({ name, version, archive, provenance, committedAt }): Promise<void> {
      const metadata = await metadataOf(archive);
      const config = Buffer.from(JSON.stringify(metadata));
      const annotations = annotationsOf(metadata, await committedAt());
      await registry.pushChart(`${place}/${name}`, version, {
        config,
        archive,
        provenance,
        annotations,
      });
    },
    installArguments: async ({ name, version }) => [`oci://${place}/${name}`, "--version", version],
  };
}

/** As `helm push` writes them: the chart's own win, but for its title and version. */
function annotationsOf(chart: Metadata, created: Date): Record<string, string> {
  const standard = (fields: Record<string, string | undefined>): Record<string, string> =>
    Object.fromEntries(
      Object.entries(fields).flatMap(([key, value]) =>
        value?.trim() ? [[`org.opencontainers.image.${key}`, value]] : [],
      ),
    );
  const authors = chart.maintainers?.map(({ name = "", email }) =>
    email ? `${name} (${email})` : name,
  );
  return {
    ...standard({
      description: chart.description,
      url: chart.home,
      source: chart.sources?.[0],
      authors: authors?.join(", "),
      created: created.toISOString().replace(".000", ""),
    }),
    ...chart.annotations,
    ...standard({ title: chart.name, version: chart.version }),
  };
}
