import * as z from "zod";
import { DOCKER_HUB, fullRepository } from "../model/image.ts";
import { type Answer, type Http, isLoopback, lookupFailure, type Question } from "./http.ts";
import { pages } from "./pages.ts";
import { parseJson, requireSuccess, sha256 } from "./parse-answer.ts";

// A registry gives a multi-platform image's index only to a client that accepts one.
const MANIFEST_TYPES = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");

const tagPage = z.object({ tags: z.array(z.string()).nullish() });
const grant = z.object({ token: z.string().optional(), access_token: z.string().optional() });

/** A client of OCI registries. Repositories are named as in an image reference. */
export class Registry {
  readonly #authorizations = new Map<string, string>();

  constructor(private readonly http: Http) {}

  async tags(repository: string): Promise<string[]> {
    const tags: string[][] = [];
    const first = `${apiUrl(repository)}/tags/list?n=1000`;
    for await (const [answer, url] of pages(first, (url) => this.#get(repository, url))) {
      tags.push(parseJson(answer, url, tagPage).tags ?? []);
    }
    return tags.flat();
  }

  /** The digest of a tag, or nothing if the registry lacks the tag. */
  async digest(repository: string, tag: string): Promise<string | undefined> {
    const url = `${apiUrl(repository)}/manifests/${encodeURIComponent(tag)}`;
    const headers = { accept: MANIFEST_TYPES };
    // Docker Hub counts a GET against its pull limit, but not a HEAD.
    const head = await this.#get(repository, url, { method: "HEAD", headers });
    if (head.status === 404) return undefined;
    const digest = requireSuccess(head, url).headers.get("docker-content-digest") ?? "";
    if (/^sha256:[0-9a-f]{64}$/.test(digest)) return digest;
    return sha256(requireSuccess(await this.#get(repository, url, { headers }), url).body);
  }

  async #get(repository: string, url: string, question: Question = {}): Promise<Answer> {
    const ask = (): Promise<Answer> => {
      const authorization = this.#authorizations.get(repository);
      const headers = { ...question.headers, ...(authorization && { authorization }) };
      return this.http.get(url, { ...question, headers });
    };
    const answer = await ask();
    const challenge = answer.status === 401 && answer.headers.get("www-authenticate");
    const authorization = challenge && (await this.#authorize(url, challenge));
    if (!authorization) return answer;
    this.#authorizations.set(repository, authorization);
    return ask();
  }

  async #authorize(url: string, challenge: string): Promise<string | undefined> {
    if (!/^bearer /i.test(challenge)) return undefined;
    const fields = new Map(Array.from(challenge.matchAll(/(\w+)="([^"]*)"/g), (m) => [m[1], m[2]]));
    const realm = URL.parse(fields.get("realm") ?? "");
    const local = isLoopback(new URL(url).hostname) && isLoopback(realm?.hostname ?? "");
    if (!realm || (realm.protocol !== "https:" && !local)) {
      throw lookupFailure(url, "names no HTTPS service to get a token from");
    }
    for (const name of ["service", "scope"]) {
      const value = fields.get(name);
      if (value) realm.searchParams.set(name, value);
    }
    const granted = parseJson(await this.http.get(realm.href), realm.href, grant);
    return `Bearer ${granted.token ?? granted.access_token}`;
  }
}

export function apiUrl(repository: string): string {
  const [host = "", ...path] = fullRepository(repository).split("/");
  const scheme = isLoopback(host.replace(/:\d+$/, "")) ? "http" : "https";
  return `${scheme}://${host === DOCKER_HUB ? "registry-1.docker.io" : host}/v2/${path.join("/")}`;
}
