import { createHash } from "node:crypto";
import type * as z from "zod";
import { Refusal } from "../model/finding.ts";
import { hasTooManyValues } from "../text/yaml/limits.ts";
import { lookupFailure } from "./failure.ts";
import type { HttpResponse } from "./http.ts";

export function requireSuccess(response: HttpResponse, url: string): HttpResponse {
  if (response.status === 200) return response;
  const what = `answered ${response.status}`;
  if (response.status !== 401 && response.status !== 403) throw lookupFailure(url, what);
  throw lookupFailure(url, what, "check that it exists and may be read");
}

export function requireLogin(response: HttpResponse, url: string, hasLogin: boolean): HttpResponse {
  if (response.status !== 401) return response;
  const advice = hasLogin
    ? "check that it exists, and its login in CHARTWRIGHT_CREDENTIALS"
    : "check that it exists and, if it is private, add a login for it to CHARTWRIGHT_CREDENTIALS";
  throw lookupFailure(url, "answered 401", advice);
}

export function parseJson<Value>(
  response: HttpResponse,
  url: string,
  schema: z.ZodType<Value>,
): Value {
  const { body } = requireSuccess(response, url);
  const text = body.toString();
  if (hasTooManyValues(text)) throw lookupFailure(url, "answered with more JSON than is read");
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    throw lookupFailure(url, "did not answer with the JSON that was expected");
  }
}

export function sha256(bytes: Buffer | string): string {
  return `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
}

export function requireDigest(bytes: Buffer, digest: string, what: string): Buffer {
  if (sha256(bytes) === digest) return bytes;
  const reason = `${what} has the digest ${sha256(bytes)}, but its publisher lists ${digest}; it was not used.`;
  throw new Refusal("digest-mismatch", reason);
}
