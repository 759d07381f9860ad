import { posix } from "node:path";
import { ifReadable } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { lastPart } from "../model/image.ts";
import type { Origin } from "../model/origin.ts";
import { type FileTree, readYaml } from "../model/tree.ts";
import {
  compareVersions,
  formatVersion,
  highest,
  isSameVersion,
  parseVersion,
} from "../model/version.ts";
import { type Application, type Discovery, placeKey } from "../targets/target.ts";
import { asGlob } from "../text/glob.ts";
import { formatYamlPath } from "../text/yaml/path.ts";
import { listedCharts } from "./charts.ts";
import { imageInventory } from "./image-inventory.ts";
import type { JoinedReferences } from "./images.ts";
import { whyLeftAlone } from "./left-alone.ts";
import { type ListedProvider, listProviders } from "./provider-inventory.ts";
import {
  CORE_LABEL,
  componentsAsset,
  knownProvider,
  PROVIDER_TYPE,
  providerName,
} from "./provider-names.ts";
import { patchedOverrides, patchedVersions } from "./provider-patches.ts";
import {
  listProviderResources,
  type ProviderResource,
  type VersionPlace,
} from "./provider-resources.ts";
import { discoverProviderVersions, urlOrigin } from "./provider-versions.ts";

type Shared = Pick<Discovery, "name" | "origin" | "skipReason" | "movesWith">;

/** Provider ConfigMaps and resources, with the values and the images that repeat their versions. */
export async function discoverProviders(
  tree: FileTree,
  packaged: readonly Discovery[],
): Promise<JoinedReferences> {
  const all: JoinedReferences = { found: [], images: new Map() };
  const { resources } = await listProviderResources(tree);
  const joined = new Map<ProviderResource, Shared>();
  const live: ListedProvider[] = [];
  const providers = await listProviders(tree);
  const bySet = groupBy(providers, ({ file, label }) => `${posix.dirname(file)} ${label ?? file}`);
  for (const alike of bySet.values()) {
    const top = highest(alike.flatMap(({ version }) => version ?? []));
    for (const provider of alike) {
      const isOlder = top && provider.version && compareVersions(provider.version, top) < 0;
      const ignoreReason =
        (await whyLeftAlone(tree, provider.file)) ?? (isOlder ? KEPT : undefined);
      if (!ignoreReason) live.push(provider);
      else all.found.push({ name: nameOf(provider), ...placeOf(provider), ignoreReason });
    }
  }
  for (const set of groupBy(live, (one) =>
    JSON.stringify([nameOf(one), one.version, ghcrOrigin(one)]),
  ).values()) {
    const [first] = set;
    if (!first) continue;
    const { version } = first;
    const name = nameOf(first);
    const users = resources.filter(
      ({ label, place }) =>
        providerName(label) === name &&
        (!place.held || isSameVersion(parseVersion(place.held), version)),
    );
    const values = [
      ...(await versionValues(tree, first, users)),
      ...(await patchedVersions(tree, name, version, packaged)),
    ];
    const isNamed = [...values, ...users.map(({ place }) => place)].some(({ held }) => held);
    // Turtles is built against one core, so that stays at its pin unless a person has named it.
    const ahead = isNamed || (values.length > 0 && name !== CORE_LABEL);
    const movesWith = await applicationOf(tree, first, users, ahead);
    const skipReason = set.map((one) => skipReasonOf(one, movesWith)).find((reason) => reason);
    const shared: Shared = { name, origin: movesWith.origin, skipReason, movesWith };
    all.found.push(...[...set.map(placeOf), ...values].map((place) => ({ ...shared, ...place })));
    for (const user of users) joined.set(user, shared);
    for (const provider of set) {
      await joinImages(tree, provider, shared, all);
      all.found.push(...patchedOverrides(provider, assetOf(provider) ?? "", shared, packaged));
    }
  }
  const versions = await discoverProviderVersions(tree, joined);
  return {
    found: [...all.found, ...versions.found],
    images: new Map([...versions.images, ...all.images]),
  };
}

const KEPT = "it is kept beside a newer ConfigMap of the same provider";

function nameOf({ label, file }: ListedProvider): string {
  return label ? providerName(label) : posix.parse(file).name;
}

function placeOf(provider: ListedProvider): VersionPlace {
  const { file, line, namespace, version } = provider;
  const asset = assetOf(provider) ?? "TYPE-components.yaml";
  const update = { provider: file, asset, ...(namespace && { namespace }) };
  return { update, file, line, held: version ? formatVersion(version) : "" };
}

function skipReasonOf(
  provider: ListedProvider,
  { origin, guesses = [] }: Application,
): string | undefined {
  if (!provider.isEditable)
    return "a template computes this provider's ConfigMap, or it has no namespace of its own";
  if (!provider.version) return "this provider's ConfigMap has no version as its label or name";
  if (!origin && guesses.length === 0)
    return "the files do not show which GitHub repository releases this provider; write an upstream with its `github`";
  return assetOf(provider)
    ? undefined
    : "the files do not show which asset of a release holds this provider; write an upstream with its `asset`";
}

async function applicationOf(
  tree: FileTree,
  provider: ListedProvider,
  users: readonly ProviderResource[],
  ahead: boolean,
): Promise<Application> {
  const { label = "", version } = provider;
  const known = knownProvider(label);
  const [image = ""] = ownImages(provider);
  const url =
    (await listProviderResources(tree)).overrides.find((entry) => entry.label === label)?.url
      .text ?? users.find(({ source }) => source.url)?.source.url;
  const github = (repository: string): Origin => ({ kind: "github", repository });
  const isOwnBuild = image.startsWith("registry.k8s.io/");
  const origin =
    ghcrOrigin(provider) ??
    urlOrigin(url ?? "") ??
    (known && isOwnBuild ? github(known.repository) : undefined);
  // Rancher releases its rebuilds from forks, whose components name its own registry.
  const isRancherBuild = /^registry\.(rancher|suse)\.com\/rancher\//.test(image);
  const forks = isRancherBuild ? ["rancher", "rancher-sandbox"] : [];
  const repositories = known
    ? [...forks.map((owner) => `${owner}/${lastPart(known.repository)}`), known.repository]
    : [];
  return {
    name: nameOf(provider),
    version,
    origin,
    guesses: origin ? [] : [...new Set(repositories)].map(github),
    provider: { label, asset: assetOf(provider) ?? "", image, isRancherBuild, ahead },
  };
}

function ownImages({ images, version }: ListedProvider): string[] {
  return images
    .filter((image) => isSameVersion(image.version, version))
    .map(({ repository }) => repository);
}

/** An image on ghcr.io is named after the repository that builds it, and perhaps its part. */
function ghcrOrigin(provider: ListedProvider): Origin | undefined {
  const form =
    /^ghcr\.io\/([\w-]+\/cluster-api-(?:[a-z-]+-)?provider-[\w-]+?)(?:-bootstrap|-control-?plane|-controller|-manager|\/.*)?$/;
  const [repository, another] = new Set(
    ownImages(provider).flatMap((image) => form.exec(image)?.[1] ?? []),
  );
  return repository && !another ? { kind: "github", repository } : undefined;
}

function assetOf({ label = "", images }: ListedProvider): string | undefined {
  const named = images.flatMap(
    ({ repository }) => /\/cluster-api-([a-z-]+-)provider-/.exec(repository)?.[1] ?? [],
  );
  return [label, ...named].map(componentsAsset).find((asset) => asset);
}

/**
 * The operator picks a ConfigMap by version, so a chart's value that names it must move too. An empty
 * one leaves the choice to Turtles, and is filled only for a release that Turtles does not pin.
 */
async function versionValues(
  tree: FileTree,
  provider: ListedProvider,
  users: readonly ProviderResource[],
): Promise<VersionPlace[]> {
  const name =
    provider.label === CORE_LABEL
      ? "core"
      : (provider.label?.replace(PROVIDER_TYPE, "") ?? nameOf(provider));
  const traced = new Set(
    (await listProviderResources(tree)).resources.map(({ place }) => placeKey(place)),
  );
  const places = users
    .filter(({ place, ignoreReason }) => !place.held && !place.update.kind && !ignoreReason)
    .map(({ place }) => place);
  for (const { folder, isCopy } of (await listedCharts(tree)).values()) {
    const file = posix.join(folder, "values.yaml");
    await ifReadable(async () => {
      if (
        isCopy ||
        (await whyLeftAlone(tree, file)) ||
        !(await tree.read(file))?.bytes.includes(name)
      )
        return;
      for (const [{ text: held = "", line }, path] of (await readYaml(tree, file)).root.walk()) {
        if (
          path.at(-1) !== "version" ||
          path.at(-2) !== name ||
          traced.has(placeKey({ file, line }))
        )
          continue;
        const dotted = formatYamlPath(path);
        const isOpen = held === "" && /cluster-?api|capi/i.test(dotted);
        if (isOpen || isSameVersion(parseVersion(held), provider.version))
          places.push({ update: { value: file, path: dotted }, file, line, held });
      }
    });
  }
  const once = new Map(places.map((place) => [placeKey(place), place]));
  return [...once.values()].map((place) =>
    place.held ? place : { ...place, update: { ...place.update, fill: "unless-pinned" } },
  );
}

/** The images of the provider's components where other files name them, in whichever registry. */
async function joinImages(
  tree: FileTree,
  provider: ListedProvider,
  shared: Shared,
  all: JoinedReferences,
): Promise<void> {
  const { skipReason, movesWith } = shared;
  for (const use of (await imageInventory(tree)).uses) {
    const { file, reference, version, ignoreReason } = use;
    const isCopied = provider.images.some(
      (image) =>
        lastPart(image.repository) === lastPart(reference.repository) &&
        isSameVersion(image.version, version),
    );
    if (ignoreReason || !isCopied) continue;
    const update = {
      providerImage: reference.repository,
      asset: assetOf(provider) ?? "",
      in: asGlob(file),
    };
    const isOwn = ownImages(provider).some(
      (own) => lastPart(own) === lastPart(reference.repository),
    );
    all.images.set(use, isOwn ? { skipReason, movesWith } : { skipReason, movesWith, update });
  }
}
