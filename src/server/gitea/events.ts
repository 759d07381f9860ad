import * as z from "zod";
import { BRANCH_PREFIX } from "../../bot/repo/context.ts";
import { isUpdatePull } from "../../bot/updates/update-branch.ts";
import { CHECK_NAME } from "../../forge/checks.ts";
import { FORGE_KINDS, sameLogin } from "../../forge/forge.ts";
import { readPull } from "../../forge/gitea/pulls.ts";
import { giteaComment, giteaIssue, giteaPull, giteaUser } from "../../forge/gitea/shapes.ts";
import type { Intake } from "../delivery-trace.ts";
import type { CommentReader } from "../forge-front.ts";
import { type Job, jobName, type RepositoryJob } from "../jobs.ts";
import { commandsOf, commandsToMessage, queueCommands } from "./comments.ts";

const about = z.object({
  action: z.string().optional(),
  repository: z.object({
    id: z.number(),
    name: z.string(),
    full_name: z.string(),
    owner: giteaUser,
  }),
  sender: giteaUser.nullish(),
});
const ofRef = z.object({ ref: z.string(), ref_type: z.string().optional() });
const ofPull = z.object({
  pull_request: giteaPull,
  changes: z.object({ title: z.unknown().optional(), ref: z.unknown().optional() }).nullish(),
});
const ofStatus = z.object({ context: z.string(), state: z.string() });
const ofComment = z.object({ issue: giteaIssue, comment: giteaComment });

interface Event extends z.infer<typeof about> {
  payload: unknown;
  job: RepositoryJob;
  bot: string;
  isByBot: boolean;
}

const JOBS_OF = new Map<string, (event: Event) => Job[]>([
  ["repository", ({ job }) => [ownerJob(job)]],
  ["release", (event) => [releaseJob(event)]],
  ["push", refJobs],
  ["delete", refJobs],
  ["pull_request", pullJobs],
  ["pull_request_approved", reviewJobs],
  ["pull_request_rejected", reviewJobs],
  ["status", statusJobs],
]);

export async function takeDelivery(
  name: string,
  payload: unknown,
  queue: Intake,
  reader: CommentReader,
): Promise<void> {
  const jobsOf = JOBS_OF.get(name);
  if (!jobsOf && name !== "issue_comment") return;
  const subject = about.parse(payload);
  const { id, owner } = subject.repository;
  const job: RepositoryJob = { kind: "repository", installation: owner.id, id };
  const bot = await reader.login(job);
  const isByBot = sameLogin(subject.sender?.login, bot);
  if (jobsOf) return queue.add(jobsOf({ ...subject, payload, job, bot, isByBot }).map(jobName));
  if (subject.action !== "created") return;
  const { issue, comment } = ofComment.parse(payload);
  const message = commandsToMessage(commandsOf(comment, bot), comment, issue, bot);
  if (!message) return;
  await queueCommands(queue, job, message);
  reader.acknowledge(job, message);
}

function ownerJob({ installation }: RepositoryJob): Job {
  return { kind: "installation", installation };
}

function releaseJob({ repository }: Event): Job {
  return { kind: "release", fullName: repository.full_name };
}

/** A push lists only five of its commits, so any push to an owner's defaults may have changed them. */
function refJobs(event: Event): Job[] {
  const { payload, repository, job, isByBot } = event;
  const { ref, ref_type } = ofRef.parse(payload);
  if (ref_type === "tag" || ref.startsWith("refs/tags/")) return [releaseJob(event)];
  if (isByBot && ref.replace(/^refs\/heads\//, "").startsWith(BRANCH_PREFIX)) return [];
  const hasDefaults = FORGE_KINDS.gitea.configFolders.some((name) => name === repository.name);
  return [hasDefaults ? ownerJob(job) : job];
}

function pullJobs({ payload, action = "", job, bot, isByBot }: Event): Job[] {
  const { pull_request, changes } = ofPull.parse(payload);
  const pull = readPull(pull_request);
  const isNew = ["opened", "synchronized", "reopened"].includes(action) || !!changes?.ref;
  // The title says whether it is a draft.
  const wakes = action === "closed" || (!isByBot && (isNew || !!changes?.title));
  if (isUpdatePull(pull, bot)) return wakes ? [job] : [];
  return isNew ? [{ ...job, kind: "check", pull: pull.number }] : [];
}

function reviewJobs({ payload, job, bot }: Event): Job[] {
  return isUpdatePull(readPull(ofPull.parse(payload).pull_request), bot) ? [job] : [];
}

/** A status names no branch, so any verdict of another's may be the one that a merge waits for. */
function statusJobs({ payload, job }: Event): Job[] {
  const { context, state } = ofStatus.parse(payload);
  return context === CHECK_NAME || state === "pending" ? [] : [job];
}
