import type { Registry } from "../../net/registry.ts";
import { metadataOf } from "../metadata.ts";
import type { Destination } from "./destination.ts";

export function ociDestination(registry: Registry, place: string): Destination {
  return {
    label: `oci://${place}`,
    has: async ({ name, version }) => !!(await registry.digest(`${place}/${name}`, version)),
    fetch: ({ name, version }) => registry.chart(`${place}/${name}`, version),
    async put({ name, version, archive }): Promise<void> {
      const config = Buffer.from(JSON.stringify(await metadataOf(archive)));
      await registry.pushChart(`${place}/${name}`, version, { config, archive });
    },
    installArguments: async ({ name, version }) => [`oci://${place}/${name}`, "--version", version],
  };
}
