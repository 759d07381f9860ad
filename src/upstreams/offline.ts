import { Refusal } from "../model/finding.ts";
import type { UpstreamClient } from "./source.ts";

export const OFFLINE = new Refusal("lookup-failed", "No upstream is asked offline.");

const refuse = (): Promise<never> => Promise.reject(OFFLINE);

/** Refuses every question with `OFFLINE`. */
export const NO_UPSTREAMS: UpstreamClient = {
  source: () => ({
    list: refuse,
    find: refuse,
    assetNames: refuse,
    commits: refuse,
    asset: refuse,
    file: refuse,
    paths: refuse,
    files: refuse,
    chart: refuse,
    isDeprecated: refuse,
    isArchived: refuse,
  }),
  confirmImage: refuse,
};
