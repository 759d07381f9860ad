import * as z from "zod";
import { Refusal } from "../../model/finding.ts";
import { lookupFailure, shown } from "../../net/failure.ts";
import { Http, type HttpResponse } from "../../net/http.ts";
import { allPages, nextLink } from "../../net/pages.ts";
import { parseJson, requireSuccess } from "../../net/parse-answer.ts";
import { AS_STORED } from "../../net/send.ts";
import { shorten } from "../../text/lines.ts";
import { routePath } from "../route-path.ts";

/** The most that a server gives by default. It may give fewer, and does not say so. */
const PAGE_SIZE = 50;
const WRITE_TIMEOUT_MS = 60_000;

export interface GiteaSite {
  /** With no trailing slash. */
  url: string;
  http: Http;
  /** The `Authorization` header, which goes to no other host. */
  authorization(): Promise<string | undefined>;
}

/** GITEA_TOKEN is wrong, or lacks a scope. No caller takes that for an absence. */
export class TokenRefused extends Refusal {
  constructor(reason: string) {
    super("token-unusable", reason);
  }
}

/** An empty list may be `null`. */
export function listOrNull<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** The routes of Gitea's API below one path. */
export class GiteaApi {
  constructor(
    readonly site: GiteaSite,
    private readonly base = "",
  ) {}

  /** The routes of one repository. */
  of(fullName: string): GiteaApi {
    return new GiteaApi(this.site, `/repos/${routePath(fullName)}`);
  }

  get root(): GiteaApi {
    return new GiteaApi(this.site);
  }

  urlOf(route: string): string {
    return `${this.site.url}/api/v1${this.base}${route}`;
  }

  /** Any answer, but for a refusal of the token. */
  ask(route: string): Promise<HttpResponse> {
    return this.#request(this.site.http, "GET", this.urlOf(route));
  }

  async get<Value>(route: string, schema: z.ZodType<Value>): Promise<Value> {
    return parseJson(await this.ask(route), this.urlOf(route), schema);
  }

  /** Nothing, where Gitea answers with one of the statuses. */
  async find<Value>(
    route: string,
    schema: z.ZodType<Value>,
    absent: readonly number[] = [404],
  ): Promise<Value | undefined> {
    const response = await this.ask(route);
    if (absent.includes(response.status)) return undefined;
    return parseJson(response, this.urlOf(route), schema);
  }

  /** Every page. Some lists have only a count, some only links, and a short page may not be the last. */
  all<Item>(
    route: string,
    items: z.ZodType<Item[]>,
    absent: readonly number[] = [],
  ): Promise<Item[]> {
    const first = this.urlOf(`${route}${route.includes("?") ? "&" : "?"}limit=${PAGE_SIZE}`);
    let [page, count] = [0, 0];
    return allPages(`${first}&page=1`, async (url) => {
      const response = await this.#request(this.site.http, "GET", url);
      page += 1;
      if (page === 1 && absent.includes(response.status)) return { items: [], next: undefined };
      const found = parseJson(response, url, items);
      count += found.length;
      const hasMore = nextLink(response) || count < Number(response.header("x-total-count"));
      const next = hasMore && found.length > 0 ? `${first}&page=${page + 1}` : undefined;
      return { items: found, next };
    });
  }

  /** Sent once: the job is run again instead. It throws, unless the status is a success or `expected`. */
  async send(
    method: "POST" | "PATCH" | "DELETE",
    route: string,
    body?: object,
    expected: readonly number[] = [],
  ): Promise<HttpResponse> {
    const http = new Http({ timeoutMs: WRITE_TIMEOUT_MS, retryDelaysMs: [] });
    const url = this.urlOf(route);
    const response = await this.#request(http, method, url, body);
    if (response.status < 300 || expected.includes(response.status)) return response;
    const said = reasonIn(response);
    throw new Error(`${method} ${shown(url)} answered ${response.status}${said && `: ${said}`}`);
  }

  /** As `send`, for what Gitea answers with. */
  async write<Value>(
    method: "POST" | "PATCH",
    route: string,
    body: object,
    schema: z.ZodType<Value>,
  ): Promise<Value> {
    return bodyOf(await this.send(method, route, body), schema);
  }

  /** By its UUID, since its own address names the host that people see, and may be a namesake's. */
  async attachment({ uuid, size }: { uuid: string; size: number }): Promise<Buffer> {
    const url = `${this.site.url}/attachments/${encodeURIComponent(uuid)}`;
    const response = await this.#request(this.site.http, "GET", url, undefined, AS_STORED);
    const { body } = requireSuccess(response, url);
    // One who is not let in may be given the page for signing in.
    if (body.length === size) return body;
    throw lookupFailure(url, `gave ${body.length} bytes for an asset of ${size}`);
  }

  async #request(
    http: Http,
    method: string,
    url: string,
    content?: object,
    more: Record<string, string> = {},
  ): Promise<HttpResponse> {
    const authorization = await this.site.authorization();
    const isBytes = Buffer.isBuffer(content);
    const body = isBytes ? content : content && Buffer.from(JSON.stringify(content));
    const type = isBytes ? "application/octet-stream" : "application/json";
    const headers = {
      ...more,
      ...(authorization && { authorization }),
      ...(body && { "content-type": type }),
    };
    const response = await http.get(url, { method, body, headers });
    if (authorization?.startsWith("token ")) this.#requireToken(response);
    return response;
  }

  #requireToken(response: HttpResponse): void {
    if (response.status === 401)
      throw new TokenRefused(
        `${this.site.url} turns GITEA_TOKEN away; make a new one under Settings, Applications.`,
      );
    const [, scope] =
      (response.status === 403 && /required scope.*?\[([\w: ]+)\]/.exec(reasonIn(response))) || [];
    if (scope)
      throw new TokenRefused(`GITEA_TOKEN lacks the scope ${scope}; make a new one that has it.`);
  }
}

/** Reads with GITEA_TOKEN. */
export function tokenApi(url: string, http: Http, token: () => Promise<string>): GiteaApi {
  return new GiteaApi({ url, http, authorization: async () => `token ${await token()}` });
}

export function bodyOf<Value>({ body }: HttpResponse, schema: z.ZodType<Value>): Value {
  return schema.parse(JSON.parse(body.toString()));
}

/** Gitea's own words for a refusal. */
export function reasonIn(response: HttpResponse): string {
  try {
    return shorten(bodyOf(response, z.object({ message: z.string() })).message.trim(), 300);
  } catch {
    return "";
  }
}
