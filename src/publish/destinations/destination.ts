import * as z from "zod";
import { fullRepository, isRepository } from "../../model/image.ts";
import { oneOrMany, parsedString, pattern, repositoryPath, section } from "../../model/schema.ts";
import { helmRepository } from "../../upstreams/source.ts";

const branchName = z.string().regex(/^\w+([-./]\w+)*$/, "expected a branch's name.");
const registry = parsedString((text) => {
  const place = text.replace(/^oci:\/\/|\/$/g, "");
  return isRepository(`${place}/chart`)
    ? fullRepository(`${place}/chart`).replace(/\/chart$/, "")
    : undefined;
}, "host/path with no tag");

export const publishSchema = section({
  githubRelease: section({
    tag: pattern(["chart", "version"], "some")
      .refine((tag) => /\{\{\s*version/.test(tag), "expected text with {{version}}.")
      .default("{{chart}}-{{version}}"),
  }).optional(),
  index: section({
    branch: branchName.default("gh-pages"),
    path: repositoryPath.default("index.yaml"),
    url: parsedString(helmRepository, "the Helm repository's URL").optional(),
  }).optional(),
  oci: registry.optional(),
  charts: oneOrMany(repositoryPath).optional(),
}).refine(
  ({ githubRelease, index, oci }) => githubRelease || index || oci,
  "expected at least one of githubRelease, index and oci; write `githubRelease: {}` for its defaults.",
);

export type PublishConfig = z.infer<typeof publishSchema>;

export interface ChartId {
  name: string;
  version: string;
}

export interface ChartArtifact extends ChartId {
  archive: Buffer;
  commit: string;
  /** Whether it comes from the default branch. */
  isMainLine: boolean;
  notes(): Promise<string>;
}

/** A place that charts are published to. Any step may be cut off, and is then run again. */
export interface Destination {
  /** As messages name it. */
  label: string;
  /** Whether all of this version is there. */
  has(chart: ChartId): Promise<boolean>;
  /** The archive that it holds of this version, unless that is known to be `same`. */
  fetch(chart: ChartId, same: Buffer): Promise<Buffer | undefined>;
  /** Adds what is missing, and never replaces anything. */
  put(artifact: ChartArtifact): Promise<void>;
  /** What `helm install NAME` takes after it, to install this version from here. */
  installArguments(chart: ChartId): Promise<string[] | undefined>;
}

export function archiveName({ name, version }: ChartId): string {
  return `${name}-${version}.tgz`;
}
