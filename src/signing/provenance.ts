import { dump } from "js-yaml/browser";
import type { Key } from "openpgp";
import { ifReadable } from "../model/finding.ts";
import { sha256 } from "../net/parse-answer.ts";
import { isRecord, loadDocuments } from "../text/yaml/data.ts";

/** Helm reads a provenance file's text as two parts, with this between them. */
const DIVIDER = "\n...\n";

/** What is signed. Helm looks an archive up by the name that it was downloaded under. */
export function provenanceText(chart: object, archive: Buffer, names: readonly string[]): string {
  const digest = sha256(archive);
  const files = Object.fromEntries(names.map((name) => [name, digest]));
  const parts = [chart, { files }].map((part) => dump(part, { sortKeys: true, lineWidth: -1 }));
  return parts.join(DIVIDER);
}

/** The names under which a provenance file lists these very bytes, whoever signed it. */
export async function namesListed(provenance: Buffer, archive: Buffer): Promise<string[]> {
  const { readCleartextMessage } = await import("openpgp");
  const cleartextMessage = provenance.toString();
  const message = await readCleartextMessage({ cleartextMessage }).catch(() => undefined);
  return namesIn(message?.getText() ?? "", archive);
}

/** As `namesListed`, but nothing unless one of the keys has signed it. */
export async function namesSigned(
  provenance: Buffer,
  archive: Buffer,
  verificationKeys: Key[],
): Promise<string[] | undefined> {
  const { readCleartextMessage, verify } = await import("openpgp");
  // A key that was extended is younger, by its self-signature, than what it had signed.
  const config = { allowInsecureVerificationWithReformattedKeys: true };
  const verified = await readCleartextMessage({ cleartextMessage: provenance.toString() })
    .then((message) => verify({ message, verificationKeys, expectSigned: true, config }))
    .catch(() => undefined);
  return verified && namesIn(verified.data, archive);
}

async function namesIn(text: string, archive: Buffer): Promise<string[]> {
  const [, part = ""] = text.split(DIVIDER);
  const [sums] = (await ifReadable(async () => loadDocuments(part, "provenance", "strings"))) ?? [];
  const files = isRecord(sums) && isRecord(sums.files) ? sums.files : {};
  const digest = sha256(archive);
  return Object.keys(files).filter((name) => files[name] === digest);
}
