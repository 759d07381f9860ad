import * as z from "zod";
import type { RepoReader } from "../forge.ts";
import { routePath } from "../route-path.ts";
import type { GiteaApi } from "./api.ts";
import { giteaPull, giteaTag } from "./shapes.ts";

const entry = z.object({ path: z.string(), sha: z.string(), type: z.string() });
/** A file in place of the folder holds nothing. */
const folderListing = z.union([z.array(entry), entry.transform(() => [])]);

/** With no `api`, of a repository that may not be seen. */
export function giteaReader(api: GiteaApi | undefined, fullName: string): RepoReader {
  return {
    async findFile(folder, paths) {
      const listing = await api?.find(`/contents/${routePath(folder)}`, folderListing);
      const file = listing?.find(({ path, type }) => type === "file" && paths.includes(path));
      if (!api || !file) return undefined;
      const { content } = await api.get(
        `/git/blobs/${file.sha}`,
        z.object({ content: z.string() }),
      );
      return { path: file.path, text: Buffer.from(content, "base64").toString() };
    },
    async pullOfTag(tag) {
      const found = await api?.find(`/tags/${routePath(tag)}`, giteaTag);
      const pull = found && (await api?.find(`/commits/${found.commit.sha}/pull`, giteaPull));
      return pull && { repository: fullName, number: pull.number };
    },
  };
}
