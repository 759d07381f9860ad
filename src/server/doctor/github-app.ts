import { readFileSync } from "node:fs";
import { App, Octokit } from "octokit";
import { parse } from "yaml";
import * as z from "zod";
import { statusOf } from "../../forge/github/client.ts";
import { type Finding, finding, messageOf } from "../../model/finding.ts";
import { fetchOnce } from "../../net/fetch.ts";
import type { GitHubSettings } from "../settings.ts";
import { type Diagnosis, unusable } from "./diagnosis.ts";

const PATIENCE_MS = 30_000;
const LEVELS = [undefined, "read", "write", "admin"];

/** An App that was registered without these works, and only lacks what each says. */
const OPTIONAL_EVENTS = new Map([
  ["pull_request_review_comment", "commands in comments on lines are not read"],
  ["merge_group", "a merge queue gets no check run"],
]);
/** It serves only `merge_group`. */
const OPTIONAL_PERMISSION = "merge_queues";

const manifest = z.object({
  default_events: z.array(z.string()),
  default_permissions: z.record(z.string(), z.string()),
});
const grant = z.object({
  events: z.array(z.string()),
  permissions: z.record(z.string(), z.string()),
  html_url: z.string(),
});
const registered = grant.extend({ slug: z.string() });
const installed = grant.extend({
  account: z.object({ login: z.string().optional(), slug: z.string().optional() }).nullable(),
  suspended_at: z.string().nullish(),
});

/** Asks GitHub, as the App, what it may do and hears of, and holds that against `app.yml`. */
export async function checkApp({
  APP_ID,
  PRIVATE_KEY,
  apiUrl,
}: GitHubSettings): Promise<Diagnosis[]> {
  const Client = Octokit.defaults({
    baseUrl: apiUrl,
    throttle: { enabled: false },
    retry: { enabled: false },
    log: { debug() {}, info() {}, warn() {}, error() {} },
    request: { fetch: fetchOnce(PATIENCE_MS) },
  });
  const { rest, paginate } = new App({ appId: APP_ID, privateKey: PRIVATE_KEY, Octokit: Client })
    .octokit;
  try {
    const app = registered.parse((await rest.apps.getAuthenticated()).data);
    const all = await paginate(rest.apps.listInstallations, { per_page: 100 });
    return [
      { name: "key", found: `${app.slug} at ${apiUrl}`, findings: [] },
      checkGrant(app),
      checkInstallations(app, z.array(installed).parse(all)),
    ];
  } catch (error) {
    const said = messageOf(error) || `status ${statusOf(error)}`;
    const cause = error instanceof z.ZodError ? "not GitHub's answer" : said;
    const advice =
      statusOf(error) === 401
        ? `GitHub turns the key away (${cause}). Check that it is a current key of App ${APP_ID}, and this machine's clock.`
        : `${apiUrl} did not confirm App ${APP_ID} (${cause}). Check APP_ID, GHE_HOST or GITHUB_API_URL, and the network.`;
    return [unusable("key", advice)];
  }
}

function checkGrant(app: z.infer<typeof registered>): Diagnosis {
  const missing = lacks(app);
  const unheard = [...OPTIONAL_EVENTS]
    .filter(([name]) => !app.events.includes(name))
    .map(([name, loss]) => `without the event ${name}, ${loss}`);
  const found =
    unheard.length > 0
      ? `all that it needs; ${unheard.join("; ")}`
      : "all that app.yml asks for, and its events";
  const advice = `The App lacks ${missing.join(", ")}. Add that under "Permissions & events" in the settings of ${app.html_url}.`;
  return missing.length > 0
    ? { name: "permissions", found: "too few", findings: [finding("app-lacks", "error", advice)] }
    : { name: "permissions", found, findings: [] };
}

function checkInstallations(
  app: z.infer<typeof registered>,
  all: z.infer<typeof installed>[],
): Diagnosis {
  const lackedByAll = lacks(app);
  const findings = all.flatMap((installation): Finding[] => {
    const { account, html_url: url, suspended_at } = installation;
    const subject = `The installation on ${account?.login ?? account?.slug}`;
    if (suspended_at)
      return [finding("app-suspended", "warning", `${subject} is suspended; lift that at ${url}.`)];
    const missing = lacks(installation).filter((item) => !lackedByAll.includes(item));
    const advice = `${subject} has not accepted ${missing.join(", ")}. Its owner can do so at ${url}.`;
    return missing.length > 0 ? [finding("installation-lacks", "error", advice)] : [];
  });
  if (all.length === 0) {
    const advice = `The App is installed nowhere; install it at ${app.html_url}/installations/new.`;
    findings.push(finding("app-not-installed", "warning", advice));
  }
  return { name: "installations", found: `${all.length}`, findings };
}

function lacks({ permissions, events }: z.infer<typeof grant>): string[] {
  const wanted = manifest.parse(
    parse(readFileSync(new URL("../../../app.yml", import.meta.url), "utf8")),
  );
  return [
    ...Object.entries(wanted.default_permissions)
      .filter(([name]) => name !== OPTIONAL_PERMISSION)
      .filter(([name, level]) => LEVELS.indexOf(permissions[name]) < LEVELS.indexOf(level))
      .map(([name, level]) => `the permission ${name}: ${level}`),
    ...wanted.default_events
      .filter((name) => !events.includes(name) && !OPTIONAL_EVENTS.has(name))
      .map((name) => `the event ${name}`),
  ];
}
