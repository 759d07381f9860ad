import type { PublishConfig } from "../../config/publish.ts";
import type { PublishServices } from "../services.ts";
import type { Destination } from "./destination.ts";
import { releaseDestination } from "./github-release.ts";
import { ociDestination } from "./oci.ts";
import { indexDestination } from "./pages-index.ts";

/** The destination of one key of `publish`, if that is set. It may build on those before it. */
type DestinationKind = (
  config: PublishConfig,
  services: PublishServices,
  earlier: readonly Destination[],
) => Destination | undefined;

/** The index comes last, since nothing is indexed before it can be downloaded. */
const DESTINATION_KINDS: DestinationKind[] = [releaseDestination, ociDestination, indexDestination];

export function destinationsOf(services: PublishServices, config: PublishConfig): Destination[] {
  const destinations: Destination[] = [];
  for (const kind of DESTINATION_KINDS) {
    const destination = kind(config, services, destinations);
    if (destination) destinations.push(destination);
  }
  return destinations;
}
