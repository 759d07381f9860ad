import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { stringify } from "yaml";
import { PULL } from "../../src/bot/repo/markers.ts";
import { runProgram } from "../../src/cli/program.ts";
import { tokenApi } from "../../src/forge/gitea/api.ts";
import { connectToGitea } from "../../src/forge/gitea/forge.ts";
import { Http } from "../../src/net/http.ts";
import { memoryFactStore } from "../../src/queue/fact-store.ts";
import { collectComments } from "../../src/server/gitea/comments.ts";
import { network } from "../../src/upstreams/network.ts";
import { chartYaml } from "../support/app.ts";
import { owlOnGitHub } from "../support/owl.ts";
import { Workspace } from "../support/workspace.ts";
import { GiteaRepo } from "./repository.ts";
import { BOT_SCOPES, until } from "./server.ts";
import { SMALL_PAGES, sharedGitea } from "./shared.ts";

const shared = sharedGitea(SMALL_PAGES);
const SLOW = { timeout: 180_000 };
const NONE = { CHARTWRIGHT_PUBLIC_MAY_READ: [], CHARTWRIGHT_PRIVATE_MAY_READ: [] };

const following = (origin: object, rest: object = {}) => ({
  "zoo/Chart.yaml": chartYaml("0.3.0"),
  "zoo/values.yaml": "tag: v1.0.0\n",
  ".gitea/chartwright.yml": stringify({
    upstreams: { owl: { ...origin, updates: [{ value: "zoo/values.yaml", path: "tag" }] } },
    ...rest,
  }),
});

async function setUp(context: TestContext) {
  const { gitea, bot } = await shared(context);
  const env = { PATH: process.env.PATH, GITEA_URL: `${gitea.url}/`, GITEA_TOKEN: bot.token };
  const cli = async (args: string[], more: object = {}, cwd = new Workspace().root) => {
    let said = "";
    const stream = { write: (text: string) => (said += text) };
    const all = { ...env, CHARTWRIGHT_HELM: "none", ...more };
    const exit = await runProgram(args, { cwd, env: all, stdout: stream, stderr: stream });
    return { exit, said };
  };
  const create = async (fullName: string, files, fields?: object, right = "admin") => {
    const repo = await GiteaRepo.create(gitea, fullName, files, fields);
    await repo.allow(bot, right);
    return repo;
  };
  const forgeOf = async ({ fullName }: GiteaRepo) =>
    (await connectToGitea({ url: gitea.url, token: bot.token, http: new Http() }, fullName, NONE))
      .forge;
  return { gitea, bot, cli, create, forgeOf };
}

test("an upstream gives what its tags hold, and no drafts", SLOW, async (context) => {
  const { gitea, bot, create } = await setUp(context);
  const files = { a: "1", b: "", "c/d": "", "c/e": "", link: { link: "a" } };
  const owl = await create("acme/source", files);
  const origin = { kind: "gitea", repository: owl.fullName } as const;
  const open = () =>
    network({
      http: new Http(),
      github: { apiUrl: gitea.url, token: async () => undefined },
      gitea: { url: gitea.url, authorization: async () => `token ${bot.token}` },
    }).source("owl", origin);
  await owl.call("POST", "/tags", { tag_name: "v0.1.0", target: "main" });
  expect(await open().list()).toEqual([{ tag: "v0.1.0" }]);

  const tags = ["v1.0.0", "v1.0.1", "v1.0.2", "chart/1.0.3"];
  for (const tag of tags.slice(1)) await owl.release(tag);
  const { id } = await owl.release("v1.0.0", { assets: { "x.yaml": "old" } });
  await owl.upload(id, "x.yaml", "new");
  await owl.release("v2.0.0", { draft: true, assets: { "x.yaml": "draft" } });
  await owl.commit("main", { a: "2" });
  const source = open();
  expect(await source.find("v2.0.0")).toBeUndefined();
  expect(await source.asset("v2.0.0", "x.yaml")).toBeUndefined();
  const listed = await source.list();
  expect(listed.map(({ tag }) => tag).sort()).toEqual(tags.toSorted());
  expect(listed.filter(({ publishedAt }) => publishedAt)).toEqual([]);
  expect(await source.assetNames("v1.0.0")).toEqual(["x.yaml"]);
  expect(`${await source.asset("v1.0.0", "x.yaml")}`).toBe("new");
  expect(`${await source.file("chart/1.0.3", "a")}`).toBe("1");
  expect(`${await source.file((await source.commits()).get("v1.0.0"), "a")}`).toBe("1");
  for (const ref of ["v9.0.0", "1".repeat(40)]) expect(await source.file(ref, "a")).toBeUndefined();
  expect(await source.file("v1.0.0", "c")).toBeUndefined();
  await expect(source.file("v1.0.0", "link")).rejects.toThrow(/a link/);
  expect((await source.paths("v1.0.0")).sort()).toEqual(Object.keys(files));

  // From elsewhere, it is named with its host.
  const there = new Workspace(following({ gitea: `${new URL(gitea.url).host}/acme/source` }));
  expect((await there.runWithoutMirror("bump")).changed["zoo/values.yaml"]).toBe("tag: v1.0.2\n");
  const rules = [{ match: { source: "gitea:acme/*" }, versions: "<1.0.2" }];
  const plain = new Workspace(following({ gitea: "acme/source" }, { rules }));
  expect((await plain.runWithoutMirror("bump")).stderr).toContain("set GITEA_URL");
  plain.publish({ "@gitea/acme/source": ["v1.0.1", "v1.0.2"] });
  expect((await plain.run("bump")).changed["zoo/values.yaml"]).toBe("tag: v1.0.1\n");
});

test(
  "references to the bot's own Gitea are discovered, and can be written",
  SLOW,
  async (context) => {
    const { gitea, cli, create } = await setUp(context);
    const owl = await create("acme/traced", { "a.yaml": "" });
    for (const tag of ["v1.0.0", "v1.1.0"]) await owl.release(tag);
    const url = `${gitea.url}/acme/traced`;
    const resource = (apiVersion, kind, spec) =>
      stringify({ apiVersion, kind, metadata: { name: "owl" }, spec });
    const at = (tag) => ({
      "argo.yaml": resource("argoproj.io/v1alpha1", "Application", {
        source: { repoURL: `${url}.git`, path: ".", targetRevision: tag },
      }),
      "flux.yaml": resource("source.toolkit.fluxcd.io/v1", "GitRepository", {
        url: "ssh://git@127.0.0.1:2222/acme/traced",
        ref: { tag },
      }),
      // A namesake elsewhere, and a patch that may mean either.
      "other/flux.yaml": resource("source.toolkit.fluxcd.io/v1", "GitRepository", {
        url: "https://git.example.org/acme/traced",
        ref: { tag: "v1.0.0" },
      }),
      "patch/flux.yaml": resource("source.toolkit.fluxcd.io/v1", "GitRepository", {
        ref: { tag: "v1.0.0" },
      }),
      "base/kustomization.yaml": stringify({
        resources: [
          `${url}//base?ref=${tag}`,
          `${url}/raw/tag/${tag}/a.yaml`,
          `${url}/raw/branch/v1.0.0/a.yaml`,
          "https://git.example.org/acme/traced?ref=v1.0.0",
        ],
      }),
      "owl/_service": `<services>${[
        [url, tag],
        ["https://git.example.org/acme/traced", "v1.0.0"],
      ]
        .map(
          ([from, revision]) =>
            `<service name="obs_scm"><param name="url">${from}</param><param name="revision">${revision}</param></service>`,
        )
        .join("\n")}</services>\n`,
      "tools.env": `# renovate: datasource=gitea-tags depName=acme/traced registryUrl=${gitea.url}\nOWL=${tag}\n`,
    });
    const updates = [
      { argo: "argo.yaml" },
      { flux: "flux.yaml" },
      { kustomize: "base" },
      { obs: "owl" },
      { renovate: "tools.env" },
    ];
    const written = { upstreams: { owl: { gitea: "acme/traced", updates } } };
    for (const config of [{ discover: true }, written]) {
      const { root } = new Workspace({
        ...at("v1.0.0"),
        ".gitea/chartwright.yml": stringify(config),
      });
      const { said } = await cli(["bump"], {}, root);
      for (const [path, text] of Object.entries(at("v1.1.0")))
        expect(readFileSync(join(root, path), "utf8"), said).toBe(text);
    }
  },
);

test(
  "`run` follows GitHub, which never gets Gitea's token, and `publish` releases",
  SLOW,
  async (context) => {
    const { gitea, bot, cli, create, forgeOf } = await setUp(context);
    const { github } = await owlOnGitHub(["v1.0.0", "v1.1.0"]);
    const heard: unknown[] = [];
    github.intercept(({ headers }) => void heard.push(headers.authorization));
    const defaults = { pullRequests: { labels: ["shared"], verified: true } };
    await create("acme/.gitea", { ".gitea/chartwright.yml": stringify(defaults) }, {}, "read");
    const label = await gitea.call("POST", "/orgs/acme/labels", {
      name: "shared",
      color: "#000000",
    });
    const publish = { githubRelease: {} };
    const charts = await create("acme/charts", following({ github: "acme/owl" }, { publish }), {
      private: true,
    });
    const env = { GITHUB_API_URL: github.apiUrl, GITHUB_TOKEN: bot.token };

    expect(await cli(["publish"], {}, charts.work)).toEqual({
      exit: 0,
      said: expect.stringMatching(/^Published zoo 0.3.0 .* to Gitea releases/),
    });
    expect(await cli(["run", "acme/charts"], env)).toMatchObject({ exit: 0 });
    const [pull] = await charts.pulls();
    expect(pull).toMatchObject({ user: { login: bot.login }, labels: [{ id: label.id }] });
    expect(pull.body).toContain("Gitea cannot sign");
    expect(pull.body).toContain(`${github.url}/acme/owl/compare/v1.0.0...v1.1.0`);

    // As when an earlier deletion of its branch closes it: nobody has declined it.
    await (await forgeOf(charts)).pulls.update(pull.number, { state: "closed" });
    // A workflow on Gitea has a token of that server under GitHub's name.
    await cli(["run", "acme/charts"], {
      ...env,
      GITEA_ACTIONS: "true",
      GITHUB_TOKEN: "of-a-job",
      GHE_HOST: github.host,
      GHE_PROTOCOL: "http",
    });
    const [again] = await charts.pulls();
    expect(again.title).toBe(pull.title);
    await charts.call("PATCH", `/pulls/${again.number}`, { state: "closed" });
    await cli(["run", "acme/charts"], env);
    expect(await charts.pulls()).toEqual([]);
    expect(new Set(heard)).toEqual(new Set([undefined]));
  },
);

test(
  "`run` proposes a config, and reads no private upstream unless allowed",
  SLOW,
  async (context) => {
    const { gitea, cli, create } = await setUp(context);
    await gitea.organisation("hidden", "limited");
    const secret = await create("acme/secret", { README: "" }, { private: true }, "read");
    const limited = await create("hidden/limited", { README: "" }, {}, "read");
    for (const repo of [secret, limited])
      await repo.release("v1.1.0", { assets: { "x.yaml": "x" } });
    const charts = await create("acme/follower", following({ gitea: "acme/secret" }), {
      private: true,
    });
    const run = (env?: object) => cli(["run", "acme/follower"], env);
    expect(await run()).toEqual({
      exit: 1,
      said: expect.stringContaining("CHARTWRIGHT_PRIVATE_MAY_READ"),
    });
    expect(await charts.pulls()).toEqual([]);
    expect((await run({ CHARTWRIGHT_PRIVATE_MAY_READ: "acme/secret" })).said).toContain("v1.1.0");
    await charts.commit("main", following({ gitea: "hidden/limited" }));
    expect((await run({ CHARTWRIGHT_PUBLIC_MAY_READ: "hidden" })).said).toContain("answered 404");

    const dependencies = [{ name: "owl", version: "1.0.0", repository: `${gitea.url}/none` }];
    const fresh = await create("acme/fresh", {
      "zoo/Chart.yaml": chartYaml("0.3.0") + stringify({ dependencies }),
    });
    await cli(["run", "acme/fresh"]);
    const [{ body, head }] = await fresh.pulls();
    expect(body).toContain("This adds `.gitea/chartwright.yml`");
    expect(await fresh.read(head.label, ".gitea/chartwright.yml")).toContain("discover: true");
    await create("acme/empty", undefined);
    expect(await cli(["run", "acme/empty"])).toEqual({
      exit: 0,
      said: "No pull request is needed.\n",
    });
  },
);

test(
  "only those who are shown to have the right to push may give commands",
  SLOW,
  async (context) => {
    const { gitea, bot, create, forgeOf } = await setUp(context);
    await gitea.organisation("teams", "private");
    const repo = await create("teams/charts", { README: "" }, {}, "write");
    const people = [];
    for (const login of ["writer", "coder", "triager", "helper", "reader"])
      people.push(await gitea.user(login));
    const [writer, coder, triager, helper, reader] = people;
    await repo.allow(writer, "write");
    await repo.allow(reader, "read");
    const coders = await gitea.team("teams", "coders", { units_map: { "repo.code": "write" } }, [
      coder,
    ]);
    const triage = { "repo.code": "read", "repo.issues": "write", "repo.pulls": "write" };
    await gitea.team("teams", "triagers", { units_map: triage }, [triager]);
    const verdicts = async (where = repo) => {
      const forge = await forgeOf(where);
      const ask = ({ login }) =>
        forge
          .mayWrite(login)
          .catch(({ message }) => /must (\w+ \w+)/.exec(message)?.[1] ?? message);
      return Promise.all(people.map(ask));
    };
    const [promote, add] = ["make chartwright", "add chartwright"];
    expect(await verdicts()).toEqual([promote, promote, promote, false, false]);
    await repo.allow(bot, "admin");
    expect(await verdicts()).toEqual([true, add, add, false, false]);
    const helpers = await gitea.team(
      "teams",
      "helpers",
      { permission: "write", units: ["repo.issues"] },
      [helper],
    );
    for (const id of [coders, helpers])
      await gitea.call("PUT", `/teams/${id}/members/${bot.login}`);
    expect(await verdicts()).toEqual([true, true, false, false, false]);

    await gitea.call("POST", "/user/repos", { name: "own" }, writer);
    for (const [{ login }, permission] of [
      [bot, "admin"],
      [coder, "write"],
      [reader, "read"],
    ])
      await gitea.call("PUT", `/repos/writer/own/collaborators/${login}`, { permission });
    expect(await verdicts({ fullName: "writer/own" })).toEqual([true, true, false, false, false]);
  },
);

test("a merge under protection says what it waits for", SLOW, async (context) => {
  const { create, forgeOf } = await setUp(context);
  const repo = await create("acme/guarded", { README: "" }, {}, "write");
  const methods = { allow_squash_merge: false, allow_merge_commits: false };
  await repo.call("PATCH", "", { has_pull_requests: true, ...methods });
  const head = await repo.commit("topic", { a: "" });
  await repo.commit("main", { b: "" });
  const rule = { rule_name: "main", enable_status_check: true, status_check_contexts: ["ci"] };
  await repo.call("POST", "/branch_protections", { ...rule, block_on_outdated_branch: true });
  const { pulls } = await forgeOf(repo);
  const { number } = await pulls.create({
    base: "main",
    branch: "topic",
    title: "A",
    body: "",
    draft: false,
  });
  const merging = () => expect.poll(() => pulls.merge(number, head), { timeout: 60_000 });
  await merging().toEqual({
    merged: false,
    isBehind: false,
    refusal: expect.stringContaining("status checks"),
  });
  await repo.status(head, "success");
  await merging().toMatchObject({ merged: false, isBehind: true });
  await repo.call("DELETE", "/branch_protections/main");
  await merging().toEqual({ merged: true });
  // Of the methods that are left, the one whose own commit dates the landing.
  expect((await repo.get("/git/commits/main")).parents).toHaveLength(2);
});

test("`doctor` names a wrong token, a missing scope and missing rights", SLOW, async (context) => {
  const { gitea, cli } = await setUp(context);
  const patient = await gitea.user("patient", BOT_SCOPES);
  const doctor = (env: object = {}) =>
    cli(["doctor"], { WEBHOOK_SECRET: "x", GITEA_TOKEN: patient.token, ...env });
  expect((await doctor()).said).toContain("patient may push to no repository");
  const repo = await GiteaRepo.create(gitea, "acme/ward", { README: "" });
  await repo.allow(patient, "write");
  expect((await doctor()).said).toContain("patient is no administrator of acme/ward");
  await repo.allow(patient, "admin");
  const sound = await doctor();
  expect(sound).toEqual({
    exit: 0,
    said: expect.stringMatching(/ok +token +patient at .*\nok +scopes.*\nok +repositories +1/),
  });

  const reading = await gitea.token(patient, ["read:repository", "read:issue", "read:user"]);
  for (const [env, cause] of [
    [{ GITEA_TOKEN: reading }, /lacks the scope write:repository.*lacks the scope write:issue/s],
    [
      { GITEA_TOKEN: await gitea.token(patient, ["write:repository"]) },
      /lacks the scope read:user/,
    ],
    [{ GITEA_TOKEN: "0".repeat(40) }, /turns GITEA_TOKEN away/],
    [{ GITEA_TOKEN: "" }, /GITEA_TOKEN is not set/],
    [{ GITEA_URL: "" }, /GITEA_URL is not set/],
    [{ GITEA_URL: `${gitea.url}/acme` }, /GITEA_URL does not answer as Gitea does/],
    [{ WEBHOOK_SECRET: "" }, /WEBHOOK_SECRET is not set/],
  ] as const)
    expect(await doctor(env)).toEqual({ exit: 1, said: expect.stringMatching(cause) });
  const wrong = { GITEA_TOKEN: "0".repeat(40), WEBHOOK_SECRET: "x" };
  expect((await cli(["run", "acme/ward"], wrong)).said).toContain("turns GITEA_TOKEN away");
});

test(
  "a missed command is found once, unless edited, and vouches for no later push",
  SLOW,
  async (context) => {
    const { gitea, bot, create, forgeOf } = await setUp(context);
    const repo = await create("acme/missed", { README: "" });
    await repo.commit("topic", { a: "" });
    const body = PULL.write({ moves: [{ name: "owl", tag: "v2" }], choices: [] }, "");
    const fields = { base: "main", branch: "topic", title: "A", body, draft: false };
    const { number } = await (await forgeOf(repo)).pulls.create(fields);
    const edited = await repo.comment(number, "Looks fine.");
    await repo.comment(number, "/chartwright help", bot);
    await repo.comment(
      (await repo.call("POST", "/issues", { title: "Mine" })).number,
      "/chartwright help",
    );
    const early = await repo.comment(number, "/chartwright merge");
    await repo.commit("topic", { b: "" });
    await until("the push", async () =>
      (await repo.get(`/issues/${number}/timeline`)).some(
        ({ id, type }) => type === "pull_push" && id > early.id,
      ),
    );
    const late = await repo.comment(number, "@chartwright merge");
    await until("an edit in a later second", async () => {
      const edit = { body: `/chartwright merge\n\n${Date.now()}` };
      const now = await repo.call("PATCH", `/issues/comments/${edited.id}`, edit);
      return now.updated_at !== now.created_at;
    });

    const found = [];
    const queue = { addMessage: async (_job, { data }) => void found.push([data.id, data.saw]) };
    const host = { queue, factStore: memoryFactStore() };
    const api = tokenApi(gitea.url, new Http(), async () => bot.token).of(repo.fullName);
    for (const _look of [1, 2])
      await collectComments(host, api, { kind: "repository", installation: 1, id: 1 }, bot.login);
    expect(found).toEqual([
      [early.id, undefined],
      [late.id, "owl@v2"],
    ]);
  },
);
