import { nodeId, userShape } from "../shapes/accounts.ts";
import { repositoryShape } from "../shapes/repositories.ts";
import { permits } from "./app.ts";
import type { HostedRepository } from "./hosted-repository.ts";

const NEEDED_PERMISSION = {
  push: "contents",
  release: "contents",
  pull_request: "pull_requests",
  pull_request_review: "pull_requests",
  pull_request_review_comment: "pull_requests",
  issues: "issues",
  issue_comment: "issues",
  check_run: "checks",
  check_suite: "checks",
  merge_group: "merge_queues",
  status: "statuses",
  repository: "metadata",
};

export function emit(
  repo: HostedRepository,
  event: keyof typeof NEEDED_PERMISSION,
  sender: string,
  describe: () => Record<string, unknown>,
): void {
  const { site, installation } = repo;
  if (!installation || !site.app.events.includes(event)) return;
  if (!permits(site.app.permissions, NEEDED_PERMISSION[event], "read")) return;
  const payload = {
    ...describe(),
    repository: repositoryShape(repo),
    sender: userShape(site, sender),
    installation: { id: installation.id, node_id: nodeId("II", installation.id) },
  };
  site.webhooks.send({ event, payload, installationId: installation.id, repositoryId: repo.id });
}
