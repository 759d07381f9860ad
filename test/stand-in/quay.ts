import { sha256 } from "../../src/net/parse-answer.ts";
import { basicCredentials, listen } from "./http/listener.ts";

/** Answers 401 for a repository that does not exist, and creates one when a push token is asked for. */
export async function startQuay(password: string) {
  const repositories = new Set<string>();
  const stored = new Map<string, Buffer>();
  const listener = await listen(async ({ method, url, headers, bytes }) => {
    const path = url.pathname;
    if (path === "/v2/auth") {
      if (basicCredentials(headers.authorization)?.password !== password) return { status: 401 };
      const [, name = "", actions = ""] = (url.searchParams.get("scope") ?? "").split(":");
      if (actions.includes("push")) repositories.add(name);
      return {
        status: 200,
        body: { token: repositories.has(name) ? `${name}:${actions}` : "none" },
      };
    }
    const name = /^\/v2\/(.+?)\/(manifests|blobs)\//.exec(path)?.[1];
    const needed = `Bearer ${name}:${method === "GET" || method === "HEAD" ? "pull" : "pull,push"}`;
    if (!headers.authorization?.startsWith(needed)) {
      const challenge = `Bearer realm="${url.origin}/v2/auth",service="quay",scope="repository:${name}:pull"`;
      return { status: 401, headers: { "www-authenticate": challenge } };
    }
    if (method === "POST") return { status: 202, headers: { location: `${path}1` } };
    if (method === "PUT") {
      stored.set(path.replace("uploads/1", url.searchParams.get("digest") ?? ""), bytes);
      return { status: 201 };
    }
    const body = stored.get(path);
    if (!body) return { status: 404 };
    return { status: 200, body, headers: { "docker-content-digest": sha256(body) } };
  });
  return { ...listener, repositories, stored };
}
