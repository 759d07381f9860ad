import { type ClusterctlEntry, releaseInUrl } from "../charts/clusterctl.ts";
import { groupBy } from "../model/group-by.ts";
import { chartOrigin, type Origin, originId } from "../model/origin.ts";
import type { FileTree } from "../model/tree.ts";
import { parseVersion } from "../model/version.ts";
import { parseImage } from "../targets/image/reference.ts";
import { type Application, type Discovery, placeKey } from "../targets/target.ts";
import { imageInventory, isStated } from "./image-inventory.ts";
import type { JoinedReferences } from "./images.ts";
import { knownProvider, providerName } from "./provider-names.ts";
import { listProviderResources, type ProviderResource, repeatsOf } from "./provider-resources.ts";

const NO_CONFIGMAP =
  "its `selector` can only find a version that a ConfigMap holds, and none here has this one; add that ConfigMap, or write an upstream";

/** The versions of provider resources. `held` has the providers that ConfigMaps hold. */
export async function discoverProviderVersions(
  tree: FileTree,
  held: ReadonlyMap<ProviderResource, Pick<Discovery, "skipReason" | "movesWith">>,
): Promise<JoinedReferences> {
  const { resources, overrides } = await listProviderResources(tree);
  const uses = groupBy((await imageInventory(tree)).uses, ({ file }) => file);
  const all: JoinedReferences = { found: [], images: new Map() };
  const sets = groupBy(resources, ({ label, place }) => `${providerName(label)} ${place.held}`);
  for (const alike of sets.values()) {
    const isSet = alike.filter(({ ignoreReason, skipReason }) => !ignoreReason && !skipReason);
    const applications = new Map<string, Application>();
    for (const resource of alike) {
      const { label, place, ignoreReason, spans } = resource;
      if (!place.held) continue;
      const [name, version] = [providerName(label), parseVersion(place.held)];
      const origin = originOf(resource, isSet, overrides);
      const key = `${place.file} ${origin && originId(origin)}`;
      const images = isSet.flatMap(({ source }) => ociOrigin(source.oci) ?? []);
      const own = applications.get(key) ?? { name, version, origin, images };
      applications.set(key, own);
      const joined = held.get(resource);
      const skipReason =
        resource.skipReason ?? (joined ? joined.skipReason : whySkipped(resource, own));
      const shared = {
        ignoreReason,
        skipReason,
        movesWith: skipReason || ignoreReason ? undefined : (joined?.movesWith ?? own),
      };
      const repeats = version ? repeatsOf(resource) : [];
      const lines = new Set(repeats.map(placeKey));
      const pictured = [...new Set(spans.map(({ yaml }) => yaml.path))]
        .flatMap((file) => uses.get(file) ?? [])
        .filter(
          (use) =>
            lines.has(placeKey({ file: use.file, line: use.reference.line })) && isStated(use),
        );
      for (const use of pictured) {
        all.images.set(use, shared);
        lines.delete(placeKey({ file: use.file, line: use.reference.line }));
      }
      const source = joined ? joined.movesWith?.origin : origin;
      all.found.push(
        { name, origin: source, ...shared, ...place },
        ...repeats
          .filter((one) => lines.has(placeKey(one)))
          .map((one) => ({ name, origin: source, ...shared, ...one, isAdvisory: true })),
      );
    }
  }
  const named = new Set(all.found.map(({ name }) => name));
  all.found.push(
    ...overrides.flatMap((entry) => overrideOf(entry, named.has(providerName(entry.label)))),
  );
  return all;
}

function whySkipped(
  { source }: ProviderResource,
  { origin, version }: Application,
): string | undefined {
  if (source.hasSelector) return NO_CONFIGMAP;
  if (!version) return "this provider's `version` is no version; give it a release's tag";
  return origin
    ? undefined
    : "the files do not show which GitHub repository or registry releases this provider; write an upstream with a `value` target";
}

/** A registry that one of them fetches from has the fewest releases, so its list decides for all. */
function originOf(
  { label, source }: ProviderResource,
  alike: readonly ProviderResource[],
  overrides: readonly ClusterctlEntry[],
): Origin | undefined {
  if (source.url) return urlOrigin(source.url);
  const [registry] = alike.flatMap((one) => ociOrigin(one.source.oci) ?? []);
  if (registry || source.oci) return source.oci && !ociOrigin(source.oci) ? undefined : registry;
  const url =
    overrides.find((entry) => entry.label === label)?.url.text ??
    alike.find((one) => one.source.url)?.source.url;
  if (url) return urlOrigin(url);
  const repository = knownProvider(label)?.repository;
  return repository ? { kind: "github", repository } : undefined;
}

export function urlOrigin(url: string): Origin | undefined {
  const repository = releaseInUrl(url)?.repository;
  return repository ? { kind: "github", repository } : undefined;
}

function ociOrigin(reference = ""): Origin | undefined {
  return chartOrigin(`oci://${parseImage(reference.replace(/^oci:\/\//, "")).name}`);
}

/** A ClusterctlConfig's URL gives the version of a provider that names none. */
function overrideOf({ label, url }: ClusterctlEntry, isNamed: boolean): Discovery[] {
  const text = url.text ?? "";
  const tag = releaseInUrl(text)?.tag ?? "";
  if (!parseVersion(tag)) return [];
  const file = url.file.path;
  return [
    {
      name: providerName(label),
      origin: urlOrigin(text),
      update: { text: file, match: `${text.slice(0, text.lastIndexOf(`/${tag}`))}/{{tag}}` },
      file,
      line: url.line,
      held: tag,
      ignoreReason: isNamed
        ? "it only says where the provider releases; the provider's own `version` decides"
        : undefined,
    },
  ];
}
