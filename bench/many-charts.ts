import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { stringify } from "yaml";
import type { Files } from "./provider.ts";

const VERSIONS = Array.from(
  { length: 30 },
  (_, index) => `1.${Math.floor(index / 3)}.${index % 3}`,
);
const CONFIG_BLOB = JSON.stringify({ architecture: "amd64", os: "linux", config: {} });

/** Charts that each have a dependency and an image of their own. Every tenth is up to date. */
export function charts(count: number, host: string, moreValues = ""): Files {
  const files: Files = {};
  for (let index = 0; index < count; index += 1) {
    const held = index % 10 === 9 ? VERSIONS.at(-1) : VERSIONS[index % 20];
    files[`charts/app-${index}/Chart.yaml`] = stringify({
      apiVersion: "v2",
      name: `app-${index}`,
      version: "0.1.0",
      appVersion: held,
      dependencies: [
        { name: `library-${index}`, version: held, repository: `http://${host}/charts` },
      ],
    });
    files[`charts/app-${index}/values.yaml`] =
      stringify({
        replicaCount: 1,
        image: { repository: `${host}/acme/app-${index}`, tag: held, pullPolicy: "IfNotPresent" },
        service: { type: "ClusterIP", port: 80 },
        resources: { limits: { cpu: "100m", memory: "128Mi" } },
      }) + moreValues;
  }
  return files;
}

/** One loopback server that is both their Helm repository and their registry. */
export async function serveUpstreams(count: number): Promise<{ host: string; close(): void }> {
  const index = indexOf(count);
  const manifest = JSON.stringify({
    schemaVersion: 2,
    mediaType: "application/vnd.oci.image.manifest.v1+json",
    config: {
      mediaType: "application/vnd.oci.image.config.v1+json",
      digest: `sha256:${sha256(CONFIG_BLOB)}`,
      size: CONFIG_BLOB.length,
    },
    layers: [],
  });
  const routes: [RegExp, string, string][] = [
    [/^\/charts\/index\.yaml$/, "text/yaml", index],
    [/^\/v2\/$/, "application/json", "{}"],
    [/\/tags\/list/, "application/json", JSON.stringify({ tags: [...VERSIONS, "latest"] })],
    [/\/manifests\//, "application/vnd.oci.image.manifest.v1+json", manifest],
    [/\/blobs\//, "application/json", CONFIG_BLOB],
  ];
  const server = createServer(({ url = "" }, response) => {
    const [, type = "text/plain", body] = routes.find(([path]) => path.test(url)) ?? [];
    response.writeHead(body ? 200 : 404, { "content-type": type }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  if (!address || typeof address === "string") throw new Error("The server has no port.");
  return { host: `127.0.0.1:${address.port}`, close: () => server.close() };
}

function indexOf(count: number): string {
  const names = Array.from({ length: count }, (_, index) => `library-${index}`);
  const entries = names.map((name) => [
    name,
    VERSIONS.toReversed().map((version) => ({
      apiVersion: "v2",
      created: "2025-01-01T00:00:00Z",
      description: `The ${name} chart`,
      digest: sha256(name + version),
      name,
      urls: [`${name}-${version}.tgz`],
      version,
    })),
  ]);
  return stringify(
    { apiVersion: "v1", entries: Object.fromEntries(entries) },
    { indentSeq: false },
  );
}

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
