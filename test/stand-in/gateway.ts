import { createHash } from "node:crypto";
import { parseGitRequest, serveGit } from "./git/transport.ts";
import { basicCredentials, type Incoming, type Outcome } from "./http/listener.ts";
import { encode, isJson, type Reply } from "./http/reply.ts";
import type { Exchange, Traffic } from "./http/traffic.ts";
import { identify } from "./model/access.ts";
import { Refusal } from "./model/refusal.ts";
import type { Site } from "./model/site.ts";
import { record } from "./openapi/record.ts";
import { Call } from "./rest/call.ts";
import { findRoute } from "./rest/router.ts";

export interface GitHubRequest extends Exchange {
  /** The OpenAPI path template; empty for git and for addresses that the stand-in lacks. */
  route: string;
  /** Parsed JSON, an upload's bytes, or a push's `[{ ref, before, after }]`. */
  body: unknown;
  response: unknown;
  token?: string;
  git?: true;
  push?: true;
  download?: true;
}

type Route = ReturnType<typeof findRoute>;

export async function answer(
  site: Site,
  traffic: Traffic<GitHubRequest>,
  incoming: Incoming,
): Promise<Outcome> {
  const { method, url, headers } = incoming;
  const token =
    basicCredentials(headers.authorization)?.password ??
    headers.authorization?.replace(/^(token|bearer) /i, "");
  const git = parseGitRequest(incoming);
  const route = git ? undefined : findRoute(method, url.pathname);
  const request: GitHubRequest = {
    method,
    path: decodeURIComponent(url.pathname.replace(/^\/api(\/v3|\/uploads)?(?=\/)/, "")),
    query: Object.fromEntries(url.searchParams),
    headers,
    status: 0,
    route: route?.template ?? "",
    body: git
      ? git.updates
      : route?.prefix === "/api/uploads"
        ? incoming.bytes
        : parseBody(incoming),
    response: undefined,
    ...(token !== undefined && { token }),
    ...(git && { git: true }),
    ...(git?.pushing && { push: true }),
    ...(route?.prefix === "" && { download: true }),
  };
  const outcome = await traffic.pass(request, async () => {
    if (git) return serveGit(site, incoming, git, token);
    return finish(request, await serveApi(site, incoming, route, request));
  });
  record(request, route?.params ?? {}, outcome);
  return outcome;
}

function parseBody({ bytes }: Incoming): unknown {
  try {
    return bytes.length > 0 ? JSON.parse(bytes.toString()) : undefined;
  } catch {
    return bytes;
  }
}

async function serveApi(
  site: Site,
  incoming: Incoming,
  route: Route,
  request: GitHubRequest,
): Promise<Reply> {
  try {
    const caller = identify(site, request.download ? undefined : request.token);
    if (!route)
      throw new Refusal(404, `Not Found (the stand-in has no ${request.method} ${request.path})`);
    const call = new Call(site, caller, incoming, route.params, request.body);
    return (
      (route.template.startsWith("/repos/") && redirectRenamed(call)) || (await route.handler(call))
    );
  } catch (error) {
    if (error instanceof Refusal) return error.reply;
    throw error;
  }
}

function redirectRenamed(call: Call): Reply | undefined {
  const asked = `${call.param("owner")}/${call.param("repo")}`;
  if (asked.toLowerCase() === call.named.fullName.toLowerCase()) return undefined;
  const { fullName } = call.caller.kind === "app" ? call.named : call.repository("metadata");
  const location = call.incoming.url.href.replace(`/repos/${asked}`, `/repos/${fullName}`);
  return {
    status: call.incoming.method === "GET" ? 301 : 307,
    headers: { location },
    body: { message: "Moved Permanently", url: location },
  };
}

function finish(request: GitHubRequest, reply: Reply): Reply {
  const body = encode(reply.body);
  const json = isJson(reply.body);
  const headers = {
    ...(json && { "content-type": "application/json; charset=utf-8" }),
    ...reply.headers,
  };
  if (request.method === "GET" && reply.status === 200) {
    // An ETag holds for one token only.
    const etag = `"${createHash("sha1")
      .update(request.headers.authorization ?? "")
      .update(body)
      .digest("hex")}"`;
    Object.assign(headers, { etag: `W/${etag}` });
    if (request.headers["if-none-match"]?.includes(etag)) {
      return { status: 304, headers: { etag: `W/${etag}` } };
    }
  }
  // Parsed only on demand: a benchmark makes many thousands of requests and reads none of them.
  Object.defineProperty(request, "response", {
    get: () => (json ? JSON.parse(body.toString()) : reply.body),
  });
  return { status: reply.status, headers, body };
}
