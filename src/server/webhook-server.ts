import { createServer, type IncomingMessage, type Server } from "node:http";
import { text } from "node:stream/consumers";
import type { Logger } from "pino";
import * as z from "zod";
import { messageOf } from "../model/finding.ts";
import type { DeliveryTrace } from "./delivery-trace.ts";
import type { Webhooks } from "./forge-front.ts";
import { type Probed, probe } from "./probes.ts";

/** GitHub sends nothing larger. */
const MAX_BODY_BYTES = 25 * 1024 * 1024;

/** The forge shows this beside the delivery. */
const UNSIGNED = "The delivery is not signed with Chartwright's WEBHOOK_SECRET.";

interface Receiver {
  webhooks: Webhooks;
  trace: DeliveryTrace;
  log: Logger;
}

const subject = z
  .object({
    action: z.string().optional(),
    repository: z.object({ full_name: z.string() }).nullish(),
  })
  .catch({});

/**
 * Not Probot's own HTTP server, which has no limit on a body's size, logs the body of a
 * forged delivery, and answers 202 to one that is still unrecorded.
 */
export function webhookServer(receiver: Receiver, probed: Probed): Server {
  const { webhooks, log } = receiver;
  return createServer({ requestTimeout: 30_000 }, async (request, response) => {
    const [path = ""] = (request.url ?? "").split("?");
    if (request.method !== "POST" || path !== webhooks.path) {
      const isRead = request.method === "GET" || request.method === "HEAD";
      const { status, type = "text/plain", body } = await probe(isRead ? path : "", probed);
      response.writeHead(status, { "content-type": type }).end(body);
      return;
    }
    const answered = probed.metrics.delivery();
    const status = await receive(receiver, request).catch((error) => {
      const delivery = request.headers[webhooks.headers.id];
      log.error({ delivery, cause: messageOf(error) }, "A delivery was not recorded");
      probed.health.missed();
      return 500;
    });
    answered(status);
    response.writeHead(status, status === 413 ? { connection: "close" } : {});
    response.end(status === 400 || status === 401 ? UNSIGNED : undefined);
  });
}

async function receive(
  { webhooks, trace, log }: Receiver,
  request: IncomingMessage,
): Promise<number> {
  const { headers } = webhooks;
  const [id, name, signature] = [headers.id, headers.name, headers.signature].map((header) =>
    request.headers[header]?.toString(),
  );
  if (!id || !name || !signature) return 400;
  // Node ends a body at its declared length, so that is all there is to check.
  const length = Number(request.headers["content-length"]);
  if (!length) return 411;
  if (length > MAX_BODY_BYTES) return 413;
  // Anyone can break a request off, so that is no sign of lost work.
  const payload = await text(request).catch(() => "");
  if (!payload) return 400;
  if (!(await webhooks.verify(payload, signature))) return 401;
  const jobs = await trace.follow(id, () => webhooks.receive({ id, name, payload, signature }));
  // Most deliveries, such as other branches' checks, ask for nothing.
  const level = jobs.length > 0 ? "info" : "debug";
  if (log.isLevelEnabled(level)) {
    const { action, repository } = subject.parse(JSON.parse(payload));
    const fields = { delivery: id, event: name, action, repository: repository?.full_name, jobs };
    log[level](fields, "Received");
  }
  return 202;
}
