import { generateKeyPair, type KeyObject, randomBytes, verify } from "node:crypto";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { parse } from "yaml";
import { z } from "zod";
import type { Permissions } from "./records.ts";
import { Refusal } from "./refusal.ts";

export interface App {
  id: number;
  clientId: string;
  slug: string;
  login: string;
  privateKey: string;
  publicKey: KeyObject;
  webhookSecret: string;
  permissions: Permissions;
  events: string[];
}

/** Each option replaces the manifest's value as a whole. */
export interface AppOptions {
  permissions?: Permissions;
  events?: string[];
}

const manifestSchema = z.object({
  default_events: z.array(z.string()),
  default_permissions: z.record(z.string(), z.string()),
});

let keyPair: Promise<{ publicKey: KeyObject; privateKey: KeyObject }> | undefined;

export async function registerApp({ permissions, events }: AppOptions): Promise<App> {
  keyPair ??= promisify(generateKeyPair)("rsa", { modulusLength: 2048 });
  const text = await readFile(new URL("../../../app.yml", import.meta.url), "utf8");
  const manifest = manifestSchema.parse(parse(text));
  const { publicKey, privateKey } = await keyPair;
  return {
    id: 42,
    clientId: "Iv23chartwright",
    slug: "chartwright",
    login: "chartwright[bot]",
    privateKey: privateKey.export({ type: "pkcs1", format: "pem" }).toString(),
    publicKey,
    webhookSecret: randomBytes(20).toString("hex"),
    permissions: { metadata: "read", ...(permissions ?? manifest.default_permissions) },
    events: events ?? manifest.default_events,
  };
}

export function permits(permissions: Permissions, name: string, level: string): boolean {
  return permissions[name] === "write" || permissions[name] === level;
}

const claimsSchema = z.object({ iss: z.coerce.string(), iat: z.int(), exp: z.int() });

export function verifyJwt(app: App, token: string): void {
  const [header = "", payload = "", signature = ""] = token.split(".");
  const signed = Buffer.from(`${header}.${payload}`);
  if (!verify("RSA-SHA256", signed, app.publicKey, Buffer.from(signature, "base64url"))) {
    throw new Refusal(401, "A JSON web token could not be decoded");
  }
  const claims = claimsSchema.safeParse(JSON.parse(Buffer.from(payload, "base64url").toString()));
  if (!claims.success || ![String(app.id), app.clientId].includes(claims.data.iss)) {
    throw new Refusal(401, "Bad credentials");
  }
  const { iat, exp } = claims.data;
  const now = Date.now() / 1000;
  const expiry = "'Expiration time' claim ('exp')";
  if (exp <= now) {
    throw new Refusal(
      401,
      `${expiry} must be a numeric value representing the future time at which the assertion expires`,
    );
  }
  if (exp > now + 600) throw new Refusal(401, `${expiry} is too far in the future`);
  if (iat > now) {
    throw new Refusal(
      401,
      "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued",
    );
  }
}
