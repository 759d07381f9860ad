import * as z from "zod";

/** An entry of a git tree, as GitHub and Gitea both list it. */
export const treeEntry = z.object({
  path: z.string(),
  mode: z.string(),
  type: z.string(),
  sha: z.string(),
  size: z.number().optional(),
});
