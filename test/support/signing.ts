import { generateKey, readKey } from "openpgp";
import { provenanceText } from "../../src/signing/provenance.ts";
import { signWith } from "../../src/signing/sign.ts";

/** A new key pair, by default RSA. `key` is as the operator gives it, `keyring` as Helm reads it. */
export async function newKey(options: object = {}) {
  const { privateKey: key, publicKey: armoured } = await generateKey({
    type: "rsa",
    rsaBits: 2048,
    userIDs: [{ name: "Acme charts", email: "charts@acme.example" }],
    ...options,
  });
  const keyring = Buffer.from((await readKey({ armoredKey: armoured })).write());
  return { key, armoured, keyring };
}

export const QUICK = { type: "ecc", curve: "nistP256" };
export const EXPIRED = { ...QUICK, date: new Date("2020-01-01"), keyExpirationTime: 86_400 };

export const signingKeys = (...keys: object[]) => ({
  CHARTWRIGHT_SIGNING_KEYS: JSON.stringify(keys),
});

export async function provenanceOf(key: string, name: string, archive: Buffer) {
  const { message } = await signWith({ key }, provenanceText({}, archive, [name]));
  return Buffer.from(message);
}
