import type { Context, Probot } from "probot";
import { BRANCH_PREFIX } from "../../bot/repo/context.ts";
import { CONFIG_PATHS } from "../../config/load.ts";
import type { Intake } from "../delivery-trace.ts";
import { type Job, jobName, type RepositoryJob } from "../jobs.ts";
import { type CommentReader, listenToComments } from "./comments.ts";

interface About {
  installation?: { id: number } | null;
  repository: { id: number };
}

function jobOf({ installation, repository: { id } }: About): RepositoryJob[] {
  return installation ? [{ kind: "repository", installation: installation.id, id }] : [];
}

function isOurs(branch: string | null | undefined): boolean {
  return !!branch?.startsWith(BRANCH_PREFIX);
}

/** Turns deliveries into jobs. A handler only writes to the queue, so GitHub is answered at once. */
export function listen(probot: Probot, queue: Intake, bot: CommentReader): void {
  const add = (jobs: Job[]): Promise<void> => queue.add(jobs.map(jobName));
  probot.on(["installation", "installation_repositories"], ({ payload }) =>
    add([{ kind: "installation", installation: payload.installation.id }]),
  );
  probot.on("repository", ({ payload: { installation } }) =>
    add(installation ? [{ kind: "installation", installation: installation.id }] : []),
  );
  probot.on("release", ({ payload }) =>
    add([{ kind: "release", fullName: payload.repository.full_name }]),
  );
  probot.on("push", ({ payload }) => add(pushJobs(payload)));
  probot.on(
    [
      "pull_request.closed",
      "pull_request.reopened",
      "pull_request.ready_for_review",
      "pull_request.converted_to_draft",
    ],
    ({ payload }) => add(isOurs(payload.pull_request.head.ref) ? jobOf(payload) : []),
  );
  probot.on(
    [
      "pull_request.opened",
      "pull_request.synchronize",
      "pull_request.reopened",
      "pull_request.edited",
    ],
    ({ payload }) => {
      const { installation, repository, pull_request: pull } = payload;
      const isChanged = payload.action !== "edited" || !!payload.changes.base;
      const isPersons = !isOurs(pull.head.ref) || pull.head.repo?.id !== repository.id;
      return add(
        installation && isChanged && isPersons
          ? [{ kind: "check", installation: installation.id, id: repository.id, pull: pull.number }]
          : [],
      );
    },
  );
  probot.on("pull_request_review.submitted", ({ payload }) =>
    add(isOurs(payload.pull_request.head.ref) ? jobOf(payload) : []),
  );
  probot.on("check_run.completed", ({ payload }) =>
    add(isOurs(payload.check_run.check_suite.head_branch) ? jobOf(payload) : []),
  );
  probot.on("check_suite.completed", ({ payload }) =>
    add(isOurs(payload.check_suite.head_branch) ? jobOf(payload) : []),
  );
  probot.on("status", ({ payload }) =>
    add(payload.branches.some(({ name }) => isOurs(name)) ? jobOf(payload) : []),
  );
  listenToComments(probot, queue, bot);
}

function pushJobs(payload: Context<"push">["payload"]): Job[] {
  const { ref, repository, installation, commits, sender } = payload;
  if (ref.startsWith("refs/tags/")) return [{ kind: "release", fullName: repository.full_name }];
  const [, branch] = /^refs\/heads\/(.+)/.exec(ref) ?? [];
  // Another bot's push to our branch is noticed by the next job, before anything is written.
  if (!branch || (isOurs(branch) && sender?.type === "Bot")) return [];
  const touched = commits.flatMap(({ added, modified, removed }) =>
    [added, modified, removed].flat(),
  );
  const changesDefaults =
    repository.name === ".github" &&
    (commits.length === 0 || CONFIG_PATHS.some((path) => touched.includes(path)));
  return changesDefaults && installation
    ? [{ kind: "installation", installation: installation.id }]
    : jobOf(payload);
}
