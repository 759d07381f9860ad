import { join } from "node:path";
import { LimitExceeded } from "../../model/retry-later.ts";
import { cloneName, clonesFolder, sizeOnDisk } from "../clones.ts";
import type { JobSettings } from "../settings.ts";

export function exceeded(limit: string, setting: "MB" | "TIMEOUT" | "CLONE_MB"): LimitExceeded {
  const remedy = setting === "MB" ? "Look for a very large YAML file or chart, or ask" : "Ask";
  return new LimitExceeded(
    `The work was stopped at its limit of ${limit}. ${remedy} the App's operator to raise CHARTWRIGHT_JOB_${setting}.`,
  );
}

export async function cloneExcess(
  settings: JobSettings,
  job: Parameters<typeof cloneName>[0],
): Promise<LimitExceeded | undefined> {
  const { CHARTWRIGHT_JOB_CLONE_MB: megabytes } = settings;
  const bytes = await sizeOnDisk(join(clonesFolder(settings), cloneName(job)));
  return bytes > megabytes * 1e6
    ? exceeded(`${megabytes} MB for the repository's clone`, "CLONE_MB")
    : undefined;
}
