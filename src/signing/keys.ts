import * as z from "zod";
import { isAmong, secretList, users } from "../net/credentials.ts";

const signingKey = z.strictObject(
  {
    key: z.string("must be an armoured private key."),
    passphrase: z.string("must be a string.").optional(),
    for: users.optional(),
  },
  "must have key, and nothing else but passphrase and for.",
);
const SHAPE = '{ "key", "passphrase", "for" }';

export type SigningKey = z.infer<typeof signingKey>;

/** CHARTWRIGHT_SIGNING_KEYS, for one who runs commands on their own behalf. */
export const ownKeys = secretList(signingKey, SHAPE);
/** CHARTWRIGHT_SIGNING_KEYS for the App, where anyone who installs it could ask for a signature. */
export const sharedKeys = secretList(signingKey.extend({ for: users }), SHAPE);

/** The first key that names the repository, else its owner, else nobody. */
export function keyFor(keys: readonly SigningKey[], fullName = ""): SigningKey | undefined {
  const among = (key: SigningKey, isWanted: (name: string) => boolean): boolean =>
    isAmong(key.for?.filter(isWanted) ?? [], fullName);
  return (
    keys.find((key) => among(key, (name) => name.includes("/"))) ??
    keys.find((key) => among(key, () => true)) ??
    keys.find((key) => !key.for)
  );
}
