import { createGunzip, gzipSync } from "node:zlib";
import { Header } from "tar/header";
import { Pax } from "tar/pax";
import type { ReadEntry } from "tar/read-entry";
import { messageOf, Refusal } from "../model/finding.ts";
import { insidePath, type TreeFile } from "../model/tree.ts";
import { shorten } from "../text/lines.ts";
import { isRecord, loadDocuments } from "../text/yaml/data.ts";

const MIB = 1024 * 1024;
// Helm's own limits.
const MAX_FILE_BYTES = 5 * MIB;
const MAX_CHART_BYTES = 100 * MIB;
const BLOCK = 512;
export const GZIP_SYSTEM_BYTE = 9;

/** A chart's files, by their paths from its folder. `label` names the archive in refusals. */
export async function readArchive(bytes: Buffer, label: string): Promise<Map<string, TreeFile>> {
  // Most commands read no archive.
  const { Parser } = await import("tar/parse");
  const files = new Map<string, TreeFile>();
  const unzipped = createGunzip({ chunkSize: MIB });
  const parser = new Parser({ strict: true, zstd: false });
  const roots = new Set<string>();
  let failure: unknown;
  parser.on("error", (error) => (failure ??= error));
  parser.on("ignoredEntry", () => (failure ??= new Error("it has an entry of an unknown type")));
  parser.on("entry", (entry: ReadEntry) => {
    try {
      if (entry.type === "Directory") return void entry.resume();
      const path = pathInChart(entry, label, roots);
      const chunks: Buffer[] = [];
      const executable = ((entry.mode ?? 0) & 0o100) !== 0;
      entry.on("end", () => files.set(path, { bytes: Buffer.concat(chunks), executable }));
      entry.on("data", (chunk) => chunks.push(chunk));
    } catch (error) {
      failure ??= error;
    }
  });
  try {
    let size = 0;
    for await (const chunk of unzipped.end(bytes)) {
      // The parser would unpack a second layer by itself, past our count.
      if (size === 0 && chunk[0] === 0x1f) throw new Error("it is compressed twice");
      size += chunk.length;
      if (size > MAX_CHART_BYTES) throw tooLarge(`${label} unpacks to`, MAX_CHART_BYTES);
      parser.write(chunk);
      if (failure) throw failure;
    }
    parser.end();
    if (failure) throw failure;
    if (!files.has("Chart.yaml")) throw new Error("its folder has no Chart.yaml");
    return files;
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const reason = `${label} is not a chart archive as \`helm package\` makes it (${messageOf(error)}).`;
    throw new Refusal("chart-invalid", reason);
  }
}

function pathInChart({ path, type, size }: ReadEntry, label: string, roots: Set<string>): string {
  const holds = `${label} holds ${JSON.stringify(shorten(path, 200))}`;
  if (type !== "File" && type !== "OldFile") {
    throw new Refusal("path-unsafe", `${holds}, a link or special file; it was not used.`);
  }
  // Helm on Windows once wrote backslashes.
  const [root = "", ...rest] = path.replace(/^\.\/(?=.*\/)/, "").split(/[/\\]/);
  const inside = insidePath(rest.join("/"));
  if (!root || !insidePath(root) || !inside || inside === "." || roots.add(root).size > 1) {
    throw new Refusal("path-unsafe", `${holds}, which is outside the chart; it was not used.`);
  }
  if (size > MAX_FILE_BYTES) throw tooLarge(`${holds}, which has`, MAX_FILE_BYTES);
  return inside;
}

function tooLarge(what: string, limit: number): Refusal {
  return new Refusal(
    "too-large",
    `${what} more than ${limit / MIB} MiB, the most that Helm loads.`,
  );
}

/** Refuses an archive that is unsound, or is of another chart or version than it should be. */
export async function requireChartOf(bytes: Buffer, name: string, version: string): Promise<void> {
  const label = `The archive of ${name} ${version}`;
  const text = (await readArchive(bytes, label)).get("Chart.yaml")?.bytes.toString() ?? "";
  const [chart] = loadDocuments(text, `${name}-${version}.tgz/Chart.yaml`, "strings");
  const found = isRecord(chart) ? `${chart.name} ${chart.version}` : "no chart";
  if (found.replace(" v", " ") === `${name} ${version.replace(/^v/, "")}`) return;
  throw new Refusal("chart-invalid", `${label} holds ${found}; it was not used.`);
}

/** The archive of a chart's files. The same files give the same bytes, whenever they are packed. */
export function packArchive(name: string, files: ReadonlyMap<string, TreeFile>): Buffer {
  const rank = (path: string): string => (path === "Chart.yaml" ? "" : path);
  const sorted = [...files].sort(([a], [b]) => (rank(a) < rank(b) ? -1 : 1));
  const blocks = sorted.flatMap(([path, file]) => packEntry(`${name}/${path}`, file));
  if (blocks.reduce((size, { length }) => size + length, 0) > MAX_CHART_BYTES) {
    throw tooLarge(`The chart ${name} has`, MAX_CHART_BYTES);
  }
  const archive = gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]));
  // zlib names the system that it runs on; 255 is "unknown", as Helm writes.
  archive[GZIP_SYSTEM_BYTE] = 255;
  return archive;
}

function packEntry(path: string, { bytes, executable }: TreeFile): Buffer[] {
  const size = bytes.length;
  if (size > MAX_FILE_BYTES) throw tooLarge(`${path} has`, MAX_FILE_BYTES);
  const mode = executable ? 0o755 : 0o644;
  const header = Buffer.alloc(BLOCK);
  const fields = { path, mode, size, uid: 0, gid: 0, mtime: new Date(0) };
  const needsPax = new Header({ ...fields, type: "File" }).encode(header);
  const padding = Buffer.alloc((BLOCK - (size % BLOCK)) % BLOCK);
  return [...(needsPax ? [new Pax({ path }).encode()] : []), header, bytes, padding];
}
