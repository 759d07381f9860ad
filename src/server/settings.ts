import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { ConfigError } from "../config/load.ts";
import { duration, timeout } from "../config/pull-requests.ts";
import { finding, messageOf } from "../model/finding.ts";
import { siteUrl } from "../model/schema.ts";
import { allowedHost } from "../net/address-guard.ts";
import { sharedLogins } from "../net/credentials.ts";
import { sharedKeys } from "../signing/keys.ts";
import { githubApiUrl } from "../upstreams/network.ts";

const REGISTER = "`chartwright register` creates the App and writes it to .env.";

/** Separated by commas or spaces. */
function listOf<Item>(item: z.ZodType<Item, string>): z.ZodType<Item[], string> {
  return z
    .string()
    .transform((text): string[] => text.match(/[^\s,]+/g) ?? [])
    .pipe(z.array(item));
}

const owner = z.string().regex(/^[\w-][\w.-]*$/, "must be the name of an organisation or a user.");
const repositories = z.string().regex(/^[\w-][\w.-]*(\/[\w.-]+)?$/, "must be owner or owner/repo.");

const onOrOff = z.stringbool("must be true or false.");

const megabytes = z.coerce
  .number("must be a number of megabytes.")
  .positive("must be more than 0.");

const githubSecrets = z.object({
  APP_ID: z.string(`is not set. ${REGISTER}`).regex(/^\d+$/, "must be the App's number."),
  WEBHOOK_SECRET: z.string(`is not set, so anyone could pass for GitHub. ${REGISTER}`),
  PRIVATE_KEY: z.string().optional(),
  PRIVATE_KEY_PATH: z.string().optional(),
});

const giteaSecrets = z.object({
  GITEA_TOKEN: z
    .string("is not set; make one for the bot user, under Settings, Applications.")
    .trim(),
  WEBHOOK_SECRET: z.string(
    "is not set, so anyone could pass for Gitea. Make one up, and give it to the webhook too.",
  ),
});

const secrets = z.object({
  CHARTWRIGHT_SIGNING_KEYS: sharedKeys,
  REDIS_URL: z
    .url({ protocol: /^rediss?$/, error: "must be a redis:// or rediss:// address." })
    .optional(),
});

/** These stay in the server's process. */
const SECRET_NAMES = [secrets, githubSecrets, giteaSecrets].flatMap(({ shape }) =>
  Object.keys(shape),
);
/** Tells a job's process what the secrets have told the server. */
const FORGE = "CHARTWRIGHT_JOB_FORGE";

const allowances = z.object({
  CHARTWRIGHT_PUBLIC_MAY_READ: listOf(repositories).prefault(""),
  CHARTWRIGHT_PRIVATE_MAY_READ: listOf(repositories).prefault(""),
});

const variables = z.object({
  GITEA_URL: siteUrl.optional(),
  HOST: z.string().optional(),
  PORT: z.coerce.number("must be a port number.").int().min(0).max(65_535).default(3000),
  LOG_LEVEL: z.enum(["trace", "debug", "info", "warn", "error", "fatal"]).default("info"),
  GITHUB_COM_TOKEN: z.string().optional(),
  CHARTWRIGHT_CREDENTIALS: sharedLogins,
  CHARTWRIGHT_ALLOWED_HOSTS: listOf(allowedHost).prefault(""),
  CHARTWRIGHT_OWNERS: listOf(owner).optional(),
  ...allowances.shape,
  CHARTWRIGHT_TAKEOVER_DELAY: duration
    .refine((ms) => ms >= 1000, "must be 1s or more.")
    .prefault("1m"),
  CHARTWRIGHT_DATA: z.string().default(".chartwright"),
  CHARTWRIGHT_CLONES_MB: z.coerce.number("must be a number of megabytes.").min(0).default(10_000),
  CHARTWRIGHT_JOB_MB: megabytes.min(128, "must be 128 or more.").default(1024),
  CHARTWRIGHT_JOB_CLONE_MB: megabytes.default(2000),
  CHARTWRIGHT_JOB_TIMEOUT: timeout.prefault("30m"),
  CHARTWRIGHT_HELM: z.string().default("helm"),
  CHARTWRIGHT_REHEARSE: onOrOff.default(false),
  CHARTWRIGHT_REHEARSAL_TIMEOUT: timeout.prefault("10m"),
  CHARTWRIGHT_REHEARSAL_MB: megabytes.default(1500),
  CHARTWRIGHT_TEMPLATES: z.string().optional(),
  CHARTWRIGHT_POLL_INTERVAL: duration
    .refine((ms) => ms > 0, "must be more than 0s.")
    .prefault("15m"),
  CHARTWRIGHT_RETRY_DELAY: duration.refine((ms) => ms > 0, "must be more than 0s.").prefault("10s"),
  CHARTWRIGHT_HTTP_TIMEOUT: timeout.optional(),
  CHARTWRIGHT_WRITE_INTERVAL: duration.prefault("1s"),
});

type OnGitHub = { forge: "github" };
type OnGitea = { forge: "gitea"; GITEA_URL: string };

/** The operator's settings, as a job has them. */
export type JobSettings = z.infer<typeof variables> & { apiUrl: string } & (OnGitHub | OnGitea);

type ServerSettings = JobSettings & z.infer<typeof secrets>;
export type GitHubSettings = ServerSettings &
  OnGitHub &
  z.infer<typeof githubSecrets> & { PRIVATE_KEY: string };
export type GiteaSettings = ServerSettings & OnGitea & z.infer<typeof giteaSecrets>;
export type Settings = GitHubSettings | GiteaSettings;

export function readSettings(env: NodeJS.ProcessEnv, cwd: string): Settings {
  const common = { ...secrets.shape, ...variables.shape };
  if (forgeOf(env) === "gitea") {
    const data = parsed(giteaSecrets.extend(common), env);
    return { ...data, ...readVariables(env, cwd), ...onGitea(data) };
  }
  const data = parsed(githubSecrets.extend(common), env);
  return {
    ...data,
    ...readVariables(env, cwd),
    forge: "github",
    PRIVATE_KEY: privateKey(data, cwd),
  };
}

export function readJobSettings(env: NodeJS.ProcessEnv, cwd: string): JobSettings {
  const data = readVariables(env, cwd);
  return { ...data, ...(env[FORGE] === "gitea" ? onGitea(data) : { forge: "github" }) };
}

/** For `run`, which has no other of these settings. */
export function readAllowances(env: NodeJS.ProcessEnv): z.infer<typeof allowances> {
  return parsed(allowances, env);
}

export function withoutSecrets(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const open = Object.entries(env).filter(([name]) => !SECRET_NAMES.includes(name));
  return { ...Object.fromEntries(open), [FORGE]: forgeOf(env) };
}

/** Beside an App's id, GITEA_URL only says where upstreams are. */
function forgeOf({ APP_ID, GITEA_URL, GITEA_TOKEN }: NodeJS.ProcessEnv): Settings["forge"] {
  return !APP_ID?.trim() && (GITEA_URL?.trim() || GITEA_TOKEN?.trim()) ? "gitea" : "github";
}

function onGitea({ GITEA_URL }: { GITEA_URL?: string }): OnGitea {
  if (GITEA_URL) return { forge: "gitea", GITEA_URL };
  throw mistakes(["GITEA_URL is not set; give the address of the server that GITEA_TOKEN is for."]);
}

function readVariables(
  env: NodeJS.ProcessEnv,
  cwd: string,
): z.infer<typeof variables> & { apiUrl: string } {
  const data = parsed(variables, env);
  return {
    ...data,
    CHARTWRIGHT_DATA: resolve(cwd, data.CHARTWRIGHT_DATA),
    CHARTWRIGHT_TEMPLATES: data.CHARTWRIGHT_TEMPLATES && resolve(cwd, data.CHARTWRIGHT_TEMPLATES),
    apiUrl: githubApiUrl(env),
  };
}

function parsed<Data>(schema: z.ZodType<Data>, env: NodeJS.ProcessEnv): Data {
  const given = Object.fromEntries(Object.entries(env).filter(([, value]) => value?.trim()));
  const { data, error } = schema.safeParse(given);
  if (error)
    throw mistakes(error.issues.map(({ path, message }) => `${path.join(".")} ${message}`));
  return data;
}

/** For `doctor`, which checks the programs whatever else is wrong. */
export function isRehearsing(env: NodeJS.ProcessEnv): boolean {
  return onOrOff.safeParse(env.CHARTWRIGHT_REHEARSE).data ?? false;
}

function privateKey(given: z.infer<typeof githubSecrets>, cwd: string): string {
  const { PRIVATE_KEY: text, PRIVATE_KEY_PATH: path } = given;
  if (!text && !path) throw mistakes([`PRIVATE_KEY or PRIVATE_KEY_PATH is not set. ${REGISTER}`]);
  try {
    const pem = text?.replaceAll("\\n", "\n") ?? readFileSync(resolve(cwd, path ?? ""));
    return createPrivateKey(pem).export({ type: "pkcs8", format: "pem" }).toString();
  } catch (error) {
    const name = text ? "PRIVATE_KEY" : "PRIVATE_KEY_PATH";
    throw mistakes([`${name} does not give a key in PEM form (${messageOf(error)}).`]);
  }
}

function mistakes(messages: string[]): ConfigError {
  return new ConfigError(messages.map((message) => finding("setting-invalid", "error", message)));
}
