import { Http } from "./http.ts";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** For Octokit, in place of Node's `fetch`, which knows no proxy. */
export function fetchThrough(http: Http): Fetch {
  return async (url, init) => {
    const sent = init.body ? Buffer.from(await new Response(init.body).arrayBuffer()) : undefined;
    const { status, headers, body } = await http.get(url, {
      method: init.method,
      body: sent,
      headers: {
        ...Object.fromEntries(new Headers(init.headers)),
        // Node gives the body of a DELETE no length by itself.
        ...(sent && { "content-length": String(sent.length) }),
      },
    });
    const response = new Response(body.length > 0 ? body : null, { status, headers });
    // Octokit's paging reads the address of an answer.
    return Object.defineProperty(response, "url", { value: url });
  };
}

/** Sends each request once, whatever became of those before it. */
export function fetchOnce(timeoutMs = 60_000): Fetch {
  return (url, init) => fetchThrough(new Http({ timeoutMs, retryDelaysMs: [] }))(url, init);
}
