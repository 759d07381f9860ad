import { posix } from "node:path";
import { type BuildTag, buildTags } from "../charts/build-tags.ts";
import { ifReadable } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { type FileTree, readText, readYaml } from "../model/tree.ts";
import { isSameVersion, parseVersion, VERSION_IN_TEXT } from "../model/version.ts";
import { isDockerfile } from "../targets/image/dockerfile.ts";
import { isYamlPath } from "../targets/image/references.ts";
import { readServices } from "../targets/obs/service.ts";
import type { Application, Discovery } from "../targets/target.ts";
import { lineNumbers } from "../text/lines.ts";
import { findPattern } from "../text/pattern.ts";
import { formatYamlPath } from "../text/yaml/path.ts";
import { chartAround, listedCharts } from "./charts.ts";
import { whyLeftAlone } from "./left-alone.ts";

const BUILT_HERE = /^%%IMG_REPO%%\/(?:%%\w+%%)?([\w./-]+)(?::(\S+))?$/;

/** An Open Build Service package, and the upstream that it moves with. */
export interface ObsPackage {
  folder: string;
  /** The RPMs that it builds. */
  names: string[];
  /** Missing where its revision is not followed. */
  application: Application | undefined;
}

/** An image that a Dockerfile of the repository builds. */
interface BuiltImage {
  file: string;
  /** The package whose version is its tag. */
  from: ObsPackage | undefined;
  /** The places where the Dockerfile spells that version out. */
  repeats: Discovery[];
}

/** No registry has the next tag of a `%%IMG_REPO%%` image: it is built from the same commit. */
export async function discoverBuiltImages(
  tree: FileTree,
  packages: readonly ObsPackage[],
): Promise<Discovery[]> {
  const images =
    packages.length > 0 ? await builtImages(tree, packages) : new Map<string, BuiltImage>();
  const found = [...images.values()].flatMap(({ repeats }) => repeats);
  for (const file of tree.paths().filter(isYamlPath)) {
    await ifReadable(async () => {
      if (!(await tree.read(file))?.bytes.includes("%%IMG_REPO%%/")) return;
      const ignoreReason = await whyLeftAlone(tree, file);
      const uses = await usesIn(tree, file, images);
      found.push(...uses.map((one) => (ignoreReason ? { ...one, ignoreReason } : one)));
    });
  }
  return found;
}

async function builtImages(
  tree: FileTree,
  packages: readonly ObsPackage[],
): Promise<Map<string, BuiltImage>> {
  const byName = new Map(packages.flatMap((one) => one.names.map((name) => [name, one] as const)));
  const images = new Map<string, BuiltImage>();
  for (const file of tree.paths().filter(isDockerfile)) {
    await ifReadable(async () => {
      if (await whyLeftAlone(tree, file)) return;
      const text = await readText(tree, file);
      const tags = buildTags(text.replace(/^[ \t]+(?=#!)/gm, ""));
      for (const [name, own] of groupBy(tags, (tag) => tag.name.replace(/^%%\w+%%/, ""))) {
        const named = await versionSources(tree, file, own);
        const spelled = own.map((tag) => parseVersion(tag.text.replace(/-%RELEASE%$/, "")));
        const installed = (text.replace(/\\\r?\n/g, " ").match(/\bzypper\b.*/g) ?? [])
          .flatMap((line) => line.split(/[\s;]+/))
          .flatMap((word) => byName.get(word) ?? [])
          .find(({ application }) =>
            spelled.some((version) => isSameVersion(version, application?.version)),
          );
        const from = named.map((rpm) => byName.get(rpm)).find((one) => one) ?? installed;
        const repeats = installed?.application
          ? repeatsIn(file, text, name, installed.application)
          : [];
        images.set(name, { file, from, repeats });
      }
    });
  }
  return images;
}

/** The RPMs whose version a macro in these tags stands for. */
async function versionSources(
  tree: FileTree,
  file: string,
  tags: readonly BuildTag[],
): Promise<string[]> {
  const beside = posix.join(posix.dirname(file), "_service");
  const services = (await tree.read(beside)) ? await readServices(tree, beside) : [];
  return tags.flatMap(({ text }) => [
    ...services.flatMap(({ name, params }) =>
      name === "replace_using_package_version" && text.includes(params.get("regex")?.text ?? " ")
        ? (params.get("package")?.text ?? [])
        : [],
    ),
    ...(/%%([\w-]+)_version%%/.exec(text)?.slice(1) ?? []),
  ]);
}

function repeatsIn(file: string, text: string, image: string, movesWith: Application): Discovery[] {
  const lineAt = lineNumbers(text);
  return [`${image}:{{version}}`, 'org.opencontainers.image.version="{{version}}"'].flatMap(
    (match) =>
      findPattern(text, match, { version: VERSION_IN_TEXT })
        .filter((found) => isSameVersion(parseVersion(found.text), movesWith.version))
        .map(({ text: held, start }) => ({
          ...followed(movesWith),
          update: { text: file, match },
          file,
          line: lineAt(start),
          held,
        })),
  );
}

function followed(movesWith: Application): Pick<Discovery, "name" | "origin" | "movesWith"> {
  return { name: movesWith.name, origin: movesWith.origin, movesWith };
}

async function usesIn(
  tree: FileTree,
  file: string,
  images: ReadonlyMap<string, BuiltImage>,
): Promise<Discovery[]> {
  const chart = chartAround(file, await listedCharts(tree));
  const found: Discovery[] = [];
  for (const document of (await readYaml(tree, file)).documents) {
    for (const [node, path] of document.walk()) {
      const [, name, inline] = BUILT_HERE.exec(node.text ?? "") ?? [];
      if (!name) continue;
      const key = [...path.slice(0, -1), "tag"];
      const beside = inline ? undefined : document.get(...key);
      const held = inline ?? beside?.text ?? "";
      const update: Discovery["update"] = beside
        ? { value: file, path: formatYamlPath(key) }
        : { text: file, match: `${name}:{{version}}` };
      const place = { name, update, file, line: (held && beside ? beside : node).line, held };
      const image = images.get(name);
      const application = image?.from?.application;
      const isAt = (text = ""): boolean => isSameVersion(parseVersion(text), application?.version);
      const line = chart?.root.get("appVersion")?.line;
      if (application && isAt(held)) found.push({ ...place, ...followed(application) });
      else found.push({ ...place, ...whyStill(held, image) });
      if (application && chart && line && isAt(chart.appVersion) && (!held || isAt(held)))
        found.push({
          ...followed(application),
          update: { appVersion: chart.folder },
          file: chart.file,
          line,
          held: chart.appVersion,
        });
    }
  }
  return found;
}

function whyStill(
  tag: string,
  image: BuiltImage | undefined,
): Pick<Discovery, "skipReason" | "ignoreReason"> {
  if (!image?.from) {
    const by = image ? `, by ${image.file}` : "";
    return { ignoreReason: `it is built here${by}, so no registry is asked` };
  }
  const { folder, application } = image.from;
  return application && parseVersion(tag)
    ? {
        skipReason: `it is built here from ${folder}, which is at another version; give it that one, and it moves with it`,
      }
    : { ignoreReason: `it is built here, from ${folder}` };
}
