import type { FileTree } from "../../model/tree.ts";
import type { PlanContext } from "../../plan/context.ts";
import type { Review } from "../rule.ts";

/** A change to a repository: the base with its config, the tree after it, and the paths that differ. */
export interface Change {
  base: PlanContext;
  after: FileTree;
  paths: readonly string[];
}

/** One thing to compare, by the name that its findings get when there are several. */
export interface ReviewUnit {
  name: string;
  file?: string;
  review(): Promise<Review>;
}
