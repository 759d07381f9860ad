import { createHmac } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { withDotEnv } from "../../src/cli/dot-env.ts";
import { runProgram } from "../../src/cli/program.ts";
import { readSettings } from "../../src/server/settings.ts";
import { appEnvironment } from "../stand-in/connect.ts";
import { startGitHub } from "../stand-in/github.ts";
import { chartFiles, OWL, world } from "../support/app.ts";
import { CONFIG, expectRefusal, Workspace } from "../support/workspace.ts";

async function standIn() {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  return { github, workspace: new Workspace() };
}

test.each([
  [{ WEBHOOK_SECRET: "" }, "WEBHOOK_SECRET is not set"],
  [{ PRIVATE_KEY: "nonsense" }, "PRIVATE_KEY does not give a key"],
  [{ CHARTWRIGHT_POLL_INTERVAL: "often" }, "such as 30m"],
  [{ CHARTWRIGHT_POLL_INTERVAL: "0s" }, "more than 0s"],
])("the server refuses to start with %j", async (wrong, cause) => {
  const { github, workspace } = await standIn();
  workspace.env = { ...appEnvironment(github, "data"), ...wrong };
  expectRefusal(await workspace.runWithoutMirror("serve"), cause, 2);
});

test("a delivery that is forged, too large or broken off is turned away, and starts no work", async () => {
  const w = await world();
  const body = JSON.stringify({ action: "published", repository: { full_name: "acme/owl" } });
  const post = (secret: string, length = body.length) =>
    new Promise((resolve) => {
      const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
      const headers = {
        "x-github-event": "release",
        "x-github-delivery": "1",
        "x-hub-signature-256": signature,
        "content-length": length,
      };
      request(`${w.github.webhookUrl}`, { method: "POST", headers }, (answer) =>
        resolve(answer.resume().statusCode),
      ).end(body);
    });
  const secret = w.github.app.webhookSecret;
  expect([await post("development"), await post(secret, 30e6), await post(secret)]).toEqual([
    401, 413, 202,
  ]);

  await w.rest();
  const asked = w.github.requests.length;
  const { port, pathname } = new URL(w.github.webhookUrl);
  const head = `POST ${pathname} HTTP/1.1\r\nhost: x\r\nx-github-event: push\r\nx-github-delivery: 2\r\nx-hub-signature-256: x\r\ncontent-length: 9\r\n\r\n`;
  await once(connect(Number(port), "127.0.0.1").end(`${head}{`).resume(), "close");
  await fetch(new URL("/readyz", w.github.webhookUrl));
  await w.rest();
  expect(w.github.requests.slice(asked)).toEqual([]);
});

test("`register` offers the manifest, and keeps the keys where only the owner reads them", async () => {
  const { github, workspace } = await standIn();
  let said = "";
  const stream = { write: (text: string) => (said += text) };
  const env = { GHE_HOST: github.host, GHE_PROTOCOL: "http", PORT: "0" };
  const surroundings = { cwd: workspace.root, env, stdout: stream, stderr: stream };
  const exit = runProgram(
    ["register", "--url", "https://bot.example.org", "--org", "acme"],
    surroundings,
  );
  await vi.waitFor(() => expect(said).toContain("Open "), 20_000);
  const page = /http:\S+/.exec(said)?.[0];
  const html = (await (await fetch(`${page}`)).text()).replaceAll("&#x3D;", "=");
  expect(html).toContain(`${github.url}/organizations/acme/settings/apps/new?state=`);
  expect(html).toContain("https://bot.example.org/api/github/webhooks");
  const back = (state?: string) =>
    fetch(`${page}registered?code=abc&state=${state}`, { redirect: "manual" });
  expect((await back("wrong")).status).toBe(404);
  expect((await back(/state=([\w-]+)/.exec(html)?.[1])).status).toBe(302);
  expect(await exit).toBe(0);
  expect(statSync(join(workspace.root, ".env")).mode & 0o777).toBe(0o600);
  expect(readSettings(withDotEnv(surroundings), workspace.root).WEBHOOK_SECRET).toBe(
    github.app.webhookSecret,
  );
  expect(readFileSync(join(workspace.root, ".env"), "utf8")).toContain(`APP_ID="${github.app.id}"`);
});

test.each(["a person's", "an App's"])("`run` reconciles once with %s token", async (whose) => {
  const { github, workspace } = await standIn();
  for (const name of ["owl", "fox"])
    await (await github.createRepository(`acme/${name}`)).release(
      name === "owl" ? "v1.1.0" : "v1.0.0",
    );
  const charts = await github.createRepository("acme/charts", { files: chartFiles() });
  workspace.env = {
    GITHUB_API_URL: github.apiUrl,
    GITHUB_TOKEN:
      whose === "an App's"
        ? github.installationToken(await github.install("acme"))
        : github.personalToken("maintainer"),
    CHARTWRIGHT_WRITE_INTERVAL: "0s",
  };
  const run = () => workspace.runWithoutMirror("run", "acme/charts", "--json");
  expect(JSON.parse((await run()).stdout).pullRequests).toMatchObject([
    { title: "Update owl to v1.1.0" },
  ]);
  const tip = charts.tip(OWL);
  expect((await run()).exit).toBe(0);
  expect([charts.pulls.length, charts.issues.length, charts.tip(OWL)]).toEqual([1, 1, tip]);
  await charts.commit("main", { [CONFIG]: "upstream: {}\n" });
  expectRefusal(await run(), "Did you mean upstreams", 2);
  expectRefusal(await workspace.runWithoutMirror("run", "acme/none"), "does not exist");
});

test("`run` with a fine-grained token keeps its pull request, and says which tokens can merge", async () => {
  const { github, workspace } = await standIn();
  await (await github.createRepository("acme/owl")).release("v1.0.1");
  await (await github.createRepository("acme/fox")).release("v1.0.0");
  const files = chartFiles({ pullRequests: { autoMerge: ["patch"] } });
  const charts = await github.createRepository("acme/charts", { files, private: true });
  workspace.env = {
    GITHUB_API_URL: github.apiUrl,
    GITHUB_TOKEN: github.personalToken("maintainer", { isFineGrained: true }),
    CHARTWRIGHT_WRITE_INTERVAL: "0s",
  };
  await workspace.runWithoutMirror("run", "acme/charts");
  await charts.status(OWL, "success");
  expect((await workspace.runWithoutMirror("run", "acme/charts")).exit).toBe(0);
  expect(charts.pulls).toMatchObject([
    { state: "open", body: expect.stringContaining("a token that may read checks") },
  ]);
});

test("`run` tries again a merge that finds the base modified", async () => {
  const { github, workspace } = await standIn();
  await (await github.createRepository("acme/owl")).release("v1.0.1");
  await (await github.createRepository("acme/fox")).release("v1.0.0");
  const files = chartFiles({ pullRequests: { autoMerge: ["patch"] } });
  const charts = await github.createRepository("acme/charts", { files });
  workspace.env = {
    GITHUB_API_URL: github.apiUrl,
    GITHUB_TOKEN: github.personalToken("maintainer"),
    CHARTWRIGHT_WRITE_INTERVAL: "0s",
  };
  const run = async () => (await workspace.runWithoutMirror("run", "acme/charts")).exit;
  await run();
  await charts.status(OWL, "success");
  charts.staleMerges = 100;
  expect([await run(), 100 - charts.staleMerges]).toEqual([1, 3]);
  charts.staleMerges = 1;
  expect([await run(), charts.pulls[0]?.merged]).toEqual([0, true]);
});
