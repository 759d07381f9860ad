import type { HostedRepository } from "../model/hosted-repository.ts";
import type { Asset, Release } from "../model/records.ts";
import { nodeId, userShape } from "./accounts.ts";

// A draft's addresses change when it is published.
const slugOf = ({ draft, id, tag }: Release) =>
  draft ? `untagged-${id}` : tag.split("/").map(encodeURIComponent).join("/");

export function assetShape(repo: HostedRepository, release: Release, asset: Asset) {
  const file = encodeURIComponent(asset.name);
  return {
    id: asset.id,
    node_id: nodeId("RA", asset.id),
    url: `${repo.apiUrl}/releases/assets/${asset.id}`,
    browser_download_url: `${repo.url}/releases/download/${slugOf(release)}/${file}`,
    name: asset.name,
    label: asset.label,
    state: asset.state,
    content_type: asset.contentType,
    size: asset.bytes.length,
    digest: asset.digest,
    download_count: 0,
    created_at: asset.createdAt,
    updated_at: asset.createdAt,
    uploader: userShape(repo.site, asset.uploader),
  };
}

export function releaseShape(repo: HostedRepository, release: Release) {
  const path = `repos/${repo.fullName}/releases/${release.id}`;
  const archive = (format: string) =>
    release.draft ? null : `${repo.apiUrl}/${format}/${slugOf(release)}`;
  return {
    id: release.id,
    node_id: nodeId("RE", release.id),
    url: `${repo.site.apiUrl}/${path}`,
    html_url: `${repo.url}/releases/tag/${slugOf(release)}`,
    assets_url: `${repo.site.apiUrl}/${path}/assets`,
    upload_url: `${repo.site.url}/api/uploads/${path}/assets{?name,label}`,
    tarball_url: archive("tarball"),
    zipball_url: archive("zipball"),
    tag_name: release.tag,
    target_commitish: release.target,
    name: release.name,
    body: release.notes || null,
    draft: release.draft,
    prerelease: release.prerelease,
    immutable: false,
    created_at: release.createdAt,
    published_at: release.draft ? null : release.publishedAt,
    author: userShape(repo.site, release.author),
    assets: release.assets.map((asset) => assetShape(repo, release, asset)),
  };
}
