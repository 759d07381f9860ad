import * as z from "zod";
import { listOrNull } from "./api.ts";

// What more than one module reads of Gitea's answers and webhooks.

export const giteaUser = z.object({ id: z.number(), login: z.string() });

export const giteaRepository = z.object({
  id: z.number(),
  name: z.string(),
  full_name: z.string(),
  owner: giteaUser.extend({ visibility: z.string().optional() }),
  html_url: z.string(),
  default_branch: z.string(),
  private: z.boolean(),
  fork: z.boolean(),
  archived: z.boolean(),
  mirror: z.boolean(),
  has_issues: z.boolean(),
  has_pull_requests: z.boolean(),
  open_pr_counter: z.number(),
  permissions: z.object({ admin: z.boolean(), push: z.boolean() }).optional(),
  allow_squash_merge: z.boolean(),
  allow_merge_commits: z.boolean(),
  allow_rebase: z.boolean(),
  allow_rebase_explicit: z.boolean(),
});
export type GiteaRepository = z.infer<typeof giteaRepository>;

export const giteaPull = z.object({
  number: z.number(),
  html_url: z.string(),
  user: giteaUser.nullish(),
  title: z.string(),
  body: z.string().nullish(),
  state: z.string(),
  merged: z.boolean(),
  draft: z.boolean().default(false),
  created_at: z.string(),
  closed_at: z.string().nullish(),
  // `ref` no longer names a branch that has been deleted.
  base: z.object({ label: z.string(), repo_id: z.number() }),
  head: z.object({ label: z.string(), sha: z.string(), repo_id: z.number() }),
});
export type GiteaPull = z.infer<typeof giteaPull>;

export const giteaIssue = z.object({
  number: z.number(),
  state: z.string(),
  body: z.string().nullish(),
  user: giteaUser.nullish(),
  pull_request: z.object({}).nullish(),
});
export type GiteaIssue = z.infer<typeof giteaIssue>;

export const giteaComment = z.object({
  id: z.number(),
  body: z.string(),
  html_url: z.string(),
  user: giteaUser.nullish(),
  /** Set where it was migrated from elsewhere, under the name of whoever did that. */
  original_author: z.string().optional(),
  created_at: z.string(),
  updated_at: z.string(),
});
export type GiteaComment = z.infer<typeof giteaComment>;

/** Comments and events count their ids together. */
export const giteaTimeline = listOrNull(
  z.object({ id: z.number(), type: z.string(), user: giteaUser.nullish() }),
);

export const giteaRelease = z.object({
  id: z.number(),
  tag_name: z.string(),
  draft: z.boolean(),
  prerelease: z.boolean(),
  body: z.string().nullish(),
  html_url: z.string(),
  assets: listOrNull(
    z.object({
      id: z.number(),
      name: z.string(),
      size: z.number(),
      uuid: z.string(),
      browser_download_url: z.string(),
    }),
  ),
});
export type GiteaRelease = z.infer<typeof giteaRelease>;

export const giteaTag = z.object({ name: z.string(), commit: z.object({ sha: z.string() }) });
