import * as z from "zod";
import { treeEntry } from "../tree-entry.ts";
import { type GiteaApi, listOrNull } from "./api.ts";

const listing = z.object({ sha: z.string(), tree: listOrNull(treeEntry), total_count: z.number() });

export type GiteaTreeEntry = z.infer<typeof treeEntry>;

/** The files at a ref, unless it has more than `max` entries. An unknown ref has none. */
export async function giteaTree(
  api: GiteaApi,
  ref: string,
  max: number,
): Promise<GiteaTreeEntry[] | undefined> {
  const route = (at: string, page: number): string =>
    `/git/trees/${encodeURIComponent(at)}?recursive=true&page=${page}`;
  const first = await api.find(route(ref, 1), listing, [400, 404]);
  if (!first) return [];
  if (first.total_count > max) return undefined;
  const all = [...first.tree];
  // Later pages are asked for by id, since a branch may move meanwhile.
  for (let page = 2; all.length < first.total_count; page += 1) {
    const { tree } = await api.get(route(first.sha, page), listing);
    if (tree.length === 0) return undefined;
    all.push(...tree);
  }
  return all.filter(({ type }) => type === "blob");
}
