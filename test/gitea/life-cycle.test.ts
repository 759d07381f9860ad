import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, type TestContext, test } from "vitest";
import { parse } from "yaml";
import { chartYaml } from "../support/app.ts";
import { needProgram } from "../support/programs.ts";
import { newKey, signingKeys } from "../support/signing.ts";
import { startFaultyProxy } from "./faulty-proxy.ts";
import { providerExample } from "./provider.ts";
import { GiteaRepo } from "./repository.ts";
import { GiteaBot } from "./serve.ts";
import { BOT_SCOPES, until } from "./server.ts";
import { sharedGitea } from "./shared.ts";

const shared = sharedGitea();
const SLOW = { timeout: 400_000 };

async function botFor(context: TestContext, owner: string, env: Record<string, string> = {}) {
  const { gitea, bot } = await shared(context);
  const server = await GiteaBot.create(gitea, bot, owner, env);
  context.onTestFailed(() => console.log(server.log.slice(-40).join("\n")));
  context.onTestFinished(() => server.kill());
  return server;
}

const firstPull = (repo: GiteaRepo) => until("a pull request", async () => (await repo.pulls())[0]);
const published = (repo: GiteaRepo, number: number) =>
  until("publishing", async () =>
    (await repo.said(number)).find((body) => body.includes('"published"')),
  );
const reportOn = async (repo: GiteaRepo, commit: string) =>
  (await repo.get(`/commits/${commit}/status`)).statuses?.find(
    ({ context }) => context === "Chartwright",
  );

test(
  "a release becomes a pull request that is steered, merged, signed and published",
  SLOW,
  async (context) => {
    const { gitea, bot } = await shared(context);
    const helm = await needProgram(context, "helm3");
    const registry = `${new URL(gitea.url).host}/edge`;
    const { charts, release, index } = await providerExample(
      gitea,
      bot,
      "edge",
      `  oci: ${registry}\n  sign: true\n`,
    );
    const [maintainer, reader] = [await gitea.user("maintainer"), await gitea.user("reader")];
    await charts.allow(maintainer, "write");
    await gitea.team("edge", "packagers", { units_map: { "repo.packages": "write" } }, [bot]);
    const password = await gitea.token(bot, ["write:package"]);
    const logins = [{ url: registry, username: bot.login, password, for: ["edge"] }];
    const { key, keyring } = await newKey();
    const server = await botFor(context, "edge", {
      ...signingKeys({ key, for: ["edge"] }),
      CHARTWRIGHT_CREDENTIALS: JSON.stringify(logins),
      CHARTWRIGHT_HELM: helm,
    });
    await server.start();
    const dashboard = await until("the dashboard", async () => (await charts.issues())[0]);
    await server.rest();
    expect(await charts.pulls()).toEqual([]);

    const forged = await fetch(`${server.url}/api/gitea/webhooks`, {
      method: "POST",
      headers: {
        "x-gitea-delivery": "1",
        "x-gitea-event": "push",
        "x-gitea-signature": "0".repeat(64),
      },
      body: "{}",
    });
    expect([forged.status, await forged.text()]).toEqual([
      401,
      expect.stringContaining("WEBHOOK_SECRET"),
    ]);

    // The next poll is 15 minutes away, so it is the webhook that brings this.
    await release("v0.5.0", "Nodes read their token from a Secret (#12, !13).");
    const { number, body, head } = await firstPull(charts);
    expect(body).toContain("now allows get on secrets");
    expect(body).toContain(`${gitea.url}/edge/heron-provider/compare/v0.4.0...v0.5.0`);
    expect(body).toContain("Nodes read their token");
    expect(body).not.toMatch(/GitHub|[#!]1[23]\b/);
    const report = await until("our status", () => reportOn(charts, head.sha));
    expect(report).toMatchObject({
      status: "success",
      description: expect.stringContaining("1 warning"),
    });

    const theirs = await charts.commit(
      head.label,
      { "NOTES.md": "By hand.\n" },
      { by: maintainer },
    );
    await until("the notice", async () =>
      /worked on this branch/.test(`${await charts.said(number)}`),
    );
    const say = async (text: string, by = maintainer, at = number) =>
      charts.answerTo(at, await charts.comment(at, text, by));
    expect(await say("/chartwright level major", reader)).toContain(
      "Only people with write permission",
    );
    expect(await say("/chartwright level minor")).toContain("now take a minor step");
    expect(await say("/chartwright status", maintainer, dashboard.number)).toContain(`#${number}`);
    const { version } = parse(await charts.read(head.label, "heron/Chart.yaml"));
    expect(version).toMatch(/^\d+\.\d+\.0\b/);
    const tip = await charts.git(["rev-parse", "FETCH_HEAD"]);
    expect(await charts.git(["merge-base", theirs, tip])).toBe(theirs);

    // Gitea never repeats what it sends meanwhile.
    await server.kill();
    const missed = await charts.comment(number, "/chartwright merge", maintainer);
    await charts.commit("mine", { "heron/values.yaml": "provider: {}\n" }, { by: maintainer });
    const mine = await charts.call(
      "POST",
      "/pulls",
      { head: "mine", base: "main", title: "Mine" },
      maintainer,
    );
    await server.start();
    expect(await charts.answerTo(number, missed)).toContain("It will be merged once");
    expect(await until("a status", () => reportOn(charts, mine.head.sha))).toMatchObject({
      status: "failure",
    });
    expect(await charts.said(mine.number)).toEqual([expect.stringContaining("version")]);
    await server.rest();
    expect((await charts.get(`/pulls/${number}`)).state).toBe("open");
    const answers = (await charts.said(number)).filter((text) => text.includes('"answer '));
    expect(answers).toHaveLength(3);
    // Many jobs have looked at this head, and only the first had anything to say.
    expect(await charts.get(`/statuses/${tip}`)).toHaveLength(1);

    await charts.status(tip, "success");
    expect(await published(charts, number)).toContain("helm install");
    expect(await charts.read("main", "NOTES.md")).toBe("By hand.\n");
    const verify = ["--verify", "--keyring", join(gitea.folder, "edge.gpg")];
    writeFileSync(verify[2], keyring);
    for (const from of [
      ["heron", "--repo", index],
      [`oci://${registry}/heron`, "--plain-http"],
    ]) {
      const cwd = mkdtempSync(join(gitea.folder, "pulled-"));
      const options = { cwd, env: { PATH: process.env.PATH, HOME: gitea.folder } };
      const pull = ["pull", ...from, "--version", version, ...verify];
      expect((await promisify(execFile)(helm, pull, options)).stdout).toContain("Signed by: Acme");
      expect(readdirSync(cwd)).toContain(`heron-${version}.tgz`);
    }
    expect(server.log.join("\n")).not.toContain(bot.token);
  },
);

test(
  "polls find a new repository and a release, and private upstreams stay apart",
  SLOW,
  async (context) => {
    const { gitea, bot } = await shared(context);
    await gitea.organisation("quiet");
    const server = await botFor(context, "quiet", {
      // No delivery is taken, so all that follows is the polls' doing.
      WEBHOOK_SECRET: "another",
      CHARTWRIGHT_POLL_INTERVAL: "4s",
      CHARTWRIGHT_PRIVATE_MAY_READ: "quiet/owl",
    });
    const create = async (name: string, files, isPrivate: boolean, right: "read" | "admin") => {
      const repo = await GiteaRepo.create(gitea, `quiet/${name}`, files, { private: isPrivate });
      await repo.allow(bot, right);
      return repo;
    };
    const owl = await create("owl", { README: "" }, true, "read");
    await owl.release("v1.0.0");
    await server.start();
    const files = {
      "zoo/Chart.yaml": chartYaml("0.3.0"),
      "zoo/values.yaml": "tag: v1.0.0\n",
      ".github/chartwright.yml": `upstreams: { owl: { gitea: quiet/owl, updates: [{ value: zoo/values.yaml, path: tag }] } }\n`,
    };
    const [inner, outer] = [
      await create("inner", files, true, "admin"),
      await create("outer", files, false, "admin"),
    ];
    await until("the dashboard", async () => (await inner.issues())[0]);
    await owl.release("v1.1.0");
    const { number, title } = await firstPull(inner);
    expect(title).toContain("v1.1.0");
    expect(
      await inner.answerTo(number, await inner.comment(number, "/chartwright hold")),
    ).toContain("On hold");
    const { body } = await until("the other dashboard", async () => (await outer.issues())[0]);
    expect(body).toMatch(/CHARTWRIGHT\\_PUBLIC\\_MAY\\_READ/);
    expect(body).not.toContain("v1.1.0");
    expect(await outer.pulls()).toEqual([]);
  },
);

test("lost answers, failed requests and kills make nothing twice", SLOW, async (context) => {
  const { gitea, bot } = await shared(context);
  const more = "pullRequests: { labels: [charts] }\n";
  const { charts, release } = await providerExample(gitea, bot, "storm", more);
  let restarting = Promise.resolve();
  const proxy = await startFaultyProxy(gitea.url, (kind) => {
    if (!/^POST .*\/(pulls|merge|assets)$/.test(kind)) return undefined;
    const killed = server.kill();
    restarting = killed.then(() => server.start());
    return killed;
  });
  context.onTestFinished(proxy.close);
  const server = await botFor(context, "storm", {
    GITEA_URL: proxy.url,
    GITEA_TOKEN: await gitea.token(bot, BOT_SCOPES),
    CHARTWRIGHT_RETRY_DELAY: "0.02s",
    CHARTWRIGHT_POLL_INTERVAL: "10s",
    CHARTWRIGHT_HELM: "none",
  });
  await server.start();
  await until("the dashboard", async () => (await charts.issues())[0]);
  await server.rest();
  proxy.beginFaults();
  await release("v0.5.0");
  const { number } = await firstPull(charts);
  await charts.answerTo(
    number,
    await charts.comment(number, "/chartwright accept\n/chartwright merge"),
  );
  await charts.status((await charts.get(`/pulls/${number}`)).head.sha, "success");
  await published(charts, number);
  await restarting;
  await until(
    "all to be published",
    async () => !/failed|not /i.test(await published(charts, number)),
  );

  expect(
    proxy.lost.filter((kind) =>
      /\/(pulls|merge|assets|comments|releases|labels|git-receive-pack)$/.test(kind),
    ),
  ).toHaveLength(8);
  expect(await charts.pulls("all")).toMatchObject([{ merged: true, labels: [{ name: "charts" }] }]);
  expect(await charts.get("/labels")).toHaveLength(1);
  expect(await charts.issues()).toHaveLength(1);
  expect(await charts.said(number)).toHaveLength(2);
  const releases = await charts.get("/releases");
  expect(releases.map(({ draft, assets }) => [draft, assets.length])).toEqual(
    Array(4).fill([false, 1]),
  );
  const { entries } = parse(await charts.read("gh-pages", "index.yaml"));
  expect(Object.values(entries).flat()).toHaveLength(4);
});
