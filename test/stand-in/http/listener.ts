import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import { buffer } from "node:stream/consumers";
import { encode, isJson, type Reply } from "./reply.ts";

export interface Incoming {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
}

export type Outcome = Reply | "hang" | "drop";

export interface Listener {
  host: string;
  close(): Promise<void>;
}

export async function listen(answer: (incoming: Incoming) => Promise<Outcome>): Promise<Listener> {
  let host = "";
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    const { method = "GET", headers } = request;
    const url = new URL(`http://${host}${request.url}`);
    const outcome = await answer({ method, url, headers, bytes }).catch(failure);
    if (outcome === "hang") return;
    if (outcome === "drop") return void response.destroy();
    const body = encode(outcome.body);
    response.statusCode = outcome.status;
    if (isJson(outcome.body)) response.setHeader("content-type", "application/json; charset=utf-8");
    if (body.length > 0) response.setHeader("content-length", body.length);
    for (const [name, value] of Object.entries(outcome.headers ?? {})) {
      response.setHeader(name, value);
    }
    response.end(body);
  });
  // Closing an idle connection just as a client reuses it would be a fault that no test asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  if (!address || typeof address === "string") throw new Error("the server has no TCP address");
  host = `127.0.0.1:${address.port}`;
  return {
    host,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function failure(error: unknown): Reply {
  const detail = error instanceof Error ? error.stack : String(error);
  return { status: 500, body: { message: `The stand-in failed: ${detail}` } };
}

export function basicCredentials(header = ""): { username: string; password: string } | undefined {
  const encoded = /^basic (.+)$/i.exec(header)?.[1];
  if (!encoded) return undefined;
  const [username = "", ...rest] = Buffer.from(encoded, "base64").toString().split(":");
  return { username, password: rest.join(":") };
}
