import { rehearsePull } from "../bot/rehearse-pull.ts";
import { finding, messageOf } from "../model/finding.ts";
import { RetryLater } from "../model/retry-later.ts";
import { MAX_ATTEMPTS } from "../queue/queue.ts";
import { type ChangeRehearsal, type RehearsalSetup, rehearseChange } from "../rehearse/change.ts";
import { rehearsalPrograms } from "../rehearse/programs.ts";
import type { Change } from "../review/repository/unit.ts";
import type { JobServices } from "./job-services.ts";
import type { JobOf } from "./jobs.ts";
import { connectRepository } from "./repository-jobs.ts";
import type { JobSettings } from "./settings.ts";

/** It writes nothing to GitHub. The repository's job, which it wakes, shows the result. */
export async function rehearsalJob(services: JobServices, job: JobOf<"rehearse">): Promise<void> {
  const { settings, host } = services;
  // A job may have waited in the queue since before the operator turned rehearsals off.
  const repoServices =
    settings.CHARTWRIGHT_REHEARSE && (await connectRepository(services, job, "cached"));
  if (!repoServices) return;
  const isKept = await rehearsePull(repoServices, job.pull, (change, earlier) =>
    rehearseOrGiveUp(services, change, earlier),
  );
  if (isKept) await host.own.passOn([repoServices.job]);
}

export function rehearsalSetup(settings: JobSettings): RehearsalSetup {
  return {
    programs: rehearsalPrograms(settings.CHARTWRIGHT_HELM, process.env.PATH),
    limits: {
      milliseconds: settings.CHARTWRIGHT_REHEARSAL_TIMEOUT,
      megabytes: settings.CHARTWRIGHT_REHEARSAL_MB,
    },
  };
}

/** The last attempt gives a finding in any case, so that no pull request waits for ever. */
async function rehearseOrGiveUp(
  { attempt, exceeded, settings, host }: JobServices,
  change: Change,
  earlier: ChangeRehearsal | undefined,
): Promise<ChangeRehearsal> {
  try {
    if (attempt <= MAX_ATTEMPTS && !exceeded)
      return await rehearseChange(change, rehearsalSetup(settings), earlier);
  } catch (error) {
    if (attempt < MAX_ATTEMPTS || error instanceof RetryLater) throw error;
    await host.own.log("warn", { cause: messageOf(error) }, "The rehearsal was given up");
  }
  const message =
    exceeded ??
    `The rehearsal failed ${MAX_ATTEMPTS} times, and was given up. The server's log has the cause; tell its operator.`;
  return { digest: "", accepted: [], findings: [finding("not-rehearsed", "warning", message)] };
}
