import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import Handlebars from "handlebars";
import { Octokit } from "octokit";
import { parse } from "yaml";
import { fetchOnce } from "../../net/fetch.ts";
import { WEBHOOK_PATH } from "./front.ts";

const PAGE = Handlebars.compile(`<!doctype html>
<title>Register Chartwright</title>
<h1>Register Chartwright</h1>
<p>GitHub will show the App's name and permissions, and then send you back here.</p>
<form method="post" action="{{action}}">
  <input type="hidden" name="manifest" value="{{manifest}}">
  <button>Create the GitHub App</button>
</form>`);

export interface Registration {
  apiUrl: string;
  /** Where GitHub will reach the server. */
  publicUrl: string;
  organisation?: string;
  /** Keeps the new App's settings. GitHub gives them only once. */
  keep(variables: Record<string, string>): void;
}

/** The page that creates the App from `app.yml`. `done` gives the address to install it from. */
export function registrationServer(registration: Registration): {
  server: Server;
  done: Promise<string>;
} {
  const state = randomUUID();
  const server = createServer();
  const done = new Promise<string>((resolve, reject) => {
    server.on("request", async ({ url = "/", socket }, response) => {
      const here = `http://127.0.0.1:${socket.localPort}`;
      const { pathname, searchParams } = new URL(url, here);
      const code = searchParams.get("state") === state && searchParams.get("code");
      response.setHeader("connection", "close");
      if (pathname === "/") {
        response.setHeader("content-type", "text/html; charset=utf-8");
        response.end(page(registration, here, state));
      } else if (pathname === "/registered" && code) {
        const installUrl = convert(registration, code);
        await installUrl.then(
          (location) => response.writeHead(302, { location }).end(),
          () => response.writeHead(502).end("Registration failed; the terminal says why."),
        );
        installUrl.then(resolve, reject);
      } else response.writeHead(404).end();
    });
  });
  return { server, done };
}

function page(
  { apiUrl, publicUrl, organisation }: Registration,
  here: string,
  state: string,
): string {
  const site = apiUrl.replace("//api.", "//").replace(/\/api\/v3$/, "");
  const owner = organisation ? `/organizations/${encodeURIComponent(organisation)}` : "";
  const manifest = {
    ...parse(readFileSync(new URL("../../../app.yml", import.meta.url), "utf8")),
    url: publicUrl,
    hook_attributes: { url: publicUrl.replace(/\/$/, "") + WEBHOOK_PATH },
    redirect_url: `${here}/registered`,
  };
  const action = `${site}${owner}/settings/apps/new?state=${state}`;
  return PAGE({ action, manifest: JSON.stringify(manifest) });
}

async function convert({ apiUrl, keep }: Registration, code: string): Promise<string> {
  const { data } = await new Octokit({
    baseUrl: apiUrl,
    request: { fetch: fetchOnce() },
  }).rest.apps.createFromManifest({ code });
  keep({ APP_ID: `${data.id}`, WEBHOOK_SECRET: data.webhook_secret ?? "", PRIVATE_KEY: data.pem });
  return `${data.html_url}/installations/new`;
}
