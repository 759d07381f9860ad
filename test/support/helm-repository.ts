import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { packArchive } from "../../src/charts/archive.ts";
import { sha256 } from "../../src/net/parse-answer.ts";
import { type Incoming, listen } from "../stand-in/http/listener.ts";
import type { Reply } from "../stand-in/http/reply.ts";

export function chartArchive(name: string, version: string): Buffer {
  const bytes = Buffer.from(`apiVersion: v2\nname: ${name}\nversion: ${version}\n`);
  return packArchive(name, new Map([["Chart.yaml", { bytes, executable: false }]]));
}

export interface HelmRepository {
  url: string;
  heard: Incoming[];
  /** What is served, by its path below `url`. */
  files: Map<string, Buffer | Reply>;
}

/** Serves these versions of each chart until the test ends. `fields` are laid over each entry. */
export async function startHelmRepository(
  charts: Record<string, string[]>,
  fields: object = {},
): Promise<HelmRepository> {
  const files: HelmRepository["files"] = new Map();
  const heard: Incoming[] = [];
  const entry = (name: string, version: string): object => {
    const [file, archive] = [`${name}-${version}.tgz`, chartArchive(name, version)];
    files.set(file, archive);
    const [created, digest] = ["2024-05-06T07:08:09.123456789Z", sha256(archive).slice(7)];
    return { apiVersion: "v2", created, digest, name, urls: [file], version, ...fields };
  };
  const entries = Object.fromEntries(
    Object.entries(charts).map(([name, all]) => [name, all.map((one) => entry(name, one))]),
  );
  const index = stringify({ apiVersion: "v1", entries }, { indentSeq: false });
  files.set("index.yaml", Buffer.from(index));
  const { host, close } = await listen(async (incoming) => {
    heard.push(incoming);
    const found = files.get(incoming.url.pathname.replace("/stable/", "")) ?? { status: 404 };
    return Buffer.isBuffer(found) ? { status: 200, body: found } : found;
  });
  onTestFinished(close);
  return { url: `http://${host}/stable`, heard, files };
}

export async function owlInIndex(versions: string[], fields?: object) {
  const repository = await startHelmRepository({ owl: versions }, fields);
  return { ...repository, origin: { helm: repository.url, chart: "owl" } };
}
