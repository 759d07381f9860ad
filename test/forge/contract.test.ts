import { describe, expect, type TestContext, test } from "vitest";
import { connectToGitea } from "../../src/forge/gitea/forge.ts";
import { connectWithToken } from "../../src/forge/github/forge.ts";
import { IssueGone } from "../../src/forge/issues.ts";
import { Http } from "../../src/net/http.ts";
import { GiteaRepo } from "../gitea/repository.ts";
import { until } from "../gitea/server.ts";
import { SMALL_PAGES, sharedGitea } from "../gitea/shared.ts";
import { startGitHub } from "../stand-in/github.ts";

// What bot/ and publish/ count on, asked of each forge in the same words.

const FILES = { "a.txt": "a\n", "b/c.txt": "c\n", "b/d.txt": "d\n", ".github/x.yml": "x: 1\n" };
const shared = sharedGitea(SMALL_PAGES);

async function onGitHub(context: TestContext, name: string) {
  const github = await startGitHub();
  context.onTestFinished(() => github.close());
  const repo = await github.createRepository(`acme/${name}`, { files: FILES });
  const token = github.installationToken(await github.install("acme"));
  const access = { apiUrl: github.apiUrl, http: new Http(), token, writeIntervalMs: 0 };
  return {
    forge: await connectWithToken(access, { owner: "acme", repo: name }),
    person: "maintainer",
    commit: (branch, files) => repo.commit(branch, files),
    deleteBranch: (branch) => repo.deleteBranch(branch),
    close: (number) => repo.close(number),
    openIssue: (body) => repo.openIssue({ title: "Mine", body }),
    comment: (number, body) => repo.comment(number, body),
    status: (commit, state, context) => repo.status(commit, state, { context }),
    labels: async (number) => repo.pull(number).labels,
  };
}

async function onGitea(context: TestContext, name: string) {
  const { gitea, bot } = await shared(context);
  const repo = await GiteaRepo.create(gitea, `acme/${name}`, FILES);
  await repo.allow(bot, "admin");
  const site = { url: gitea.url, token: bot.token, http: new Http() };
  const allowed = { CHARTWRIGHT_PUBLIC_MAY_READ: [], CHARTWRIGHT_PRIVATE_MAY_READ: [] };
  return {
    forge: (await connectToGitea(site, repo.fullName, allowed))?.forge,
    person: "keeper",
    commit: (branch, files) => repo.commit(branch, files),
    deleteBranch: (branch) => repo.git(["push", "origin", `:${branch}`]),
    close: (number) => repo.call("PATCH", `/pulls/${number}`, { state: "closed" }),
    openIssue: (body) => repo.call("POST", "/issues", { title: "Mine", body }),
    comment: (number, body) => repo.comment(number, body),
    status: (commit, state, context) => repo.status(commit, state, context),
    labels: async (number) => (await repo.get(`/pulls/${number}`)).labels.map(({ name }) => name),
  };
}

describe.for([
  ["GitHub", onGitHub],
  ["Gitea", onGitea],
] as const)("%s", { timeout: 180_000 }, ([name, start]) => {
  test("a pull request is drafted, reworded, labelled and merged at one head", async (context) => {
    const { forge, person, ...people } = await start(context, "pulls");
    const { pulls } = forge;
    const stale = await people.commit("bot/one", { "a.txt": "b\n" });
    const fields = { base: "main", branch: "bot/one", title: "One", body: "<!-- kept -->\nText" };
    const made = await pulls.create({ ...fields, draft: true });
    const { number } = made;
    const author = forge.botUser.login;
    const open = { ...fields, author, head: stale, state: "open", isFromFork: false };
    expect(made).toMatchObject({ ...open, draft: true });
    expect(await pulls.open()).toEqual([made]);
    await expect(pulls.create({ ...fields, draft: false })).rejects.toThrow();

    const reworded = await pulls.update(number, { title: "Two" });
    expect(reworded).toMatchObject({ title: "Two", body: fields.body, draft: true });
    expect((await pulls.merge(number, stale)).merged).toBe(false);
    expect(await pulls.setDraft(reworded, false)).toBe(true);
    expect(await pulls.get(number)).toMatchObject({ title: "Two", draft: false });

    await pulls.label(number, ["charts"]);
    await pulls.label(number, ["charts", "routine"]);
    expect((await people.labels(number)).toSorted()).toEqual(["charts", "routine"]);
    expect(await pulls.requestReview(number, [person])).toBe(true);
    expect(await pulls.requestReview(number, ["stranger"])).toBe(false);

    const more = { "e.txt": "e", "f.txt": "f", "g.txt": "g" };
    const head = await people.commit("bot/one", more);
    const paths = ["a.txt", ...Object.keys(more)];
    await until("the push", async () => (await pulls.changedPaths(number)).length > 1);
    expect(await pulls.changedPaths(number)).toEqual(paths);
    expect(await pulls.isQueued(made)).toBe(false);
    const mergeAt = (at) =>
      until("a verdict", () => pulls.merge(number, at).then((got) => !got.isPassing && got));
    expect(await mergeAt(stale)).toEqual({ merged: false });
    expect(await mergeAt(head)).toEqual({ merged: true });
    expect(await pulls.mergedBy(await forge.tip("main"))).toEqual({ number, title: "Two" });

    // Were a later push taken for what was merged, it would be deleted with its branch.
    await people.commit("bot/one", { "h.txt": "h" });
    expect(await pulls.open()).toEqual([]);
    expect(await pulls.endedFrom("bot/one")).toMatchObject([{ number, state: "merged", head }]);
  });

  test("ended pull requests are found by their branch, even once it is gone", async (context) => {
    const { forge, ...people } = await start(context, "ended");
    const { pulls } = forge;
    for (const branch of ["one", "one-more"]) await people.commit(branch, { [branch]: "" });
    const numbers: number[] = [];
    for (const branch of ["one", "one", "one-more", "one-more", "one-more"]) {
      const fields = { base: "main", branch, title: branch, body: "", draft: false };
      const { number } = await pulls.create(fields);
      await people.close(number);
      numbers.unshift(number);
    }
    await people.deleteBranch("one");
    const ended = await pulls.endedFrom("one");
    expect(ended).toMatchObject(
      numbers.slice(3).map((number) => ({ number, branch: "one", state: "closed" })),
    );
    expect(ended.filter(({ isClosedByUs }) => isClosedByUs)).toEqual([]);
  });

  test("only our own issues and comments are taken for ours", async (context) => {
    const { forge, person, ...people } = await start(context, "issues");
    const { issues } = forge;
    const find = () => issues.findOurs((body) => body.includes("mark"), { isExpected: true });
    await people.openIssue("mark");
    expect(await find()).toEqual([]);
    const made = [];
    for (const body of ["mark 1", "other", "mark 2", "other", "mark 3"])
      made.push(await issues.create({ title: "Ours", body }));
    const [{ number }] = made;
    await issues.close(number);
    await issues.close(made[2].number);
    await issues.edit(number, "mark 0");
    expect(await find()).toEqual([{ number, body: "mark 0" }, made[4]]);

    const { id } = await people.comment(number, "Theirs");
    await issues.acknowledge({ id });
    await issues.acknowledge({ id });
    await issues.acknowledge({ id: 99_999 });
    for (const body of "1234") await issues.comment(number, body);
    await issues.editComment((await issues.ourComments(number))[0].id, "0");
    expect((await issues.ourComments(number)).map(({ body }) => body)).toEqual([..."0234"]);
    await expect(issues.ourComments(999)).rejects.toThrow(IssueGone);
    expect([await forge.mayWrite(person), await forge.mayWrite("stranger")]).toEqual([true, false]);
  });

  test("checks have passed only if all of other people's have", async (context) => {
    const { forge, status } = await start(context, "checks");
    const { checks } = forge;
    const commit = await forge.tip("main");
    expect(await checks.lastReport(commit)).toBeUndefined();
    const result = { title: "Fine", summary: "Fine.", annotations: [], hasFindings: false };
    await checks.report(commit, { ...result, id: "early", state: "pending" });
    await checks.report(commit, { ...result, id: "first", state: "failure" });
    await checks.report(commit, { ...result, id: "second", state: "success" });
    expect(await checks.lastReport(commit)).toBe("second");
    expect(await checks.standing(commit)).toEqual({ hasPassed: false, failed: [], running: [] });

    await status(commit, "failure", "a");
    for (const name of "bcdefg") await status(commit, "success", name);
    await status(commit, "pending", "h");
    const waiting = { hasPassed: false, failed: ["a"], running: ["h"] };
    expect(await checks.standing(commit)).toEqual(waiting);
    for (const name of "ah") await status(commit, "success", name);
    expect(await checks.standing(commit)).toEqual({ hasPassed: true, failed: [], running: [] });
  });

  test("a release is drafted, given its archive and published; files are read", async (context) => {
    const { forge } = await start(context, "releases");
    const { releases } = forge;
    const [commit, archive] = [await forge.tip("main"), Buffer.from([31, 139, 0, 255])];
    expect(await releases.latest()).toBeUndefined();
    const fields = { commit, body: "Notes", isPrerelease: false };
    const draft = await releases.createDraft({ ...fields, tag: "zoo/1.0.0+up2" });
    for (const tag of "abc") await releases.createDraft({ ...fields, tag });
    expect(await releases.list()).toHaveLength(4);
    await releases.uploadArchive(draft, "zoo-1.0.0.tgz", archive);
    await expect(releases.uploadArchive(draft, "zoo-1.0.0.tgz", archive)).rejects.toThrow();
    await releases.uploadArchive(draft, "spare.tgz", archive);
    const { assets } = await releases.reread(draft);
    await releases.removeAsset(assets.find(({ name }) => name === "spare.tgz"));
    const published = await releases.publish(draft, true);
    const asset = { name: "zoo-1.0.0.tgz", isComplete: true };
    expect(published).toMatchObject({ isDraft: false, body: "Notes", assets: [asset] });
    expect(await releases.byTag("zoo/1.0.0+up2")).toEqual(published);
    expect(await releases.latest()).toEqual(published);
    expect(await releases.byTag("zoo")).toBeUndefined();
    expect(await releases.download(published.assets[0])).toEqual(archive);

    expect(forge.name).toBe(name);
    expect([...(await forge.files()).keys()].sort()).toEqual(Object.keys(FILES).sort());
    expect(await forge.files(commit)).toEqual(await forge.files());
    await expect(forge.tip("ma")).rejects.toThrow();
    const [reader, path] = [await forge.other("acme/releases"), ".github/x.yml"];
    expect(await reader.findFile(".github", [path])).toEqual({ path, text: "x: 1\n" });
    expect(await reader.findFile("c", [path])).toBeUndefined();
    expect(await reader.pullOfTag("zoo/1.0.0+up2")).toBeUndefined();
    expect(await (await forge.other("acme/none")).findFile(".github", [path])).toBeUndefined();
  });
});
