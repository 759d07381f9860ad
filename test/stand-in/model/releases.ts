import { createHash } from "node:crypto";
import { findCommit, isRefName } from "../git/refs.ts";
import { releaseShape } from "../shapes/releases.ts";
import { emit } from "./events.ts";
import type { HostedRepository } from "./hosted-repository.ts";
import { moveRef } from "./pushes.ts";
import { type Asset, type Release, timestamp } from "./records.ts";
import { invalid, limitLength } from "./refusal.ts";

type Fields = Pick<Release, "tag" | "target" | "name" | "notes" | "prerelease">;

export function checkRelease(
  repo: HostedRepository,
  fields: Fields & { id?: number },
  draft: boolean,
): void {
  const problem = (field: string, code: string) => invalid({ resource: "Release", code, field });
  if (!isRefName(`refs/tags/${fields.tag}`)) throw problem("tag_name", "invalid");
  limitLength("Release", "body", fields.notes, 125_000);
  // GitHub accepts any number of drafts for one tag.
  if (draft) return;
  if (
    repo.releases.some(({ id, tag, draft }) => !draft && tag === fields.tag && id !== fields.id)
  ) {
    throw problem("tag_name", "already_exists");
  }
  if (![`refs/tags/${fields.tag}`, fields.target].some((ref) => findCommit(repo.gitDir, ref))) {
    throw problem("target_commitish", "invalid");
  }
}

export function draftRelease(repo: HostedRepository, fields: Fields, by: string): Release {
  const assets: Asset[] = [];
  const release: Release = {
    ...fields,
    id: repo.site.nextId(),
    draft: true,
    author: by,
    createdAt: timestamp(),
    publishedAt: null,
    assets,
    addAsset(name, content, options) {
      const bytes = Buffer.from(content);
      const asset: Asset = {
        id: repo.site.nextId(),
        name,
        label: null,
        bytes,
        contentType: "application/octet-stream",
        digest: `sha256:${createHash("sha256").update(bytes).digest("hex")}`,
        state: "uploaded",
        uploader: by,
        createdAt: timestamp(),
        ...options,
      };
      const index = release.assets.findIndex((old) => old.name === name);
      release.assets[index < 0 ? release.assets.length : index] = asset;
      return asset;
    },
  };
  repo.releases.push(release);
  return release;
}

export function publishRelease(
  repo: HostedRepository,
  release: Release,
  by: string,
  makeLatest = true,
): void {
  const ref = `refs/tags/${release.tag}`;
  if (!findCommit(repo.gitDir, ref)) moveRef(repo, ref, repo.resolve(release.target), by);
  release.draft = false;
  release.publishedAt ??= timestamp();
  if (makeLatest && !release.prerelease) repo.latestReleaseId = release.id;
  emit(repo, "release", by, () => ({ action: "published", release: releaseShape(repo, release) }));
}

export function latestRelease(repo: HostedRepository): Release | undefined {
  const stable = repo.releases.filter(({ draft, prerelease }) => !draft && !prerelease);
  return stable.find(({ id }) => id === repo.latestReleaseId) ?? stable.at(-1);
}
