import type { Context, Probot } from "probot";
import { BRANCH_PREFIX } from "../../bot/repo/context.ts";
import { isUpdatePull } from "../../bot/updates/update-branch.ts";
import { CONFIG_PATHS } from "../../config/load.ts";
import type { Intake } from "../delivery-trace.ts";
import type { CommentReader } from "../forge-front.ts";
import { type Job, jobName, type RepositoryJob } from "../jobs.ts";
import { listenToComments } from "./comments.ts";

interface About {
  installation?: { id: number } | null;
  repository?: { id: number };
}

function jobOf({ installation, repository }: About): RepositoryJob[] {
  return installation && repository
    ? [{ kind: "repository", installation: installation.id, id: repository.id }]
    : [];
}

function isOurs(branch: string | null | undefined): boolean {
  return !!branch?.startsWith(BRANCH_PREFIX);
}

/** Turns deliveries into jobs. A handler only writes to the queue, so GitHub is answered at once. */
export function listen(probot: Probot, queue: Intake, appId: number, bot: CommentReader): void {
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
      "pull_request.dequeued",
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
    async ({ payload }) =>
      add(
        payload.action === "edited" && !payload.changes.base ? [] : await checkJobs(payload, bot),
      ),
  );
  probot.on("merge_group.checks_requested", ({ payload }) => {
    const { head_sha: head, base_sha: parent, base_ref } = payload.merge_group;
    const base = base_ref.replace(/^refs\/heads\//, "");
    return add(jobOf(payload).map((job) => ({ ...job, kind: "merge-group", head, parent, base })));
  });
  probot.on("pull_request_review.submitted", ({ payload }) =>
    add(isOurs(payload.pull_request.head.ref) ? jobOf(payload) : []),
  );
  // Our own report decides no merge, and so starts no job.
  probot.on("check_run.completed", ({ payload }) => {
    const { app, check_suite } = payload.check_run;
    return add(app?.id !== appId && isOurs(check_suite.head_branch) ? jobOf(payload) : []);
  });
  probot.on("check_suite.completed", ({ payload }) => {
    const { app, head_branch } = payload.check_suite;
    return add(app.id !== appId && isOurs(head_branch) ? jobOf(payload) : []);
  });
  probot.on(["check_run.rerequested", "check_suite.rerequested"], ({ payload }) => {
    const { app, pull_requests } = "check_run" in payload ? payload.check_run : payload.check_suite;
    return add(app?.id === appId ? rerunJobs(payload, pull_requests) : []);
  });
  probot.on("status", ({ payload }) =>
    add(payload.branches.some(({ name }) => isOurs(name)) ? jobOf(payload) : []),
  );
  listenToComments(probot, queue, bot);
}

/** The repository's job reports on our own pull requests, and needs no waking for its own writes. */
async function checkJobs(
  payload: Context<`pull_request.${"opened" | "synchronize" | "reopened" | "edited"}`>["payload"],
  bot: CommentReader,
): Promise<Job[]> {
  const { number, user, head, base } = payload.pull_request;
  const [job] = jobOf(payload);
  if (!job) return [];
  const pull = {
    author: user?.login ?? "",
    isFromFork: head.repo?.id !== job.id,
    branch: head.ref,
    base: base.ref,
  };
  // The App's login may cost a request, and no person has it.
  const isUpdate =
    user?.type === "Bot" && isOurs(head.ref) && isUpdatePull(pull, await bot.login(job));
  if (!isUpdate) return [{ ...job, kind: "check", pull: number }];
  return payload.sender.login === user.login ? [] : [job];
}

/** A branch that is named like ours may be a person's, so both jobs are asked. */
function rerunJobs(about: About, pulls: { number: number; head: { ref: string } }[]): Job[] {
  return jobOf(about).flatMap((job) =>
    pulls.flatMap(({ number, head }): Job[] => [
      { ...job, kind: "check", pull: number },
      ...(isOurs(head.ref) ? [job] : []),
    ]),
  );
}

function pushJobs(payload: Context<"push">["payload"]): Job[] {
  const { ref, repository, installation, commits, sender } = payload;
  if (ref.startsWith("refs/tags/")) return [{ kind: "release", fullName: repository.full_name }];
  const [, branch] = /^refs\/heads\/(.+)/.exec(ref) ?? [];
  // Another bot's push to our branch comes as its pull request's `synchronize` too.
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
