import { createHash, createHmac } from "node:crypto";
import { z } from "zod";
import { created, ok, type Reply } from "../http/reply.ts";
import { holds } from "../model/access.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import type { Asset, Release } from "../model/records.ts";
import { found, invalid, Refusal } from "../model/refusal.ts";
import { checkRelease, draftRelease, latestRelease, publishRelease } from "../model/releases.ts";
import { assetShape, releaseShape } from "../shapes/releases.ts";
import type { Call, Routes } from "./call.ts";
import { paged } from "./paging.ts";

const releaseInput = z.object({
  tag_name: z.string(),
  target_commitish: z.string().optional(),
  name: z.string().optional(),
  body: z.string().optional(),
  draft: z.boolean().optional(),
  prerelease: z.boolean().optional(),
  make_latest: z.enum(["true", "false", "legacy"]).optional(),
});

function visible(call: Call, repo: HostedRepository): Release[] {
  const writer = holds(call.caller, repo, "contents", "write");
  return repo.releases.filter(({ draft }) => writer || !draft);
}

function namedRelease(call: Call, level: "read" | "write") {
  const repo = call.repository("contents", level);
  const release = found(visible(call, repo).find(({ id }) => id === call.number("release_id")));
  return { repo, release };
}

function namedAsset(call: Call, releases: Release[]) {
  const all = releases.flatMap((release) => release.assets.map((asset) => ({ release, asset })));
  return found(all.find(({ asset }) => asset.id === call.number("asset_id")));
}

const publishedAs = (repo: HostedRepository, name: string) =>
  found(repo.releases.find(({ tag, draft }) => tag === name && !draft));

// GitHub promises no order. This one is stable from page to page and unrelated to versions.
function shuffled(releases: Release[]): Release[] {
  return releases
    .map((release) => ({ release, key: createHash("sha1").update(release.tag).digest() }))
    .sort((a, b) => Buffer.compare(a.key, b.key))
    .map(({ release }) => release);
}

function createRelease(call: Call): Reply {
  const repo = call.repository("contents", "write");
  const input = call.input(releaseInput);
  const fields = {
    tag: input.tag_name,
    target: input.target_commitish ?? repo.defaultBranch,
    name: input.name ?? null,
    notes: input.body ?? "",
    prerelease: input.prerelease ?? false,
  };
  checkRelease(repo, fields, input.draft ?? false);
  const release = draftRelease(repo, fields, call.login);
  if (!input.draft) publishRelease(repo, release, call.login, input.make_latest !== "false");
  return created(releaseShape(repo, release));
}

function updateRelease(call: Call): Reply {
  const { repo, release } = namedRelease(call, "write");
  const input = call.input(releaseInput.partial());
  const fields = {
    id: release.id,
    tag: input.tag_name ?? release.tag,
    target: input.target_commitish ?? release.target,
    name: input.name ?? release.name,
    notes: input.body ?? release.notes,
    prerelease: input.prerelease ?? release.prerelease,
  };
  const draft = input.draft ?? release.draft;
  checkRelease(repo, fields, draft);
  Object.assign(release, fields);
  if (release.draft && !draft)
    publishRelease(repo, release, call.login, input.make_latest !== "false");
  release.draft = draft;
  if (input.make_latest === "true" && !draft && !release.prerelease)
    repo.latestReleaseId = release.id;
  return ok(releaseShape(repo, release));
}

function uploadAsset(call: Call): Reply {
  const { repo, release } = namedRelease(call, "write");
  const { bytes, headers } = call.incoming;
  const name = (call.query("name") ?? "").replace(/[^\w.+@-]+/g, ".").replace(/^\.+|\.+$/g, "");
  const problem = (field: string, code: string) =>
    invalid({ resource: "ReleaseAsset", code, field });
  if (!name) throw problem("name", "missing_field");
  if (bytes.length === 0) throw problem("size", "invalid");
  if (release.assets.some((asset) => asset.name === name)) throw problem("name", "already_exists");
  const asset = release.addAsset(name, bytes, {
    label: call.query("label") ?? null,
    contentType: headers["content-type"] ?? "application/octet-stream",
    uploader: call.login,
  });
  return created(assetShape(repo, release, asset));
}

const signatureOf = ({ site }: Call, asset: Asset) =>
  createHmac("sha256", site.app.webhookSecret).update(String(asset.id)).digest("hex");

function redirectToStorage(call: Call, asset: Asset): Reply {
  if (asset.state !== "uploaded") throw new Refusal(404, "Not Found");
  const path = `storage/${call.named.fullName}/${asset.id}?signature=${signatureOf(call, asset)}`;
  return { status: 302, headers: { location: `${call.site.url}/${path}` } };
}

export const releaseRoutes: Routes = {
  "GET /repos/{owner}/{repo}/releases": (call) => {
    const repo = call.repository("contents");
    return paged(call, shuffled(visible(call, repo)), (release) => releaseShape(repo, release));
  },
  "POST /repos/{owner}/{repo}/releases": createRelease,
  "GET /repos/{owner}/{repo}/releases/latest": (call) => {
    const repo = call.repository("contents");
    return ok(releaseShape(repo, found(latestRelease(repo))));
  },
  "GET /repos/{owner}/{repo}/releases/tags/{tag}": (call) => {
    const repo = call.repository("contents");
    return ok(releaseShape(repo, publishedAs(repo, call.param("tag"))));
  },
  "GET /repos/{owner}/{repo}/releases/{release_id}": (call) => {
    const { repo, release } = namedRelease(call, "read");
    return ok(releaseShape(repo, release));
  },
  "PATCH /repos/{owner}/{repo}/releases/{release_id}": updateRelease,
  "GET /repos/{owner}/{repo}/releases/{release_id}/assets": (call) => {
    const { repo, release } = namedRelease(call, "read");
    return paged(call, release.assets, (asset) => assetShape(repo, release, asset));
  },
  "GET /repos/{owner}/{repo}/releases/assets/{asset_id}": (call) => {
    const repo = call.repository("contents");
    const { release, asset } = namedAsset(call, visible(call, repo));
    if (call.accepts(/application\/octet-stream/)) return redirectToStorage(call, asset);
    return ok(assetShape(repo, release, asset));
  },
  "DELETE /repos/{owner}/{repo}/releases/assets/{asset_id}": (call) => {
    const { release, asset } = namedAsset(call, call.repository("contents", "write").releases);
    release.assets.splice(release.assets.indexOf(asset), 1);
    return { status: 204 };
  },
};

export const uploadRoutes: Routes = {
  "POST /repos/{owner}/{repo}/releases/{release_id}/assets": uploadAsset,
};

export const downloadRoutes: Routes = {
  "GET /{owner}/{repo}/releases/download/{tag}/{name}": (call) => {
    // These addresses are the web site's, which takes no API token.
    if (call.named.private) throw new Refusal(404, "Not Found");
    const { assets } = publishedAs(call.named, call.param("tag"));
    return redirectToStorage(call, found(assets.find(({ name }) => name === call.param("name"))));
  },
  "GET /storage/{owner}/{repo}/{asset_id}": (call) => {
    const { asset } = namedAsset(call, call.named.releases);
    if (call.query("signature") !== signatureOf(call, asset)) throw new Refusal(403, "Forbidden");
    return { ...ok(asset.bytes), headers: { "content-type": "application/octet-stream" } };
  },
};
