import type { Installation } from "../model/records.ts";
import type { Site } from "../model/site.ts";

export function nodeId(kind: string, id: number | string): string {
  return `${kind}_${Buffer.from(String(id)).toString("base64url")}`;
}

export function userShape(site: Site, name: string) {
  const { id, login, type } = site.account(name);
  const url = `${site.apiUrl}/users/${encodeURIComponent(login)}`;
  return {
    login,
    id,
    node_id: nodeId("U", id),
    avatar_url: `${site.url}/avatars/u/${id}`,
    gravatar_id: "",
    url,
    html_url: `${site.url}/${type === "Bot" ? `apps/${login.replace("[bot]", "")}` : login}`,
    followers_url: `${url}/followers`,
    following_url: `${url}/following{/other_user}`,
    gists_url: `${url}/gists{/gist_id}`,
    starred_url: `${url}/starred{/owner}{/repo}`,
    subscriptions_url: `${url}/subscriptions`,
    organizations_url: `${url}/orgs`,
    repos_url: `${url}/repos`,
    events_url: `${url}/events{/privacy}`,
    received_events_url: `${url}/received_events`,
    type,
    site_admin: false,
  };
}

export function profileShape(site: Site, login: string) {
  return {
    ...userShape(site, login),
    name: null,
    company: null,
    blog: "",
    location: null,
    email: null,
    hireable: null,
    bio: null,
    public_repos: 0,
    public_gists: 0,
    followers: 0,
    following: 0,
    created_at: site.startedAt,
    updated_at: site.startedAt,
  };
}

export function teamShape(site: Site, owner: string, slug: string) {
  const { id } = site.account(`${owner}/${slug}`);
  const url = `${site.apiUrl}/orgs/${owner}/teams/${slug}`;
  return {
    id,
    node_id: nodeId("T", id),
    name: slug,
    slug,
    description: null,
    permission: "pull",
    url,
    html_url: `${site.url}/orgs/${owner}/teams/${slug}`,
    members_url: `${url}/members{/member}`,
    repositories_url: `${url}/repos`,
    type: "organization",
    parent: null,
  };
}

export function appShape(site: Site, slug = site.app.slug) {
  const ours = slug === site.app.slug;
  const id = ours ? site.app.id : site.account(`${slug}[bot]`).id;
  return {
    id,
    slug,
    node_id: nodeId("A", id),
    client_id: ours ? site.app.clientId : `Iv23${id}`,
    owner: userShape(site, "maintainer"),
    name: ours ? "Chartwright" : slug,
    description: null,
    external_url: `${site.url}/apps/${slug}`,
    html_url: `${site.url}/apps/${slug}`,
    created_at: site.startedAt,
    updated_at: site.startedAt,
    permissions: ours ? site.app.permissions : { checks: "write", metadata: "read" },
    events: ours ? site.app.events : [],
  };
}

export function installationShape(site: Site, { id, owner, repositoryIds }: Installation) {
  const account = userShape(site, owner);
  return {
    id,
    account,
    repository_selection: repositoryIds === "all" ? "all" : "selected",
    access_tokens_url: `${site.apiUrl}/app/installations/${id}/access_tokens`,
    repositories_url: `${site.apiUrl}/installation/repositories`,
    html_url: `${site.url}/organizations/${owner}/settings/installations/${id}`,
    app_id: site.app.id,
    app_slug: site.app.slug,
    target_id: account.id,
    target_type: account.type,
    permissions: site.app.permissions,
    events: site.app.events,
    created_at: site.startedAt,
    updated_at: site.startedAt,
    single_file_name: null,
    suspended_by: null,
    suspended_at: null,
  };
}
