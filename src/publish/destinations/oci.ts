import type { PublishConfig } from "../../config/publish.ts";
import { metadataOf } from "../metadata.ts";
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
    async put({ name, version, archive }): Promise<void> {
      const config = Buffer.from(JSON.stringify(await metadataOf(archive)));
      await registry.pushChart(`${place}/${name}`, version, { config, archive });
    },
    installArguments: async ({ name, version }) => [`oci://${place}/${name}`, "--version", version],
  };
}
