import { Refusal } from "../model/finding.ts";
import { lastPart } from "../model/image.ts";
import { memo } from "../model/memo.ts";
import { describeOrigin, type Origin, originId } from "../model/origin.ts";
import type { FileTree } from "../model/tree.ts";
import { readKeyring } from "../signing/keyring.ts";
import { namesSigned } from "../signing/provenance.ts";
import { NO_FILES, type Source, type UpstreamClient } from "./source.ts";

/**
 * A client that gives an origin's charts only if they verify with each keyring that is named for
 * it. That goes by origin, so no other name for it gets round the check.
 */
export function withKeyrings(
  client: UpstreamClient,
  upstreams: Iterable<{ origin: Origin; keyring?: string }>,
  tree: FileTree,
): UpstreamClient {
  const keyrings = new Map<string, Set<string>>();
  for (const { origin, keyring } of upstreams) {
    const id = originId(origin);
    if (keyring) keyrings.set(id, new Set(keyrings.get(id)).add(keyring));
  }
  if (keyrings.size === 0) return client;
  return {
    ...client,
    source(name, origin): Source {
      const [own, keyringFiles] = [client.source(name, origin), keyrings.get(originId(origin))];
      if (!keyringFiles) return own;
      const chart = memo((tag) => verifiedChart(own, origin, keyringFiles, tree, tag));
      // A mirror may hold files beside the archive, which no signature covers.
      const { asset, file, paths, files } = NO_FILES;
      return { ...own, asset, file, paths, files, chart, isVerified: true };
    },
    async confirmImage(query): Promise<string | undefined> {
      const { upstream, repository, tag, needsDigest, promoted } = query;
      const origin: Origin = { kind: "oci", repository };
      const files = keyrings.get(originId(origin));
      const listed = await client.confirmImage(query);
      const digest = needsDigest ? listed : promoted;
      // A mirror has no charts by digest.
      if (!digest || !files || client.lacks) return listed;
      if (await verifiedChart(client.source(upstream, origin), origin, files, tree, tag, digest))
        return listed;
      const reason = `${repository}@${digest} is no chart that can be verified, so it was not used.`;
      throw new Refusal("provenance-invalid", reason);
    },
  };
}

/** The chart of a tag, or the one that a digest pins for that tag. */
async function verifiedChart(
  own: Source,
  origin: Origin,
  keyrings: ReadonlySet<string>,
  tree: FileTree,
  tag: string,
  digest?: string,
): Promise<Buffer | undefined> {
  const name = origin.kind === "helm" ? origin.chart : lastPart(describeOrigin(origin));
  const label = `${name} ${tag}${digest ? `@${digest}` : ""}`;
  const archive = await own.chart(digest ?? tag);
  if (!archive) return undefined;
  const provenance = await own.provenance?.(digest ?? tag);
  for (const file of keyrings) {
    const keys = await readKeyring(tree, file);
    if (!provenance) {
      const reason = `${label} has no provenance file to verify with ${file}, so it was not used; ask its publisher to sign it.`;
      throw new Refusal("provenance-missing", reason);
    }
    const names = await namesSigned(provenance, archive, keys);
    // The name keeps an old signed archive from passing for a new version.
    if (names?.map(plainName).includes(plainName(`${name}-${tag}.tgz`))) continue;
    const cause = names
      ? "is for another archive, so it was not used; tell its publisher"
      : `has no valid signature by a key in ${file}, so it was not used; if its publisher has a new key, add that`;
    throw new Refusal("provenance-invalid", `The provenance file of ${label} ${cause}.`);
  }
  return archive;
}

/** A registry writes `_` for `+`, and a version may have a `v` or none. */
function plainName(file: string): string {
  return file.replaceAll("_", "+").replace(/-v(?=\d)/g, "-");
}
