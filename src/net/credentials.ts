import * as z from "zod";
import { DOCKER_HUB } from "../model/image.ts";
import { originOf } from "./http.ts";

const place = z
  .string("must be a host or a URL.")
  .transform((text) => parsePlace(text.trim()))
  .pipe(z.instanceof(URL, { error: "must be a host or a URL, with no login or query." }));
const WHOM = 'must list who may use it, as "owner" or "owner/repo".';
export const users = z
  .array(z.string(WHOM).regex(/^[\w-][\w.-]*(\/[\w.-]+)?$/, WHOM), WHOM)
  .min(1, WHOM);
const login = z.strictObject(
  {
    url: place,
    username: z.string("must be a string."),
    password: z.string("must be a string."),
    for: users.optional(),
  },
  "must have url, username and password, and no other key but for.",
);

/** What the operator gave for one private Helm repository or registry. */
export type Login = z.infer<typeof login>;

/** A setting that holds secrets, so no message quotes it. */
export function secretList<Entry>(
  entry: z.ZodType<Entry>,
  shape: string,
): z.ZodType<Entry[], string | undefined> {
  const json = z.string().transform((text): unknown => {
    try {
      return JSON.parse(text.trim() || "[]");
    } catch {
      // The parser's own message quotes the text.
      return undefined;
    }
  });
  return json.pipe(z.array(entry, `must be a JSON list of ${shape}.`)).prefault("");
}

const LOGIN = '{ "url", "username", "password", "for" }';

/** CHARTWRIGHT_CREDENTIALS, for one who runs commands on their own behalf. */
export const ownLogins = secretList(login, LOGIN);
/** CHARTWRIGHT_CREDENTIALS for the App, where anyone who installs it could name a private URL. */
export const sharedLogins = secretList<Login>(login.extend({ for: users }), LOGIN);

export function loginsFor(logins: readonly Login[], fullName: string): Login[] {
  return logins.filter((entry) => isAmong(entry.for ?? [], fullName));
}

/** Whether a list of `owner` and `owner/repo` names a repository. */
export function isAmong(names: readonly string[], fullName: string): boolean {
  return names.some((name) => `${fullName.toLowerCase()}/`.startsWith(`${name.toLowerCase()}/`));
}

/**
 * The Authorization header for a Helm repository's URL or a registry's `host/path`, from the
 * login with the longest URL that holds it.
 */
export function basicAuthorization(logins: readonly Login[], address: string): string | undefined {
  const wanted = logins.length > 0 ? parsePlace(address) : undefined;
  // A server may read these as a way out of the path.
  if (!wanted || /%2f|%5c|%25|;/i.test(wanted.pathname)) return undefined;
  const [found] = logins
    .filter(({ url }) => wanted.href.startsWith(url.href))
    .sort((a, b) => b.url.href.length - a.url.href.length);
  return found && `Basic ${Buffer.from(`${found.username}:${found.password}`).toString("base64")}`;
}

/** Ends with a slash, so that a prefix is one of whole names. */
function parsePlace(text: string): URL | undefined {
  const [, scheme = "oci", given = "", path = ""] =
    /^(?:(https?|oci):\/\/)?([^\s/@?#]+(?<!:))(\/[^\s?#]*)?$/.exec(text) ?? [];
  const host = given.replace(/^(index|registry-1)\.docker\.io$/, DOCKER_HUB);
  const origin = scheme === "oci" ? originOf(host) : `${scheme}://${host}`;
  return (host && URL.parse(`${origin}${path.replace(/\/$/, "")}/`)) || undefined;
}
