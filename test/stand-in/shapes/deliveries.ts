import type { Delivery } from "../model/webhooks.ts";

export function deliveryShape(delivery: Delivery) {
  const code = delivery.status ?? 0;
  const failure = code === 0 ? "failed to connect to host" : `Invalid HTTP Response: ${code}`;
  return {
    id: delivery.id,
    guid: delivery.guid,
    delivered_at: delivery.deliveredAt,
    redelivery: delivery.redelivery,
    duration: 0.01,
    status: code >= 200 && code < 300 ? "OK" : failure,
    status_code: code,
    event: delivery.event,
    action: delivery.action,
    installation_id: delivery.installationId,
    repository_id: delivery.repositoryId,
    throttled_at: null,
  };
}
