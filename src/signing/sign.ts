import type { PrivateKey } from "openpgp";
import { keyFor, type SigningKey } from "./keys.ts";

/** Plain data, since it crosses to a job's process. `problem` is fit for a pull request. */
export type Signed = { message: string; problem?: undefined } | { problem: string };

/** Clear-signs a text with one repository's key. */
export type Sign = (text: string) => Promise<Signed>;

/** What is signed to try a key. It vouches for no chart. */
export const TRIAL_TEXT = "A trial of the key.";

/** Unlocking is slow by design, so it is done once. */
const unlocked = new WeakMap<SigningKey, Promise<PrivateKey | string>>();

export function signerFor(keys: readonly SigningKey[], fullName: string | undefined): Sign {
  return async (text) => {
    const key = keyFor(keys, fullName);
    const whose = fullName ?? "this repository";
    if (!key) return { problem: `CHARTWRIGHT_SIGNING_KEYS has no key for ${whose}` };
    const signed = await signWith(key, text);
    return signed.problem ? { problem: `the signing key for ${whose} ${signed.problem}` } : signed;
  };
}

/** The library's own errors are never passed on: they may quote what it read. */
export async function signWith(given: SigningKey, text: string): Promise<Signed> {
  const key = await openKey(given);
  if (typeof key === "string") return { problem: key };
  const { createCleartextMessage, sign } = await import("openpgp");
  const message = await createCleartextMessage({ text });
  try {
    return { message: await sign({ message, signingKeys: key }) };
  } catch {
    return { problem: await whyUnusable(key) };
  }
}

/** The unlocked key, or what is wrong with it. */
export function openKey(given: SigningKey): Promise<PrivateKey | string> {
  const key = unlocked.get(given) ?? unlock(given);
  unlocked.set(given, key);
  return key;
}

async function unlock({ key: armoredKey, passphrase }: SigningKey): Promise<PrivateKey | string> {
  const { decryptKey, readPrivateKey } = await import("openpgp");
  const privateKey = await readPrivateKey({ armoredKey }).catch(() => undefined);
  if (!privateKey) return "is not an armoured OpenPGP private key";
  if (privateKey.isDecrypted()) return privateKey;
  if (!passphrase) return "is locked, and has no passphrase";
  return decryptKey({ privateKey, passphrase }).catch(
    () => "is locked, and its passphrase is wrong",
  );
}

async function whyUnusable(key: PrivateKey): Promise<string> {
  if (await key.isRevoked()) return "is revoked";
  const ends = await Promise.all([key, ...key.subkeys].map((part) => part.getExpirationTime()));
  const end = ends.find((time) => time instanceof Date && time.getTime() <= Date.now());
  return end instanceof Date
    ? `expired on ${end.toISOString().slice(0, 10)}`
    : "has no part that may sign, or is too weak";
}
