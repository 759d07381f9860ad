import * as z from "zod";
import { DOCKER_HUB, fullRepository } from "../model/image.ts";
import { lookupFailure } from "./failure.ts";
import { type Answer, type Http, isLoopback, originOf, type Question } from "./http.ts";
import { allPages, nextLink } from "./pages.ts";
import { parseJson, requireSuccess, sha256 } from "./parse-answer.ts";

// A registry gives a multi-platform image's index only to a client that accepts one.
const MANIFEST_TYPES = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");
const CHALLENGE_FIELD = /(\w+)=(?:"([^"]*)"|([^\s,]*))/g;

const tagPage = z.object({ tags: z.array(z.string()).nullish() });
const manifest = z.object({ schemaVersion: z.number() });
const grant = z
  .object({ token: z.string().optional(), access_token: z.string().optional() })
  .transform(({ token, access_token }) => token || access_token)
  .pipe(z.string().min(1));

/** A client of OCI registries. Repositories are named as in an image reference. */
export class Registry {
  readonly #authorizations = new Map<string, string>();

  constructor(private readonly http: Http) {}

  tags(repository: string): Promise<string[]> {
    return allPages(`${apiUrl(repository)}/tags/list?n=1000`, async (url) => {
      const answer = await this.#get(repository, url);
      return { items: parseJson(answer, url, tagPage).tags ?? [], next: nextLink(answer) };
    });
  }

  /** The digest of a tag, or nothing if the registry lacks the tag. */
  async digest(repository: string, tag: string): Promise<string | undefined> {
    const url = `${apiUrl(repository)}/manifests/${encodeURIComponent(tag)}`;
    const headers = { accept: MANIFEST_TYPES };
    // Docker Hub counts a GET against its pull limit, but not a HEAD.
    const head = await this.#get(repository, url, { method: "HEAD", headers });
    if (head.status === 404) return undefined;
    const digest = requireSuccess(head, url).header("docker-content-digest") ?? "";
    if (/^sha256:[0-9a-f]{64}$/.test(digest)) return digest;
    const answer = await this.#get(repository, url, { headers });
    parseJson(answer, url, manifest);
    return sha256(answer.body);
  }

  async #get(repository: string, url: string, question: Question = {}): Promise<Answer> {
    const ask = (): Promise<Answer> => {
      const authorization = this.#authorizations.get(repository);
      const headers = { ...question.headers, ...(authorization && { authorization }) };
      return this.http.get(url, { ...question, headers });
    };
    const answer = await ask();
    const challenge = answer.status === 401 && answer.header("www-authenticate");
    const authorization = challenge && (await this.#authorize(repository, url, challenge));
    if (!authorization) return answer;
    this.#authorizations.set(repository, authorization);
    return ask();
  }

  async #authorize(
    repository: string,
    url: string,
    challenge: string,
  ): Promise<string | undefined> {
    if (!/^bearer /i.test(challenge)) return undefined;
    const fields = new Map([["scope", `repository:${locate(repository).path}:pull`]]);
    for (const [, name = "", quoted, bare = ""] of challenge.matchAll(CHALLENGE_FIELD)) {
      fields.set(name.toLowerCase(), quoted ?? bare);
    }
    const realm = URL.parse(fields.get("realm") ?? "");
    const local = isLoopback(new URL(url).hostname) && isLoopback(realm?.hostname ?? "");
    if (!realm || (realm.protocol !== "https:" && !local)) {
      throw lookupFailure(url, "names no HTTPS service to get a token from");
    }
    for (const name of ["service", "scope"]) {
      const value = fields.get(name);
      if (value) realm.searchParams.set(name, value);
    }
    const answer = await this.http.get(realm.href);
    // The registry's own refusal names the repository, which the token service's does not.
    if (answer.status === 401 || answer.status === 403) return undefined;
    return `Bearer ${parseJson(answer, realm.href, grant)}`;
  }
}

export function apiUrl(repository: string): string {
  const { host, path } = locate(repository);
  return `${originOf(host)}/v2/${path}`;
}

function locate(repository: string): { host: string; path: string } {
  const [host = "", ...path] = fullRepository(repository).split("/");
  return { host: host === DOCKER_HUB ? "registry-1.docker.io" : host, path: path.join("/") };
}
