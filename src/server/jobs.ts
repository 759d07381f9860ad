/** Jobs are stored by name, so these forms are part of the queue's format; `Slots` reads them too. */
export const JOBS = {
  /** Finds every installation. */
  sweep: "sweep",
  /** Looks for news at every upstream. */
  poll: "poll",
  /** Asks for the deliveries that were missed. */
  recover: "recover",
  installation: (id: number | bigint): string => `installation/${id}`,
  repository: (installation: number, id: number): string => `repository/${installation}/${id}`,
  /** Reports on a person's pull request. */
  check: (installation: number, id: number, pull: number): string =>
    `check/${installation}/${id}/${pull}`,
  /** Tells the followers of `owner/repo` that it has news. */
  release: (fullName: string): string => `release/${fullName.toLowerCase()}`,
};

/** The installation, repository and pull request that a job is about. */
export function idsOf(job: string): { installation: number; repository: number; pull: number } {
  const [, installation, repository, pull] = job.split("/");
  return { installation: Number(installation), repository: Number(repository), pull: Number(pull) };
}
