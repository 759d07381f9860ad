import { App } from "octokit";
import { describe, expect, it } from "vitest";
import { git } from "./git/run.ts";
import { WRONG_ON_PURPOSE } from "./openapi/record.ts";
import { at, refused, setUp } from "./trial.ts";

const first = { ...at, pull_number: 1 };

describe("access", () => {
  it("refuses bad tokens, missing permissions, unseen and archived repositories", async () => {
    const { github, repo, Client, mint, rest } = await setUp();
    await github.createRepository("acme/secret", { private: true });
    await github.createRepository("other/open", { files: { a: "a" } });
    const reader = new Client({ auth: await mint({ permissions: { contents: "read" } }) });
    const stranger = new App({ appId: 7, privateKey: github.app.privateKey, Octokit: Client });
    await refused(stranger.octokit.request("GET /app"), 401);
    await refused(new Client({ auth: "a.b.c" }).request("GET /app"), 401);
    await refused(mint({ permissions: { workflows: "write" } }), 422);
    await refused(mint({ repositories: ["secret"] }), 422);
    await refused(reader.rest.issues.create({ ...at, title: "x" }), 403);
    await refused(rest.repos.get({ owner: "acme", repo: "secret" }), 404);
    await refused(rest.users.getAuthenticated(), 403);
    await rest.repos.get({ owner: "OTHER", repo: "Open" });
    await refused(rest.issues.create({ owner: "other", repo: "open", title: "x" }), 403);
    repo.archived = true;
    await refused(rest.issues.create({ ...at, title: "x" }), 403);
    github.expireTokens();
    await refused(rest.repos.get(at), 401);
  });

  it("folds roles as GitHub does and follows a rename", async () => {
    const { repo, rest } = await setUp();
    repo.collaborators.set("triager", "triage");
    await repo.rename("acme/renamed");
    const { data } = await rest.repos.getCollaboratorPermissionLevel({
      ...at,
      username: "triager",
    });
    expect(data).toMatchObject({ permission: "read", role_name: "triage" });
    expect((await rest.repos.get(at)).data.full_name).toBe("acme/renamed");
  });
});

describe("git", () => {
  it("serves clones and pushes only to tokens that may make them", async () => {
    const { github, repo, heard, work, mint, remote, commit } = await setUp();
    await expect(git(work, "clone", repo.cloneUrl, ".")).rejects.toThrow(/Username/);
    await git(work, "clone", "--depth=1", "--filter=blob:none", remote(), ".");
    const sha = await commit("a.txt");
    const readOnly = remote(await mint({ permissions: { contents: "read" } }));
    await expect(git(work, "push", readOnly, "HEAD:topic")).rejects.toThrow(/403/);
    await expect(git(work, "push", "origin", "HEAD:refs/pull/1/head")).rejects.toThrow(/hidden/);
    await git(work, "push", "origin", "HEAD:topic");
    await commit(".github/workflows/ci.yml");
    await expect(git(work, "push", "origin", "HEAD:topic")).rejects.toThrow(/`workflows`/);
    await github.delivered();
    expect(repo.tip("topic")).toBe(sha);
    expect(heard.slice(1)).toEqual(["push refs/heads/topic by chartwright[bot]"]);
  });

  it("writes what git itself finds sound, and reads it again once packed", async () => {
    const { repo, rest } = await setUp();
    await repo.commit("main", { "chart/b.txt": null, link: { content: "a.txt", mode: "120000" } });
    await repo.commit(
      "main",
      { run: { content: "x", mode: "100755" } },
      { amend: true, by: "visitor" },
    );
    expect(await repo.git("log", "-1", "--format=%an %cn")).toBe("maintainer visitor");
    await repo.git("fsck", "--strict");
    await repo.git("gc");
    expect(Object.keys(await repo.files("main"))).toEqual(["a.txt", "chart.txt", "link", "run"]);
    const raw = await rest.repos.getContent({ ...at, path: "link", mediaType: { format: "raw" } });
    expect(raw.data).toBe("a\n");
  });

  it("verifies a commit made through the API only when it names nobody", async () => {
    const { repo, work, remote, rest } = await setUp();
    const { data: tree } = await rest.git.getTree({ ...at, tree_sha: "main", recursive: "1" });
    const commit = { ...at, message: "Sign", tree: tree.sha, parents: [repo.resolve("main")] };
    await refused(rest.git.createCommit({ ...commit, tree: "1".repeat(40) }), 422);
    const named = await rest.git.createCommit({ ...commit, author: { name: "a", email: "a@b.c" } });
    expect(named.data.verification.verified).toBe(false);
    const { data } = await rest.git.createCommit(commit);
    expect(data).toMatchObject({ committer: { name: "GitHub" }, verification: { verified: true } });
    await git(work, "init");
    await git(work, "fetch", remote(), data.sha);
    await rest.git.createRef({ ...at, ref: "refs/heads/a/b", sha: data.sha });
    await refused(rest.git.createRef({ ...at, ref: "refs/heads/a/b", sha: data.sha }), 422);
    expect((await rest.git.getRef({ ...at, ref: "heads/a/b" })).data.object.sha).toBe(data.sha);
  });
});

describe("pull requests", () => {
  it("refuses what GitHub refuses", async () => {
    const { repo, bot, rest } = await setUp();
    const proposal = { ...at, title: "Bump", head: "topic", base: "main", draft: true };
    await refused(rest.pulls.create(proposal), 422);
    await refused(rest.pulls.create({ ...proposal, head: "main" }), 422);
    await repo.commit("topic", { "a.txt": "ours\n" });
    await refused(rest.pulls.create({ ...proposal, body: "x".repeat(65_537) }), 422);
    const { data } = await rest.pulls.create(proposal);
    await refused(rest.pulls.create(proposal), 422);
    await refused(rest.pulls.requestReviewers({ ...first, reviewers: ["visitor"] }), 422);
    await refused(rest.pulls.merge(first), 405);
    await bot.graphql(
      "mutation($id: ID!) { markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId } }",
      { id: data.node_id },
    );
    await refused(rest.pulls.merge({ ...first, sha: repo.resolve("main") }), 409);
    await repo.commit("main", { "a.txt": "theirs\n" });
    expect((await rest.pulls.get(first)).data).toMatchObject({ draft: false, mergeable: false });
    await refused(rest.pulls.merge(first), 405);
    await repo.deleteBranch("topic");
    await refused(rest.pulls.update({ ...first, state: "open" }), 422);
  });

  it.each(["merge", "squash", "rebase"] as const)("lands and reverts a %s", async (method) => {
    const { repo, rest } = await setUp();
    await repo.commit("topic", { "a.txt": "ours\n" });
    await repo.openPull({ head: "topic" });
    await repo.commit("main", { "chart.txt": "moved\n" });
    const head = await repo.updateBranch(1);
    await repo.commit("main", { later: "x" });
    const commit_sha = await repo.merge(1, { method });
    await repo.commit("topic", { late: "x" });
    const { data } = await rest.repos.listPullRequestsAssociatedWithCommit({ ...at, commit_sha });
    expect(data).toMatchObject([{ state: "closed", head: { sha: head } }]);
    expect((await rest.pulls.listFiles(first)).data).toMatchObject([
      { filename: "a.txt", changes: 2 },
    ]);
    expect(await repo.read("main", "a.txt")).toBe("ours\n");
    await repo.commit("main", { last: "x" });
    await repo.revert(1);
    expect(await repo.files("main")).toMatchObject({ "a.txt": "a\n", later: "x", last: "x" });
  });

  it("follows a fork's branch and reports comments and checks", async () => {
    const { github, repo, heard, rest } = await setUp();
    const fork = await github.createRepository("visitor/charts", { forkOf: repo });
    await fork.commit("fix", { x: "1" });
    await repo.openPull({ head: "fix", from: fork, by: "visitor" });
    const head_sha = await fork.commit("fix", { x: "2" });
    expect(await repo.git("show", "refs/pull/1/head:x")).toBe("2");
    const { id } = await repo.comment(1, "/retry");
    await rest.reactions.createForIssueComment({ ...at, comment_id: id, content: "eyes" });
    await repo.check(head_sha, { conclusion: "success" });
    expect(repo.pulls[0]?.comments).toMatchObject([{ user: "maintainer", reactions: ["eyes"] }]);
    expect(heard.slice(1)).toEqual([
      "pull_request opened by visitor",
      "pull_request synchronize by maintainer",
      "issue_comment created by maintainer",
      "check_suite completed by github-actions[bot]",
    ]);
    const output = { title: "t", summary: "x".repeat(65_536) };
    const headers = { [WRONG_ON_PURPOSE]: "true" };
    await refused(rest.checks.create({ ...at, name: "lint", head_sha, output, headers }), 422);
    await repo.status(head_sha, "error");
    const { data } = await rest.repos.getCombinedStatusForRef({ ...at, ref: head_sha });
    expect(data.state).toBe("failure");
  });
});

describe("releases", () => {
  it("pages them, answers 304, and hides drafts from readers", async () => {
    const { github, bot, rest } = await setUp();
    const upstream = await github.createRepository("other/tool");
    for (let minor = 0; minor < 35; minor++) await upstream.release(`v1.${minor}.0`);
    await upstream.release("v2.0.0", { draft: true });
    await upstream.release("v0.9.1", { source: { "a.yaml": "a" }, assets: { "b.yaml": "b" } });
    const there = { owner: "other", repo: "tool" };
    expect(await bot.paginate(rest.repos.listReleases, there)).toHaveLength(36);
    const { data, headers } = await rest.repos.getLatestRelease(there);
    expect(await (await fetch(data.assets[0]?.browser_download_url ?? "")).text()).toBe("b");
    expect(await upstream.read(data.tag_name, "a.yaml")).toBe("a");
    await refused(
      rest.repos.getLatestRelease({ ...there, headers: { "if-none-match": headers.etag } }),
      304,
    );
  });

  it("goes from draft through upload to published", async () => {
    const { github, repo, heard, bot, rest } = await setUp();
    const { data } = await rest.repos.createRelease({ ...at, tag_name: "v1", draft: true });
    const upload = () => bot.request(`POST ${data.upload_url}`, { name: "a.tgz", data: "bytes" });
    const asset = await upload();
    await refused(upload(), 422);
    await rest.repos.updateRelease({ ...at, release_id: data.id, draft: false });
    const headers = { accept: "application/octet-stream" };
    const download = await bot.request(asset.data.url, { headers });
    expect(Buffer.from(download.data).toString()).toBe("bytes");
    expect(await repo.git("tag")).toBe("v1");
    await github.delivered();
    expect(heard).toContain("release published by chartwright[bot]");
  });
});

describe("faults", () => {
  it("lists a failed delivery under an id above 2^53 and sends it again", async () => {
    const { github, repo, heard, app } = await setUp();
    const url = github.webhookUrl;
    github.webhookUrl = undefined;
    await repo.commit("main", { x: "1" });
    github.webhookUrl = url;
    const listed = await app.octokit.paginate("GET /app/hook/deliveries", { per_page: 1 });
    expect(listed.map(({ status_code }) => status_code)).toEqual([0, 200]);
    await app.octokit.request(`POST /app/hook/deliveries/${listed[0]?.id}/attempts`);
    await github.delivered();
    expect(heard.at(-1)).toBe("push refs/heads/main by maintainer");
  });

  it("holds and reorders deliveries", async () => {
    const { github, repo, heard } = await setUp();
    github.holdDeliveries();
    await repo.tag("v1");
    await repo.tag("v2");
    await github.releaseDeliveries((held) => held.reverse());
    expect(heard.slice(1).join()).toMatch(/v2.*v1/);
  });

  it("loses a response after performing the request", async () => {
    const { github, repo, rest } = await setUp();
    const remove = github.intercept(() => ({ status: 502, after: true }));
    await refused(rest.issues.create({ ...at, title: "Once" }), 502);
    remove();
    expect(repo.issues).toMatchObject([{ number: 1, user: "chartwright[bot]" }]);
    await rest.issues.listForRepo(at);
    expect(github.requests.at(-1)).toMatchObject({
      route: "/repos/{owner}/{repo}/issues",
      response: [{ title: "Once" }],
    });
    github.intercept(() => "drop");
    await refused(rest.repos.get(at), 500);
  });
});
