import * as z from "zod";
import { Refusal } from "../../model/finding.ts";
import type { Release } from "../../model/release.ts";
import { FileError } from "../../text/file-error.ts";
import { pathMatcher } from "../../text/glob.ts";
import { decode, toLf, withoutBom } from "../../text/lines.ts";
import { isRecord, loadDocuments } from "../../text/yaml/data.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import { crdName, crdsIn, documentsIn } from "./documents.ts";

export interface Where {
  asset?: string;
  file?: string;
}

/** A CRD as a release has it. */
export interface Crd {
  name: string;
  group: string;
  kind: string;
  plural: string;
  /** Its path in the upstream's source, or its asset. */
  source: string;
  /** The comments above it. */
  comments: string;
  body: string;
}

// These go into file names, so they are held to what Kubernetes allows.
const word = z.string().regex(/^[a-z0-9][a-z0-9.-]{0,252}$/i);
const CRD = z.object({
  metadata: z.object({ name: word }),
  spec: z
    .object({
      group: word,
      names: z.object({ kind: word, plural: word }),
      version: z.string().optional(),
      versions: z.array(z.object({ name: z.string(), storage: z.boolean() })).optional(),
    })
    .refine(({ version, versions }) => version || versions?.length, { path: ["versions"] }),
});

/** A release's CRDs by name. Its other documents are passed over. */
export async function releasedCrds(
  upstream: Upstream,
  release: Release,
  where: Where,
): Promise<Map<string, Crd>> {
  const label = `${upstream.name} ${release.tag}`;
  const all = new Map<string, Crd>();
  for (const [source, bytes] of await download(upstream, release, where)) {
    for (const crd of readCrds(source, bytes, label)) {
      const other = all.get(crd.name);
      if (other && other.body !== crd.body) {
        const reason = `${label} has two different CRDs ${crd.name}, in ${other.source} and ${source}; name only one of them.`;
        throw new Refusal("crd-invalid", reason);
      }
      all.set(crd.name, crd);
    }
  }
  if (all.size > 0) return all;
  const key = where.asset ? "asset" : "file";
  throw new Refusal(
    "target-unmatched",
    `${label} has no CRD in ${where[key]}; correct \`${key}\`.`,
  );
}

async function download(
  upstream: Upstream,
  release: Release,
  { asset, file = "." }: Where,
): Promise<[string, Buffer][]> {
  if (asset) return [[asset, await upstream.requireAsset(release, asset)]];
  const matches = pathMatcher(file);
  const paths = await upstream.source.paths(release.tag);
  const files = await upstream.source.files(
    release.tag,
    paths.filter((path) => matches(path) && /\.ya?ml$/.test(path)),
  );
  return [...files]
    .map(([path, { bytes }]): [string, Buffer] => [path, bytes])
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

function readCrds(source: string, bytes: Buffer, label: string): Crd[] {
  const invalid = (reason: string): Refusal =>
    new Refusal("crd-invalid", `${source} of ${label} ${reason}`);
  let text: string;
  let data: unknown[];
  try {
    text = toLf(withoutBom(decode(bytes, source)));
    data = loadDocuments(text, source);
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    throw invalid(`${error.line ? `(line ${error.line}) ` : ""}${error.message}`);
  }
  const documents = documentsIn(text).filter(({ body }) => crdsIn(body) === 1);
  return data
    .filter((document) => isRecord(document) && document.kind === "CustomResourceDefinition")
    .map((document, index) => {
      const { data: crd, error } = CRD.safeParse(document);
      if (!crd)
        throw invalid(
          `has a CRD with no sound ${error.issues[0]?.path.join(".")}; name only files of whole CRDs.`,
        );
      const { name } = crd.metadata;
      const found = documents[index];
      if (!found || crdName(found.body) !== name)
        throw invalid(
          `does not write ${name} as a document of block YAML, so it cannot be merged.`,
        );
      const comments = found.lead.match(/^#.*/gm)?.join("\n") ?? "";
      return { name, group: crd.spec.group, ...crd.spec.names, source, comments, body: found.body };
    });
}
