export interface RepositoryJob {
  kind: "repository";
  installation: number;
  id: number;
}

export type Job =
  /** Finds every installation. */
  | { kind: "sweep" }
  /** Looks for new releases at every upstream. */
  | { kind: "poll" }
  /** Asks for the deliveries that were missed. */
  | { kind: "recover" }
  /** Wakes the followers of `owner/repo`. */
  | { kind: "release"; fullName: string }
  /** Finds an installation's repositories. */
  | { kind: "installation"; installation: number }
  | RepositoryJob
  /** Reports on a person's pull request. */
  | { kind: "check"; installation: number; id: number; pull: number }
  /** Reports on a merge queue's commit `head`, which is to follow `parent` on the branch `base`. */
  | {
      kind: "merge-group";
      installation: number;
      id: number;
      head: string;
      parent: string;
      base: string;
    }
  /** Tries one of our pull requests on an API server. */
  | { kind: "rehearse"; installation: number; id: number; pull: number };

/** With one tenant and subject for all, rehearsals take turns, and keep no repository's job waiting. */
const REHEARSE = "rehearse/all/one/";

export type JobOf<Kind extends Job["kind"]> = Extract<Job, { kind: Kind }>;

/** Jobs are stored by name, so these forms are part of the queue's format; `Slots` reads them too. */
export function jobName(job: Job): string {
  switch (job.kind) {
    case "release":
      return `release/${job.fullName.toLowerCase()}`;
    case "installation":
      return `installation/${job.installation}`;
    case "repository":
      return `repository/${job.installation}/${job.id}`;
    case "check":
      return `check/${job.installation}/${job.id}/${job.pull}`;
    case "merge-group":
      return `merge-group/${job.installation}/${job.id}/${job.head}/${job.parent}/${job.base}`;
    case "rehearse":
      return `${REHEARSE}${job.installation}/${job.id}/${job.pull}`;
    default:
      return job.kind;
  }
}

export function parseJob(name: string): Job {
  const [kind, ...parts] = name.replace(new RegExp(`^${REHEARSE}`), "rehearse/").split("/");
  if (kind === "release" && parts.length === 2 && parts.every(Boolean))
    return { kind, fullName: parts.join("/") };
  const [installation = 0, id = 0, pull = 0] = parts.map(Number);
  const ids = parts.every((part) => /^\d+$/.test(part)) ? parts.length : undefined;
  if ((kind === "sweep" || kind === "poll" || kind === "recover") && ids === 0) return { kind };
  if (kind === "installation" && ids === 1) return { kind, installation };
  if (kind === "repository" && ids === 2) return { kind, installation, id };
  if (kind === "check" && ids === 3) return { kind, installation, id, pull };
  if (name.startsWith(REHEARSE) && ids === 3) return { kind: "rehearse", installation, id, pull };
  const [, head, parent, base] = /^merge-group\/\d+\/\d+\/(\w+)\/(\w+)\/(.+)$/.exec(name) ?? [];
  if (head && parent && base) return { kind: "merge-group", installation, id, head, parent, base };
  throw new Error(`The job ${name} is unknown to this release of Chartwright`);
}
