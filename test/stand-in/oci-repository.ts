import { createHash } from "node:crypto";
import { posix } from "node:path";
import { encode } from "./http/reply.ts";

const INDEX = "application/vnd.oci.image.index.v1+json";
const MANIFEST = "application/vnd.oci.image.manifest.v1+json";

interface Stored {
  mediaType: string;
  digest: string;
  bytes: Buffer;
  /** What a client that does not accept an index is given instead. */
  fallback?: Stored;
}

function store(shelf: Map<string, Stored>, mediaType: string, content: unknown): Stored {
  const bytes = encode(content);
  const digest = `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
  const stored = { mediaType, digest, bytes };
  shelf.set(digest, stored);
  return stored;
}

const descriptor = ({ mediaType, digest, bytes }: Stored) => ({
  mediaType,
  digest,
  size: bytes.length,
});

export class OciRepository {
  readonly tags = new Map<string, Stored>();
  readonly blobs = new Map<string, Stored>();
  readonly #manifests = new Map<string, Stored>();

  constructor(private readonly name: string) {}

  addImage(tag: string, multiPlatform: boolean, labels?: object): string {
    const amd64 = this.#platformImage(tag, "amd64", labels);
    if (!multiPlatform) return this.#tag(tag, amd64);
    const images = Object.entries({ amd64, arm64: this.#platformImage(tag, "arm64", labels) });
    const manifests = images.map(([architecture, image]) => ({
      ...descriptor(image),
      platform: { architecture, os: "linux" },
    }));
    const index = store(this.#manifests, INDEX, { schemaVersion: 2, mediaType: INDEX, manifests });
    return this.#tag(tag, { ...index, fallback: amd64 });
  }

  addChart(tag: string, archive: Buffer, fields: object = {}): string {
    const config = store(this.blobs, "application/vnd.cncf.helm.config.v1+json", {
      apiVersion: "v2",
      name: posix.basename(this.name),
      version: tag.replaceAll("_", "+"),
      ...fields,
    });
    const layer = store(this.blobs, "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive);
    return this.#tag(tag.replaceAll("+", "_"), this.#describe(config, layer));
  }

  manifest(reference: string, accept: string): Stored | undefined {
    const tagged = this.tags.get(reference);
    if (!tagged) return this.#manifests.get(reference);
    return accept.includes(INDEX) ? tagged : (tagged.fallback ?? tagged);
  }

  #platformImage(tag: string, architecture: string, labels?: object): Stored {
    const content = `${this.name}:${tag} for ${architecture}, build ${this.#manifests.size}`;
    const layer = store(this.blobs, "application/vnd.oci.image.layer.v1.tar", content);
    const config = store(this.blobs, "application/vnd.oci.image.config.v1+json", {
      architecture,
      os: "linux",
      config: labels && { Labels: labels },
      rootfs: { type: "layers", diff_ids: [layer.digest] },
    });
    return this.#describe(config, layer);
  }

  #describe(config: Stored, layer: Stored): Stored {
    return store(this.#manifests, MANIFEST, {
      schemaVersion: 2,
      mediaType: MANIFEST,
      config: descriptor(config),
      layers: [descriptor(layer)],
    });
  }

  #tag(tag: string, manifest: Stored): string {
    if (!/^\w[\w.-]{0,127}$/.test(tag)) throw new Error(`${tag} is not a valid registry tag`);
    this.tags.set(tag, manifest);
    return manifest.digest;
  }
}
