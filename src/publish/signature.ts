import { chartFile } from "../charts/chart.ts";
import { Refusal } from "../model/finding.ts";
import { namesListed, provenanceText } from "../signing/provenance.ts";
import { type Sign, TRIAL_TEXT } from "../signing/sign.ts";
import { archiveName, type Destination, type Readable } from "./destinations/destination.ts";
import type { CommittedVersion } from "./history.ts";
import { firstDifference, metadataOf } from "./metadata.ts";

interface Signing {
  sign: Sign;
  chart: CommittedVersion;
  /** What goes out, and what the chart's commit packs to. */
  archive: Buffer;
  packed: Buffer;
  /** The destinations that lack it. */
  missing: Iterable<Destination>;
  /** Those that can be asked for a signature of it. */
  readable: Readable[];
}

/** Two signatures of one archive differ, so one that is out is what the other destinations get. */
export async function agreedProvenance(signing: Signing): Promise<Buffer> {
  const { sign, chart, archive, packed, missing, readable } = signing;
  const names = [archiveName(chart), ...[...missing].flatMap((to) => to.renamed?.(chart) ?? [])];
  for (const place of readable) {
    const provenance = await place.provenance(chart);
    const listed = provenance ? await namesListed(provenance, archive) : [];
    if (provenance && names.every((name) => listed.includes(name))) return provenance;
  }
  // An archive from before publishing began is copied unchecked, but a signature vouches for it.
  const path = await firstDifference(packed, archive);
  if (path) {
    const reason = `the archive that is out has another ${path} than this repository, so it is not signed; raise the version.`;
    throw new Refusal("version-taken", reason, { file: chartFile(chart.folder) });
  }
  const signed = await sign(provenanceText(await metadataOf(archive), archive, names));
  if ("message" in signed) return Buffer.from(signed.message);
  throw keyRefusal(signed.problem);
}

/** Why nothing can be signed just now, if so. */
export async function keyFault(sign: Sign): Promise<Refusal | undefined> {
  const { problem } = await sign(TRIAL_TEXT);
  return problem ? keyRefusal(problem) : undefined;
}

function keyRefusal(problem: string): Refusal {
  const reason = `\`publish.sign\` is on, but ${problem}. Nothing goes out unsigned; ask whoever runs Chartwright to mend the key.`;
  return new Refusal("signing-key-unusable", reason);
}
