import { randomBytes } from "node:crypto";
import { basicCredentials, listen } from "./http/listener.ts";
import { ok, type Reply } from "./http/reply.ts";
import { type Exchange, type Interceptor, Traffic } from "./http/traffic.ts";
import { OciRepository } from "./oci-repository.ts";

export interface RegistryOptions {
  /** Demands a Bearer token. With `credentials` it defaults to true, and false means Basic. */
  token?: boolean;
  credentials?: { username: string; password: string };
  pageSize?: number;
  /** The path in the link to a next page, which Artifactory and Nexus get wrong. */
  linkPath?: string;
  /** Offers Basic too, before or after Bearer, as Gitea does. */
  basicChallenge?: "first" | "last";
}

export interface Registry {
  host: string;
  url: string;
  requests: Exchange[];
  /** Every call makes a new digest, so adding a tag again moves it. */
  addImage(
    name: string,
    tag: string,
    options?: { multiPlatform?: boolean; labels?: object },
  ): string;
  addChart(name: string, tag: string, archive: Buffer, fields?: object): string;
  intercept(interceptor: Interceptor<Exchange>): () => void;
  expireTokens(): void;
  close(): Promise<void>;
}

const SERVICE = "stand-in-registry";

export async function startRegistry(options: RegistryOptions = {}): Promise<Registry> {
  const repositories = new Map<string, OciRepository>();
  const traffic = new Traffic<Exchange>();
  const gate = new Gate(options);
  const { host, close } = await listen(({ method, url, headers }) => {
    const query = Object.fromEntries(url.searchParams);
    const request = { method, path: decodeURIComponent(url.pathname), query, headers, status: 0 };
    return traffic.pass(request, () => {
      if (method !== "GET" && method !== "HEAD") return refusal(405, "UNSUPPORTED");
      if (request.path === "/token") return gate.issue(request, url);
      const [, name, kind = "", reference = ""] =
        /^\/v2\/(.+)\/(tags(?=\/list$)|manifests|blobs)\/([^/]+)$/.exec(request.path) ?? [];
      if (!name && request.path !== "/v2/") return refusal(404, "UNSUPPORTED");
      const challenge = gate.challenge(request, url, name);
      if (challenge || !name) return challenge ?? ok({});
      const repository = repositories.get(name);
      if (!repository) return refusal(404, "NAME_UNKNOWN");
      if (kind === "tags") return listTags(request, name, repository, options);
      return fetchContent(request, repository, kind, reference);
    });
  });
  const named = (name: string) => {
    const repository = repositories.get(name) ?? new OciRepository(name);
    repositories.set(name, repository);
    return repository;
  };
  return {
    host,
    url: `http://${host}`,
    requests: traffic.requests,
    addImage: (name, tag, { multiPlatform = false, labels } = {}) =>
      named(name).addImage(tag, multiPlatform, labels),
    addChart: (name, tag, archive, fields) => named(name).addChart(tag, archive, fields),
    intercept: (interceptor) => traffic.intercept(interceptor),
    expireTokens: () => gate.scopes.clear(),
    close,
  };
}

function refusal(status: number, code: string): Reply {
  return { status, body: { errors: [{ code, message: code.toLowerCase().replace("_", " ") }] } };
}

class Gate {
  readonly scopes = new Map<string, string[]>();

  constructor(private readonly options: RegistryOptions) {}

  issue(request: Exchange, url: URL): Reply {
    if (request.query.service !== SERVICE) return refusal(400, "UNSUPPORTED");
    if (!this.#knows(request)) return refusal(401, "UNAUTHORIZED");
    const token = randomBytes(16).toString("hex");
    this.scopes.set(
      token,
      url.searchParams.getAll("scope").flatMap((scope) => scope.split(" ")),
    );
    return ok({ token, access_token: token, expires_in: 300 });
  }

  challenge(request: Exchange, url: URL, name: string | undefined): Reply | undefined {
    const demand = (header: string) => ({
      ...refusal(401, "UNAUTHORIZED"),
      headers: { "www-authenticate": header },
    });
    const { credentials, token = credentials !== undefined } = this.options;
    if (!token) return this.#knows(request) ? undefined : demand(`Basic realm="${SERVICE}"`);
    const granted = this.scopes.get(request.headers.authorization?.replace(/^bearer /i, "") ?? "");
    const pulls = (scope: string) =>
      scope.startsWith(`repository:${name}:`) && /[:,]pull(,|$)/.test(scope);
    if (granted && (!name || granted.some(pulls))) return undefined;
    const scope = name ? `,scope="repository:${name}:pull"` : "";
    const error = granted ? ',error="insufficient_scope"' : "";
    const bearer = `Bearer realm="${url.origin}/token",service="${SERVICE}"${scope}${error}`;
    const basic = 'Basic realm="Charts, and images"';
    const { basicChallenge } = this.options;
    if (!basicChallenge) return demand(bearer);
    return demand(basicChallenge === "first" ? `${basic}, ${bearer}` : `${bearer}, ${basic}`);
  }

  #knows(request: Exchange): boolean {
    const { credentials } = this.options;
    if (!credentials) return true;
    const given = basicCredentials(request.headers.authorization);
    return given?.username === credentials.username && given.password === credentials.password;
  }
}

function listTags(
  { query }: Exchange,
  name: string,
  repository: OciRepository,
  { pageSize = 1000, linkPath = `/v2/${name}/tags/list` }: RegistryOptions,
): Reply {
  const remaining = [...repository.tags.keys()].sort().filter((tag) => tag > (query.last ?? ""));
  const size = Math.min(Number(query.n) || pageSize, pageSize);
  const tags = remaining.slice(0, size);
  const link = `<${linkPath}?last=${tags.at(-1)}&n=${size}>; rel="next"`;
  return { ...ok({ name, tags }), headers: remaining.length > size ? { link } : {} };
}

function fetchContent(
  request: Exchange,
  repository: OciRepository,
  kind: string,
  reference: string,
): Reply {
  const content =
    kind === "blobs"
      ? repository.blobs.get(reference)
      : repository.manifest(reference, request.headers.accept ?? "");
  if (!content) return refusal(404, kind === "blobs" ? "BLOB_UNKNOWN" : "MANIFEST_UNKNOWN");
  const type = kind === "blobs" ? "application/octet-stream" : content.mediaType;
  return {
    ...ok(content.bytes),
    headers: { "content-type": type, "docker-content-digest": content.digest },
  };
}
