import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { threadId } from "node:worker_threads";
import type { GitHubRequest } from "../gateway.ts";
import type { Outcome } from "../http/listener.ts";
import { encode } from "../http/reply.ts";

/** A test sends this header with a request that GitHub's description is meant to reject. */
export const WRONG_ON_PURPOSE = "x-wrong-on-purpose";

/** One line of a recording. Bodies that are not JSON are left out. */
export interface Recorded {
  method: string;
  route: string;
  path: string;
  params: Record<string, string | undefined>;
  query: Record<string, string>;
  body?: unknown;
  hasBytes?: boolean;
  isWrongOnPurpose?: boolean;
  /** Nothing, where a test has injected a fault in its place. */
  answer?: { status: number; json?: unknown; isRaw?: boolean };
}

/** Appends a REST exchange to a file in the folder that CHARTWRIGHT_EXCHANGES names, if any. */
export function record(request: GitHubRequest, params: Recorded["params"], outcome: Outcome): void {
  const folder = process.env.CHARTWRIGHT_EXCHANGES;
  // The description covers only the REST API.
  if (!folder || request.git || request.download || request.route === "/graphql") return;
  const { method, route, path, query, body, headers, intercepted } = request;
  const line: Recorded = {
    method,
    route,
    path,
    params,
    query,
    ...(Buffer.isBuffer(body) ? { hasBytes: true } : { body }),
    isWrongOnPurpose: WRONG_ON_PURPOSE in headers,
  };
  if (!intercepted && typeof outcome !== "string") {
    const isJson = outcome.headers?.["content-type"]?.startsWith("application/json");
    const isRaw = /\.raw|octet-stream/.test(headers.accept ?? "");
    line.answer = {
      status: outcome.status,
      ...(isJson ? { json: JSON.parse(encode(outcome.body).toString()) } : { isRaw }),
    };
  }
  mkdirSync(folder, { recursive: true });
  appendFileSync(join(folder, `${process.pid}-${threadId}.jsonl`), `${JSON.stringify(line)}\n`);
}
