import { DOCKER_HUB, toRegistryTag } from "../model/image.ts";
import { memo, once } from "../model/memo.ts";
import type { ListedRelease } from "../model/release.ts";
import type { Registry } from "../net/registry.ts";
import { registryMetadata } from "./metadata.ts";
import { NO_FILES, type Source } from "./source.ts";

export function ociSource(registry: Registry, repository: string): Source {
  return {
    ...NO_FILES,
    list: once(async () => (await registry.tags(repository)).map((tag) => ({ tag }))),
    chart: memo((tag) => registry.chart(repository, tag)),
    provenance: memo((tag) => registry.provenance(repository, tag)),
    metadata: memo((tag) => registryMetadata(registry, repository, tag)),
    // Docker Hub would count each look against its pull limit.
    isDeprecated: memo(
      async (tag) =>
        !repository.startsWith(`${DOCKER_HUB}/`) && registry.isDeprecated(repository, tag),
    ),
    async find(wanted): Promise<ListedRelease | undefined> {
      const tag = toRegistryTag(wanted);
      return (await registry.digest(repository, tag)) ? { tag } : undefined;
    },
  };
}
