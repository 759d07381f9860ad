import type { PrivateKey } from "openpgp";
import { type Finding, finding } from "../../model/finding.ts";
import { ownKeys, type SigningKey } from "../../signing/keys.ts";
import { openKey, signWith, TRIAL_TEXT } from "../../signing/sign.ts";
import type { Diagnosis } from "./diagnosis.ts";

const NOTICE_MS = 30 * 24 * 3_600_000;

/** Needs none of the App's settings, which also tell of a list that cannot be read. */
export async function checkSigningKeys(setting: string | undefined): Promise<Diagnosis[]> {
  return Promise.all((ownKeys.safeParse(setting).data ?? []).map(checkKey));
}

async function checkKey(given: SigningKey, index: number): Promise<Diagnosis> {
  const name = "signing key";
  const whose = `for ${given.for?.join(", ") ?? "any repository"}`;
  const label = `CHARTWRIGHT_SIGNING_KEYS.${index} (${whose})`;
  const [key, { problem }] = [await openKey(given), await signWith(given, TRIAL_TEXT)];
  if (problem || typeof key === "string") {
    const message = `${label} ${problem}, so no chart that needs it is published; mend or replace it.`;
    const findings = [finding("signing-key-unusable", "error", message)];
    return { name, found: `unusable, ${whose}`, findings };
  }
  const findings: Finding[] = [];
  const warn = (risk: string): unknown =>
    findings.push(finding("signing-key-at-risk", "warning", `${label} ${risk}`));
  const kind = kindThatHelm3Lacks(key);
  if (kind)
    warn(
      `has a part of the kind "${kind}", which Helm 3 up to 3.21.0 cannot verify; use an RSA key.`,
    );
  const ends = [
    await key.getExpirationTime(),
    await (await key.getSigningKey()).getExpirationTime(),
  ];
  const end = Math.min(...ends.map((time) => Number(time ?? Infinity)));
  if (end < Date.now() + NOTICE_MS)
    warn(`expires on ${new Date(end).toISOString().slice(0, 10)}; extend or replace it.`);
  return { name, found: `${key.getFingerprint().toUpperCase()}, ${whose}`, findings };
}

/** It gives up on the whole key for one such part, even one that does not sign. */
function kindThatHelm3Lacks(key: PrivateKey): string | undefined {
  if (key.keyPacket.version !== 4) return `version ${key.keyPacket.version}`;
  return key
    .getKeys()
    .map((part) => part.getAlgorithmInfo())
    .map(({ algorithm, curve }): string => curve ?? algorithm)
    .find((kind) => !/^(rsa|nistP|dsa|elgamal)/.test(kind))
    ?.replace("Legacy", "");
}
