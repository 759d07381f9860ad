export const SLOTS = 4;
const SLOTS_PER_TENANT = 2;

/** `check/1/2/3` has the path `1/2/3/`, the tenant `1/` and the subject `1/2/`. */
function placeOf(job: string): { path: string; tenant: string; subject: string } {
  const path = `${job.slice(job.indexOf("/") + 1)}/`;
  const first = (count: number): string =>
    `${path.split("/").slice(0, -1).slice(0, count).join("/")}/`;
  return { path, tenant: first(1), subject: first(2) };
}

/**
 * Which jobs one server may run side by side. A job is named `kind/tenant/subject/…`: those of one
 * subject take turns, and the last slot is kept for a tenant that has none.
 */
export class Slots {
  readonly #running = new Set<string>();

  has(job: string): boolean {
    return this.#running.has(job);
  }

  /** A job must wait while its path starts with one of these. */
  closedPaths(): string[] {
    const places = [...this.#running].map(placeOf);
    if (places.length >= SLOTS) return [""];
    const share = places.length === SLOTS - 1 ? 1 : SLOTS_PER_TENANT;
    return places.map(({ tenant, subject }) =>
      places.filter((other) => other.tenant === tenant).length >= share ? tenant : subject,
    );
  }

  hasRoomFor(job: string): boolean {
    const { path } = placeOf(job);
    return !this.closedPaths().some((closed) => path.startsWith(closed));
  }

  take(job: string): boolean {
    if (!this.hasRoomFor(job)) return false;
    this.#running.add(job);
    return true;
  }

  free(job: string): void {
    this.#running.delete(job);
  }
}

export function tenantOf(job: string): string {
  return placeOf(job).tenant;
}
