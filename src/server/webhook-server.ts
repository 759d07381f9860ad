import { createServer, type IncomingMessage, type Server } from "node:http";
import { text } from "node:stream/consumers";
import type { Probot } from "probot";
import * as z from "zod";
import { messageOf } from "../model/finding.ts";
import type { DeliveryTrace } from "./delivery-trace.ts";
import { type Probed, probe } from "./probes.ts";

export const WEBHOOK_PATH = "/api/github/webhooks";
/** GitHub sends nothing larger. */
const MAX_BODY_BYTES = 25 * 1024 * 1024;

const subject = z
  .object({
    action: z.string().optional(),
    repository: z.object({ full_name: z.string() }).nullish(),
  })
  .catch({});

/**
 * The HTTP server in front of Probot, whose own has no limit on a body's size, logs the body of a
 * forged delivery, and answers 202 to one that is still unrecorded.
 */
export function webhookServer(probot: Probot, trace: DeliveryTrace, probed: Probed): Server {
  return createServer({ requestTimeout: 30_000 }, async (request, response) => {
    const [path = ""] = (request.url ?? "").split("?");
    if (request.method !== "POST" || path !== WEBHOOK_PATH) {
      const isRead = request.method === "GET" || request.method === "HEAD";
      const { status, type = "text/plain", body } = await probe(isRead ? path : "", probed);
      response.writeHead(status, { "content-type": type }).end(body);
      return;
    }
    const answered = probed.metrics.delivery();
    const status = await receive(probot, trace, request).catch((error) => {
      const delivery = request.headers["x-github-delivery"];
      probot.log.error({ delivery, cause: messageOf(error) }, "A delivery was not recorded");
      probed.health.missed();
      return 500;
    });
    answered(status);
    response.writeHead(status, status === 413 ? { connection: "close" } : {}).end();
  });
}

async function receive(
  probot: Probot,
  trace: DeliveryTrace,
  request: IncomingMessage,
): Promise<number> {
  const [id, name, signature] = ["x-github-delivery", "x-github-event", "x-hub-signature-256"].map(
    (header) => request.headers[header]?.toString(),
  );
  if (!id || !name || !signature) return 400;
  // Node ends a body at its declared length, so that is all there is to check.
  const length = Number(request.headers["content-length"]);
  if (!length) return 411;
  if (length > MAX_BODY_BYTES) return 413;
  // Anyone can break a request off, so that is no sign of lost work.
  const payload = await text(request).catch(() => "");
  if (!payload) return 400;
  if (!(await probot.webhooks.verify(payload, signature))) return 401;
  const jobs = await trace.follow(id, () =>
    probot.webhooks.verifyAndReceive({ id, name, payload, signature }),
  );
  // Most deliveries, such as other branches' checks, ask for nothing.
  const level = jobs.length > 0 ? "info" : "debug";
  if (probot.log.isLevelEnabled(level)) {
    const { action, repository } = subject.parse(JSON.parse(payload));
    const fields = { delivery: id, event: name, action, repository: repository?.full_name, jobs };
    probot.log[level](fields, "Received");
  }
  return 202;
}
