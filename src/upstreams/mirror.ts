import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, relative, sep } from "node:path";
import * as z from "zod";
import { readArchive } from "../charts/archive.ts";
import { Refusal } from "../model/finding.ts";
import { fullRepository } from "../model/image.ts";
import { describeOrigin, isOnForge, type Origin } from "../model/origin.ts";
import type { ListedRelease } from "../model/release.ts";
import { insidePath, type TreeFile } from "../model/tree.ts";
import { compareVersions, parseVersion } from "../model/version.ts";
import { decode } from "../text/lines.ts";
import { isRecord, loadDocuments } from "../text/yaml/data.ts";
import type { ImageQuery, Source, UpstreamClient } from "./source.ts";
import { requireFetchable } from "./source-files.ts";

const RELEASE_PARTS = ["release.json", "assets", "source"];

const releaseJson = z.object({
  publishedAt: z.string().optional(),
  notes: z.string().optional(),
  archived: z.boolean().optional(),
  commit: z
    .string()
    .regex(/^[0-9a-f]{40}$/)
    .optional(),
  images: z.record(z.string(), z.string().regex(/^sha256:[0-9a-f]{64}$/)).default({}),
});

/**
 * Upstreams read from a folder, by name and else by origin. Each release is a folder that holds
 * `release.json`, `assets/` and `source/`.
 */
export function mirror(root: string): UpstreamClient {
  const folderOf = (name: string, origin: Origin): string => {
    const [named, own] = [join(root, name), originFolder(root, origin)];
    return own && !isFolder(named) ? own : named;
  };
  return {
    source: (name, origin) => mirroredSource(folderOf(name, origin), origin),
    lacks: (name, origin) => !isFolder(folderOf(name, origin)),
    async confirmImage(query): Promise<string | undefined> {
      const { upstream, origin, release, repository, tag } = query;
      const own = originFolder(root, { kind: "oci", repository });
      if (own && !isFolder(join(own, tag))) {
        const reason = `the mirror has no image ${repository}:${tag}; try again once it is there.`;
        throw new Refusal("image-missing", reason);
      }
      if (!query.needsDigest) return undefined;
      const listed = own && digestsIn(join(own, tag)).get(repository);
      return listed || mirroredDigest(root, join(folderOf(upstream, origin), release.tag), query);
    },
  };
}

function originPath(origin: Origin): string {
  return `@${origin.kind}/${describeOrigin(origin).replace(/^https?:\/\//, "")}`;
}

function originFolder(root: string, origin: Origin): string | undefined {
  const path = originPath(origin);
  // A forge's names ignore letter case.
  const paths =
    insidePath(path) === path ? [path, ...(isOnForge(origin) ? [path.toLowerCase()] : [])] : [];
  return paths.map((own) => join(root, own)).find(isFolder);
}

function mirroredSource(folder: string, origin: Origin): Source {
  const published = (tag: string): ListedRelease => {
    const { publishedAt, notes } = readRelease(join(folder, tag));
    return { tag, publishedAt, notes };
  };
  const read = (tag: string, part: string, name: string): Buffer | undefined => {
    const path = insidePath(name) && join(folder, tag, part, name);
    return path && isFile(path) ? readFileSync(path) : undefined;
  };
  const assetNames = async (tag: string): Promise<string[]> => {
    const assets = join(folder, tag, "assets");
    return isFolder(assets) ? readdirSync(assets) : [];
  };
  const chart = async (tag: string, suffix = ""): Promise<Buffer | undefined> => {
    const [name, another] = (await assetNames(tag)).filter((asset) => /^[^.].*\.tgz$/.test(asset));
    if (!another) return name ? read(tag, "assets", name + suffix) : undefined;
    const reason = `${join(folder, tag, "assets")} has both ${name} and ${another}; keep only the chart's archive.`;
    throw new Refusal("mirror-invalid", reason);
  };
  return {
    async list(): Promise<ListedRelease[]> {
      if (isFolder(folder)) return tagsIn(folder).map(published);
      throw new Refusal(
        "lookup-failed",
        `The mirror has no folder ${folder} or ${originPath(origin)}; add the upstream's releases there.`,
      );
    },
    find: async (tag) =>
      insidePath(tag) && isFolder(join(folder, tag)) ? published(tag) : undefined,
    assetNames,
    chart: (tag) => chart(tag),
    provenance: (tag) => chart(tag, ".prov"),
    isDeprecated: async (tag) => saysDeprecated(await chart(tag), join(folder, tag)),
    isArchived: async () => isNewestArchived(folder),
    asset: async (tag, name) => read(tag, "assets", name),
    file: async (tag, path) => read(tag, "source", path),
    commits: async () =>
      new Map(
        (isFolder(folder) ? tagsIn(folder) : []).flatMap((tag): [string, string][] => {
          const { commit } = readRelease(join(folder, tag));
          return commit ? [[tag, commit]] : [];
        }),
      ),
    paths: async (tag) => sourcePaths(join(folder, tag, "source")),
    files: async (tag, paths) => sourceFiles(join(folder, tag, "source"), new Set(paths)),
  };
}

async function saysDeprecated(archive: Buffer | undefined, label: string): Promise<boolean> {
  if (!archive) return false;
  const file = (await readArchive(archive, label)).get("Chart.yaml");
  const [chart] = file ? loadDocuments(decode(file.bytes, label), label, "strings") : [];
  return isRecord(chart) && String(chart.deprecated).toLowerCase() === "true";
}

function isNewestArchived(folder: string): boolean {
  const releases = (isFolder(folder) ? tagsIn(folder) : []).flatMap((tag) => {
    const version = parseVersion(tag) ?? parseVersion(tag.replace(/^\D*/, ""));
    return version ? { tag, version } : [];
  });
  const newest = releases.sort((a, b) => compareVersions(a.version, b.version)).at(-1);
  return !!newest && !!readRelease(join(folder, newest.tag)).archived;
}

function sourcePaths(root: string): string[] {
  const entries = isFolder(root) ? readdirSync(root, { recursive: true, withFileTypes: true }) : [];
  return entries
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)).replaceAll(sep, "/"))
    .sort();
}

function sourceFiles(root: string, paths: ReadonlySet<string>): Map<string, TreeFile> {
  const wanted = sourcePaths(root)
    .filter((path) => paths.has(path))
    .map((path) => ({ path, stats: lstatSync(join(root, path)) }));
  requireFetchable(
    root,
    wanted.map(({ path, stats }) => ({ path, size: stats.size, isLink: !stats.isFile() })),
  );
  return new Map(
    wanted.map(({ path, stats }) => [
      path,
      { bytes: readFileSync(join(root, path)), executable: (stats.mode & 0o100) !== 0 },
    ]),
  );
}

// A tag may hold slashes, as in `charts/owl-1.0.0`.
function tagsIn(folder: string): string[] {
  return foldersIn(folder).flatMap((name) => {
    const path = join(folder, name);
    const isRelease = RELEASE_PARTS.some((part) => existsSync(join(path, part)));
    const nested = isRelease ? [] : tagsIn(path);
    return nested.length > 0 ? nested.map((tag) => `${name}/${tag}`) : [name];
  });
}

function foldersIn(folder: string): string[] {
  return readdirSync(folder).filter(
    (name) => !name.startsWith(".") && isFolder(join(folder, name)),
  );
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

function readRelease(folder: string): z.infer<typeof releaseJson> {
  const path = join(folder, "release.json");
  if (!isFile(path)) return { images: {} };
  try {
    return releaseJson.parse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  } catch {
    const shape = '{ "publishedAt"?, "notes"?, "images"?: { "<repository>": "sha256:…" } }';
    throw new Refusal("mirror-invalid", `${path} must be JSON of the form ${shape}.`);
  }
}

function digestsIn(folder: string): Map<string, string> {
  const images = Object.entries(readRelease(folder).images);
  return new Map(images.map(([name, digest]) => [fullRepository(name), digest]));
}

function mirroredDigest(
  root: string,
  folder: string,
  { release, repository, tag }: ImageQuery,
): string {
  const digests = digestsIn(folder);
  // A variant is another image, so the release's own digest will not do for it.
  const isVariant = parseVersion(tag)?.variant !== parseVersion(release.tag)?.variant;
  const exact = `${repository}:${tag}`;
  const digest = digests.get(exact) ?? (isVariant ? undefined : digests.get(repository));
  if (digest) return digest;
  const where = `images["${isVariant ? exact : repository}"] to ${relative(root, folder)}/release.json`;
  throw new Refusal("image-missing", `the mirror has no digest for ${exact}; add ${where}.`);
}
