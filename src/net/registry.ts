import * as z from "zod";
import { DOCKER_HUB, fullRepository, toRegistryTag } from "../model/image.ts";
import type { Login } from "./credentials.ts";
import { lookupFailure } from "./failure.ts";
import { type Http, type HttpRequest, type HttpResponse, originOf } from "./http.ts";
import { allPages, nextLink } from "./pages.ts";
import { parseJson, requireDigest, requireSuccess, sha256 } from "./parse-answer.ts";
import { type Purpose, RegistrySession } from "./registry-session.ts";
import { AS_STORED } from "./send.ts";

// A registry gives a multi-platform image's index only to a client that accepts one.
const MANIFEST_TYPES = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");
const OCI_MANIFEST = "application/vnd.oci.image.manifest.v1+json";
const CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json";
// The second is what Helm wrote before 3.7.
const CHART_LAYERS = [
  "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
  "application/tar+gzip",
];
const PROVENANCE_LAYER = "application/vnd.cncf.helm.chart.provenance.v1.prov";

// A list may have many thousand tags, and zod makes an object to check each.
const tagList = z.custom<string[]>(
  (tags) => Array.isArray(tags) && tags.every((tag) => typeof tag === "string"),
);
const tagPage = z.object({ tags: tagList.nullish() });
const manifest = z.object({ schemaVersion: z.number() });
const layer = z.object({ mediaType: z.string(), digest: z.string().regex(/^\w+:[0-9a-f]+$/) });
const layered = manifest.extend({
  config: layer.optional().catch(undefined),
  layers: z.array(layer).default([]),
});
const annotated = layered.extend({
  annotations: z.record(z.string(), z.unknown()).catch({}),
  manifests: z.array(layer.pick({ digest: true })).catch([]),
});
const chartConfig = z.object({ deprecated: z.boolean().catch(false) });

interface ChartPush {
  config: Buffer;
  archive: Buffer;
  provenance?: Buffer;
  annotations?: Record<string, string>;
}

/** A client of OCI registries. Repositories are named as in an image reference. */
export class Registry {
  readonly #session: RegistrySession;

  constructor(
    private readonly http: Http,
    private readonly logins: readonly Login[] = [],
    private readonly purpose?: Purpose,
  ) {
    this.#session = new RegistrySession(http, logins);
  }

  /** A client for the repositories that charts are published to. */
  to(purpose: Purpose): Registry {
    return new Registry(this.http, this.logins, purpose);
  }

  tags(repository: string): Promise<string[]> {
    return allPages(`${apiUrl(repository)}/tags/list?n=1000`, async (url) => {
      const response = await this.#get(repository, url);
      // Artifactory and Nexus link to a wrong path, so only the query is taken.
      const link = nextLink(response);
      const next = link && (URL.parse(link, url)?.search || link);
      return { items: parseJson(response, url, tagPage).tags ?? [], next };
    });
  }

  /** The digest of a tag, or nothing if the registry lacks the tag. */
  async digest(repository: string, tag: string): Promise<string | undefined> {
    const url = manifestUrl(repository, tag);
    const headers = { accept: MANIFEST_TYPES };
    // Docker Hub counts a GET against its pull limit, but not a HEAD.
    const head = await this.#get(repository, url, { method: "HEAD", headers });
    if (head.status === 404) return undefined;
    const digest = requireSuccess(head, url).header("docker-content-digest") ?? "";
    if (/^sha256:[0-9a-f]{64}$/.test(digest)) return digest;
    const response = await this.#get(repository, url, { headers });
    parseJson(response, url, manifest);
    return sha256(response.body);
  }

  /** The archive of a Helm chart, or nothing if the registry lacks the tag. */
  async chart(repository: string, tag: string): Promise<Buffer | undefined> {
    const url = manifestUrl(repository, tag);
    const layers = await this.#layers(repository, url);
    if (!layers) return undefined;
    const found = layers.find(({ mediaType }) => CHART_LAYERS.includes(mediaType));
    if (!found) throw lookupFailure(url, "is not a Helm chart", "check the repository's name");
    return this.#blob(repository, found.digest, `The archive of ${repository}:${tag}`);
  }

  /** A chart's provenance file, if it was pushed with one. */
  async provenance(repository: string, tag: string): Promise<Buffer | undefined> {
    const layers = await this.#layers(repository, manifestUrl(repository, tag));
    const found = layers?.find(({ mediaType }) => mediaType === PROVENANCE_LAYER);
    const label = `The provenance file of ${repository}:${tag}`;
    return found && this.#blob(repository, found.digest, label);
  }

  async #layers(repository: string, url: string): Promise<z.infer<typeof layer>[] | undefined> {
    const response = await this.#get(repository, url, { headers: { accept: MANIFEST_TYPES } });
    return response.status === 404 ? undefined : parseJson(response, url, layered).layers;
  }

  async #blob(repository: string, digest: string, label: string): Promise<Buffer> {
    const url = `${apiUrl(repository)}/blobs/${digest}`;
    const response = await this.#get(repository, url, { headers: AS_STORED });
    return requireDigest(requireSuccess(response, url).body, digest, label);
  }

  /** Whether a chart says so in its manifest's config, which is its Chart.yaml as JSON. */
  async isDeprecated(repository: string, tag: string): Promise<boolean> {
    const url = manifestUrl(repository, tag);
    const response = await this.#get(repository, url, { headers: { accept: MANIFEST_TYPES } });
    const { config } = parseJson(response, url, layered);
    if (config?.mediaType !== CHART_CONFIG) return false;
    const blob = `${apiUrl(repository)}/blobs/${config.digest}`;
    return parseJson(await this.#get(repository, blob), blob, chartConfig).deprecated;
  }

  /** A tag's annotations and config, or nothing if it is gone. An index's first image speaks for all. */
  async inspect(
    repository: string,
    tag: string,
  ): Promise<
    { isChart: boolean; annotations: Record<string, unknown>; config: unknown } | undefined
  > {
    const read = async (reference: string): Promise<z.infer<typeof annotated> | undefined> => {
      const url = manifestUrl(repository, reference);
      const response = await this.#get(repository, url, { headers: { accept: MANIFEST_TYPES } });
      return response.status === 404 ? undefined : parseJson(response, url, annotated);
    };
    const tagged = await read(tag);
    if (!tagged) return undefined;
    const [first] = tagged.manifests;
    const { config, annotations } = (first && (await read(first.digest))) ?? tagged;
    // The config of another kind of artifact need not be JSON.
    const blob =
      config?.mediaType.endsWith("json") && `${apiUrl(repository)}/blobs/${config.digest}`;
    return {
      isChart: config?.mediaType === CHART_CONFIG,
      annotations: { ...annotations, ...tagged.annotations },
      config: blob && parseJson(await this.#get(repository, blob), blob, z.unknown()),
    };
  }

  /** Uploads a chart as Helm does. The tag appears only with the last request. */
  async pushChart(
    repository: string,
    tag: string,
    { config, archive, provenance, annotations }: ChartPush,
  ): Promise<void> {
    const layers = [{ mediaType: CHART_LAYERS[0], ...(await this.#pushBlob(repository, archive)) }];
    if (provenance)
      layers.push({
        mediaType: PROVENANCE_LAYER,
        ...(await this.#pushBlob(repository, provenance)),
      });
    const manifest = {
      schemaVersion: 2,
      mediaType: OCI_MANIFEST,
      config: { mediaType: CHART_CONFIG, ...(await this.#pushBlob(repository, config)) },
      layers,
      annotations,
    };
    const url = manifestUrl(repository, tag);
    const body = Buffer.from(JSON.stringify(manifest));
    await this.#write(repository, url, {
      method: "PUT",
      body,
      headers: { "content-type": OCI_MANIFEST },
    });
  }

  async #pushBlob(repository: string, body: Buffer): Promise<{ digest: string; size: number }> {
    const [digest, uploads] = [sha256(body), `${apiUrl(repository)}/blobs/uploads/`];
    const begun = await this.#write(repository, uploads, { method: "POST", body: Buffer.alloc(0) });
    const url = new URL(begun.header("location") ?? "", uploads);
    url.searchParams.set("digest", digest);
    await this.#write(repository, url.href, {
      method: "PUT",
      body,
      headers: { "content-type": "application/octet-stream" },
    });
    return { digest, size: body.length };
  }

  async #write(repository: string, url: string, request: HttpRequest): Promise<HttpResponse> {
    // A registry may have blobs sent to other storage, which is not given its login.
    const isOwn = new URL(url).origin === new URL(apiUrl(repository)).origin;
    const response = await (isOwn
      ? this.#get(repository, url, request)
      : this.http.get(url, request));
    if (response.status === 403)
      throw lookupFailure(
        url,
        "refuses the push",
        "give CHARTWRIGHT_CREDENTIALS a login that may write there",
      );
    return response.status === 201 || response.status === 202
      ? response
      : requireSuccess(response, url);
  }

  #get(repository: string, url: string, request: HttpRequest = {}): Promise<HttpResponse> {
    return this.#session.send(
      { address: fullRepository(repository), path: locate(repository).path, purpose: this.purpose },
      url,
      request,
    );
  }
}

export function apiUrl(repository: string): string {
  const { host, path } = locate(repository);
  return `${originOf(host)}/v2/${path}`;
}

/** A digest may stand for the tag, and keeps its colon. */
function manifestUrl(repository: string, tag: string): string {
  const reference = encodeURIComponent(toRegistryTag(tag)).replace(/^sha256%3A/, "sha256:");
  return `${apiUrl(repository)}/manifests/${reference}`;
}

function locate(repository: string): { host: string; path: string } {
  const [host = "", ...path] = fullRepository(repository).split("/");
  return { host: host === DOCKER_HUB ? "registry-1.docker.io" : host, path: path.join("/") };
}
