import * as z from "zod";
import { parseChallenges } from "./challenge.ts";
import { basicAuthorization, type Login } from "./credentials.ts";
import { lookupFailure } from "./failure.ts";
import { type Http, type HttpRequest, isLoopback } from "./http.ts";
import { parseJson, requireLogin } from "./parse-answer.ts";
import { HttpResponse } from "./send.ts";

const MAX_REGISTRIES = 3;

const grant = z
  .object({ token: z.string().optional(), access_token: z.string().optional() })
  .transform(({ token, access_token }) => token || access_token)
  .pipe(z.string().min(1));

/** A repository: the `address` that its login is found by, and its `path` in its registry. */
interface Place {
  address: string;
  path: string;
  purpose?: Purpose;
}

/** Quay knows no repository until a token to push to it is asked for, which creates it. */
export type Purpose = "push" | "dry run";

/** Answers registries' challenges, and keeps each repository's token. */
export class RegistrySession {
  readonly #authorizations = new Map<string, string>();

  constructor(
    private readonly http: Http,
    private readonly logins: readonly Login[],
  ) {}

  async send(place: Place, url: string, request: HttpRequest, hop = 1): Promise<HttpResponse> {
    const ask = (): Promise<HttpResponse> => {
      const authorization = this.#authorizations.get(place.address);
      const headers = { ...request.headers, ...(authorization && { authorization }) };
      return this.http.get(url, { ...request, headers });
    };
    const login = basicAuthorization(this.logins, place.address);
    let response = await ask();
    // Another host must not say where this one's login is to be sent.
    if (response.status === 401 && !response.elsewhere) {
      const authorization = await this.#authorize(place, url, response, login);
      if (authorization) {
        this.#authorizations.set(place.address, authorization);
        response = await ask();
        const isUnknown =
          response.status === 401 && !response.elsewhere && !!login && authorization !== login;
        if (isUnknown && place.purpose === "dry run")
          return new HttpResponse(404, {}, Buffer.alloc(0));
      }
    }
    const { status, elsewhere } = response;
    // Only a read is taken there: no registry may have us write to another with that one's login.
    if (status === 401 && elsewhere && !request.body && hop < MAX_REGISTRIES)
      return this.send(placeOf(elsewhere), elsewhere, request, hop + 1);
    return requireLogin(response, url, !!login);
  }

  async #authorize(
    { path, purpose }: Place,
    url: string,
    refusal: HttpResponse,
    login: string | undefined,
  ): Promise<string | undefined> {
    const challenges = parseChallenges(refusal.header("www-authenticate") ?? "");
    const bearer = challenges.get("bearer");
    if (!bearer) return challenges.has("basic") ? login : undefined;
    const realm = URL.parse(bearer.get("realm") ?? "");
    const local = isLoopback(new URL(url).hostname) && isLoopback(realm?.hostname ?? "");
    if (!realm || (realm.protocol !== "https:" && !local)) {
      throw lookupFailure(url, "names no HTTPS service to get a token from");
    }
    const service = bearer.get("service");
    if (service) realm.searchParams.set("service", service);
    // A login that may only pull can still tell that there is nothing to push.
    const toPush =
      purpose === "push" &&
      login &&
      (await this.#token(realm, `repository:${path}:pull,push`, login));
    return toPush || this.#token(realm, bearer.get("scope") || `repository:${path}:pull`, login);
  }

  async #token(realm: URL, scope: string, login: string | undefined): Promise<string | undefined> {
    const url = new URL(realm);
    url.searchParams.set("scope", scope);
    const headers: Record<string, string> = login ? { authorization: login } : {};
    const response = await this.http.get(url.href, { headers });
    // The registry's own refusal names the repository, which the token service's does not.
    if (response.status === 401 || response.status === 403) return undefined;
    return `Bearer ${parseJson(response, url.href, grant)}`;
  }
}

function placeOf(url: string): Place {
  const { origin, pathname } = new URL(url);
  const [, path = ""] = /^\/v2\/(.+)\/(?:tags|manifests|blobs)\/[^/]+$/.exec(pathname) ?? [];
  return { address: `${origin}/${path}`, path };
}
