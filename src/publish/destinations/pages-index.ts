import { posix } from "node:path";
import * as z from "zod";
import { compareChartVersions } from "../../charts/chart-version.ts";
import type { PublishConfig } from "../../config/publish.ts";
import { type Clone, LeaseBroken } from "../../git/clone.ts";
import type { Identity } from "../../git/credentials.ts";
import { Refusal } from "../../model/finding.ts";
import type { Origin } from "../../model/origin.ts";
import type { FileTree } from "../../model/tree.ts";
import type { Http } from "../../net/http.ts";
import { requireSuccess, sha256 } from "../../net/parse-answer.ts";
import { AS_STORED } from "../../net/send.ts";
import { loadDocuments } from "../../text/yaml/data.ts";
import { metadataOf } from "../metadata.ts";
import type { PublishServices } from "../services.ts";
import { archiveName, type ChartArtifact, type ChartId, type Destination } from "./destination.ts";
import { ReleaseDestination } from "./github-release.ts";
import { indexText } from "./index-text.ts";

const MAX_PUSHES = 5;

const entry = z.looseObject({
  version: z.coerce.string(),
  digest: z.string().optional(),
  urls: z.array(z.string()).optional(),
});
const indexFile = z.looseObject({
  apiVersion: z.string(),
  entries: z.record(z.string(), z.array(entry)).nullish(),
});

interface Pages {
  tip: string | undefined;
  tree: FileTree | undefined;
  text: string;
  index: z.infer<typeof indexFile>;
}

interface IndexOptions {
  branch: string;
  path: string;
  /** Where the branch is served. */
  url: string | undefined;
  clone: Clone;
  author: Identity;
  http: Http;
  /** Where the archives are. Without releases, they are committed beside the index. */
  releases: ReleaseDestination | undefined;
}

export function indexDestination(
  { index }: PublishConfig,
  { forge, pages: clone, botUser: author, http }: PublishServices,
  earlier: readonly Destination[],
): Destination | undefined {
  if (!index) return undefined;
  const site = forge?.repo.pagesUrl;
  const url = index.url || (site && [site, ...index.path.split("/").slice(0, -1)].join("/"));
  const releases = earlier.find((other) => other instanceof ReleaseDestination);
  return new PagesIndex({ ...index, url, clone, author, http, releases });
}

/** A Helm repository's index on a pages branch, laid out as helm/chart-releaser does. */
class PagesIndex implements Destination {
  readonly label: string;
  readonly pointsAt: Destination | undefined;
  #pages: Promise<Pages> | undefined;

  constructor(private readonly options: IndexOptions) {
    this.label = `${options.path} on ${options.branch}`;
    this.pointsAt = options.releases;
  }

  origin(chart: string): Origin | undefined {
    const { url } = this.options;
    return url ? { kind: "helm", repository: url, chart } : undefined;
  }

  async has(chart: ChartId): Promise<boolean> {
    return !!entryOf(await this.#read(), chart);
  }

  async fetch(chart: ChartId, same: Buffer): Promise<Buffer | undefined> {
    const { path, releases, http } = this.options;
    const pages = await this.#read();
    const found = entryOf(pages, chart);
    if (found?.digest && `sha256:${found.digest}` === sha256(same)) return same;
    const [url = ""] = found?.urls ?? [];
    // `helm repo index` writes paths from the index's own folder.
    const isRelative = !URL.canParse(url);
    const name = (isRelative && url) || archiveName(chart);
    const beside = await pages.tree?.read(posix.join(posix.dirname(path), name));
    if (beside || isRelative) return beside?.bytes;
    return (
      (await releases?.fetch(chart, same)) ??
      requireSuccess(await http.get(url, { headers: AS_STORED }), url).body
    );
  }

  async provenance(chart: ChartId): Promise<Buffer | undefined> {
    const { path, releases, http } = this.options;
    const pages = await this.#read();
    const [url] = entryOf(pages, chart)?.urls ?? [];
    if (!url) return undefined;
    const name = `${URL.canParse(url) ? archiveName(chart) : url}.prov`;
    const beside = await pages.tree?.read(posix.join(posix.dirname(path), name));
    if (beside || releases || !URL.canParse(url)) return beside?.bytes;
    const response = await http.get(`${url}.prov`);
    return response.status === 404 ? undefined : requireSuccess(response, `${url}.prov`).body;
  }

  async put(artifact: ChartArtifact): Promise<void> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        return await this.#add(await this.#read(), artifact);
      } catch (error) {
        if (!(error instanceof LeaseBroken) || attempt === MAX_PUSHES) throw error;
      } finally {
        this.#pages = undefined;
      }
    }
  }

  async installArguments({ name, version }: ChartId): Promise<string[] | undefined> {
    const { url } = this.options;
    return url ? [name, "--repo", url, "--version", version] : undefined;
  }

  async #add(pages: Pages, artifact: ChartArtifact): Promise<void> {
    const { branch, path, clone, author, releases } = this.options;
    const { name, version, archive, provenance } = artifact;
    if (entryOf(pages, artifact)) return;
    const url = releases ? await releases.downloadUrl(artifact) : archiveName(artifact);
    if (!url) throw new Error(`${name} ${version} cannot be downloaded yet, so it was not indexed`);
    const created = new Date().toISOString();
    const added = {
      ...(await metadataOf(archive)),
      created,
      digest: sha256(archive).slice("sha256:".length),
      urls: [url],
    };
    const others =
      pages.index.entries && Object.hasOwn(pages.index.entries, name)
        ? (pages.index.entries[name] ?? [])
        : [];
    const older = others.findIndex((other) => compareChartVersions(other.version, version) <= 0);
    const place = older === -1 ? others.length : older;
    const versions = [...others.slice(0, place), added, ...others.slice(place)];
    const index = {
      ...pages.index,
      entries: { ...pages.index.entries, [name]: versions },
      generated: created,
    };
    const files = new Map<string, Buffer>();
    files.set(path, Buffer.from(await indexText(pages.text, index, name, place)));
    const beside = posix.join(posix.dirname(path), archiveName(artifact));
    if (!releases) files.set(beside, archive);
    if (!releases && provenance) files.set(`${beside}.prov`, provenance);
    const changes = [...files].map(([path, bytes]) => ({
      path,
      after: { bytes, executable: false },
    }));
    const parents = pages.tip ? [pages.tip] : [];
    const commit = await clone.commit({
      parents,
      changes,
      author,
      message: `Publish ${name} ${version}\n`,
    });
    await clone.push(commit, `refs/heads/${branch}`, pages.tip);
  }

  #read(): Promise<Pages> {
    this.#pages ??= this.#load();
    return this.#pages;
  }

  async #load(): Promise<Pages> {
    const { branch, path, clone } = this.options;
    const tip = await clone.fetchBranch(branch);
    const tree = tip ? await clone.tree(tip) : undefined;
    const text = (await tree?.read(path))?.bytes.toString() ?? "";
    const [data = { apiVersion: "v1" }] = loadDocuments(text, path);
    const { data: index } = indexFile.safeParse(data);
    if (index) return { tip, tree, text, index };
    throw new Refusal(
      "publish-refused",
      `${this.label} is not a Helm repository's index; it was left alone.`,
    );
  }
}

function entryOf(
  { index: { entries } }: Pages,
  { name, version }: ChartId,
): z.infer<typeof entry> | undefined {
  return entries && Object.hasOwn(entries, name)
    ? entries[name]?.find((known) => known.version === version)
    : undefined;
}
