import type { Octokit } from "octokit";
import type { RepoReader } from "../forge.ts";
import { unlessStatus } from "./client.ts";

export function githubReader({ rest: { git, repos } }: Octokit, fullName: string): RepoReader {
  const [owner = "", repo = ""] = fullName.split("/");
  const at = { owner, repo };
  return {
    async findFile(folder, paths) {
      // The listing costs one request where there is no such file, whichever way it may be spelled.
      const listing = await unlessStatus([404], repos.getContent({ ...at, path: folder }));
      const entry = [listing?.data ?? []].flat().find(({ path }) => paths.includes(path));
      if (!entry) return undefined;
      const { content } = (await git.getBlob({ ...at, file_sha: entry.sha })).data;
      return { path: entry.path, text: Buffer.from(content, "base64").toString() };
    },
    async pullOfTag(tag) {
      const ref = await unlessStatus([404], git.getRef({ ...at, ref: `tags/${tag}` }));
      if (!ref) return undefined;
      const { type, sha } = ref.data.object;
      const commit_sha =
        type === "tag" ? (await git.getTag({ ...at, tag_sha: sha })).data.object.sha : sha;
      const request = repos.listPullRequestsAssociatedWithCommit({ ...at, commit_sha });
      const pull = (await unlessStatus([403, 404], request))?.data.find(
        ({ merged_at }) => merged_at,
      );
      return pull && { repository: pull.base.repo.full_name, number: pull.number };
    },
  };
}
