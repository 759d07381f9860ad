import type { ClientRequest, IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";

export interface ServerAnswer {
  status: number;
  body: string;
}

/** Sends JSON on a request to one of the rehearsal's own servers. */
export async function exchange(request: ClientRequest, data?: unknown): Promise<ServerAnswer> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request.on("response", resolve).on("error", reject).end(JSON.stringify(data));
  });
  return { status: response.statusCode ?? 0, body: await text(response) };
}
