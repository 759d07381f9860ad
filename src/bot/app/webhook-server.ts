import { createServer, type IncomingMessage, type Server } from "node:http";
import { text } from "node:stream/consumers";
import type { Probot } from "probot";
import { messageOf } from "../../model/finding.ts";

export const WEBHOOK_PATH = "/api/github/webhooks";
/** GitHub sends nothing larger. */
const MAX_BODY_BYTES = 25 * 1024 * 1024;

/**
 * The HTTP server in front of Probot, whose own has no limit on a body's size, logs the body of a
 * forged delivery, and answers 202 to one that is still unrecorded.
 */
export function webhookServer(probot: Probot): Server {
  return createServer({ requestTimeout: 30_000 }, async (request, response) => {
    const status = await receive(probot, request).catch((error) => {
      const delivery = request.headers["x-github-delivery"];
      probot.log.error({ delivery, cause: messageOf(error) }, "A delivery was not recorded");
      return 500;
    });
    response.writeHead(status, status === 413 ? { connection: "close" } : {}).end();
  });
}

async function receive(probot: Probot, request: IncomingMessage): Promise<number> {
  if (request.method !== "POST" || request.url?.split("?")[0] !== WEBHOOK_PATH) return 404;
  const [id, name, signature] = ["x-github-delivery", "x-github-event", "x-hub-signature-256"].map(
    (header) => request.headers[header]?.toString(),
  );
  if (!id || !name || !signature) return 400;
  // Node ends a body at its declared length, so that is all there is to check.
  const length = Number(request.headers["content-length"]);
  if (!length) return 411;
  if (length > MAX_BODY_BYTES) return 413;
  const payload = await text(request);
  if (!(await probot.webhooks.verify(payload, signature))) return 401;
  await probot.webhooks.verifyAndReceive({ id, name, payload, signature });
  return 202;
}
