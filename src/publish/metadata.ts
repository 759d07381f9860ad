import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { readArchive } from "../charts/archive.ts";
import { Refusal } from "../model/finding.ts";
import type { TreeFile } from "../model/tree.ts";
import { loadDocuments } from "../text/yaml/data.ts";

export const CHART_NAME = /^[A-Za-z0-9][\w.-]*$/;
const WORD = "[0-9A-Za-z-]+";
/** In a prerelease, a number has no leading zero. */
const STAGE = String.raw`(?!0\d+(?:[.+]|$))${WORD}`;
const VERSION = new RegExp(
  String.raw`^v?\d+(\.\d+){0,2}(-${STAGE}(\.${STAGE})*)?(\+${WORD}(\.${WORD})*)?$`,
);

/** An empty key is an absent one, as it is to Helm. */
function optional<Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> {
  const isEmpty = (value: unknown): boolean =>
    value === null || value === "" || (Array.isArray(value) && value.length === 0);
  return z.preprocess((value) => (isEmpty(value) ? undefined : value), schema.optional());
}
const text = optional(z.string());
const texts = optional(z.array(z.string()));
const flag = optional(z.stringbool().transform((isSet) => isSet || undefined));

// Only the keys that Helm knows: any other makes it refuse a whole index.
const metadata = z.object({
  apiVersion: z.string().default("v1"),
  name: z.string().regex(CHART_NAME),
  version: z.string().regex(VERSION),
  appVersion: text,
  kubeVersion: text,
  description: text,
  type: optional(z.enum(["application", "library"])),
  home: text,
  icon: text,
  sources: texts,
  keywords: texts,
  deprecated: flag,
  annotations: optional(z.record(z.string(), z.string())),
  maintainers: optional(z.array(z.object({ name: text, email: text, url: text }))),
  dependencies: optional(
    z.array(
      z.object({
        name: z.string(),
        version: text,
        repository: z.string().default(""),
        condition: text,
        tags: texts,
        enabled: flag,
        "import-values": optional(z.array(z.unknown())),
        alias: optional(z.string().regex(/^[\w-]+$/)),
      }),
    ),
  ),
});

export type Metadata = z.infer<typeof metadata>;

export function readMetadata(chartYaml: TreeFile | undefined, file: string): Metadata {
  const [data] = loadDocuments(chartYaml?.bytes.toString() ?? "", file, "strings");
  const { data: read, error } = metadata.safeParse(data);
  if (read) return JSON.parse(JSON.stringify(read));
  const key = error.issues[0]?.path.join(".") || "content";
  throw new Refusal("chart-invalid", `its ${key} is missing or is not what Helm accepts.`, {
    file,
  });
}

export async function metadataOf(archive: Buffer): Promise<Metadata> {
  return readMetadata((await readArchive(archive, "The archive")).get("Chart.yaml"), "Chart.yaml");
}

/** The first path at which two archives differ. Helm writes Chart.yaml and the lock afresh as it packs. */
export async function firstDifference(ours: Buffer, theirs: Buffer): Promise<string | undefined> {
  if (ours.equals(theirs)) return undefined;
  const [a, b] = [
    await readArchive(ours, "The archive"),
    await readArchive(theirs, "The published archive"),
  ];
  return [...new Set([...a.keys(), ...b.keys()])].sort().find((path) => {
    const [left, right] = [a.get(path), b.get(path)];
    if (/(^|\/)Chart\.lock$/.test(path) || (left && right?.bytes.equals(left.bytes))) return false;
    if (!left || !right || !/(^|\/)Chart\.yaml$/.test(path)) return true;
    return !isDeepStrictEqual(readMetadata(left, path), readMetadata(right, path));
  });
}
