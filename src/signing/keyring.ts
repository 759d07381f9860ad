import type { Key } from "openpgp";
import { Refusal } from "../model/finding.ts";
import type { FileTree } from "../model/tree.ts";

const ARMOURED = /-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----/gs;

/** The public keys in a file of the repository: binary, or any number of armoured blocks. */
export async function readKeyring(tree: FileTree, file: string): Promise<Key[]> {
  const { bytes } = (await tree.read(file)) ?? {};
  if (!bytes) {
    const reason = "this keyring is missing; commit it, or correct `keyring`.";
    throw new Refusal("keyring-invalid", reason, { file });
  }
  const { readKeys } = await import("openpgp");
  const blocks = bytes.toString().match(ARMOURED);
  const parts = blocks?.map((armoredKeys) => readKeys({ armoredKeys }));
  const keys = await Promise.all(parts ?? [readKeys({ binaryKeys: bytes })]).catch(() => undefined);
  if (keys) return keys.flat();
  const reason = "this is not an OpenPGP public keyring; write it with `gpg --export`.";
  throw new Refusal("keyring-invalid", reason, { file });
}
