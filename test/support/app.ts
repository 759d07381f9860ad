import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { connectApp } from "../stand-in/connect.ts";
import { type Edits, type Pull, type Repository, startGitHub } from "../stand-in/github.ts";
import type { ReleaseOptions } from "../stand-in/repository.ts";
import { config } from "./workspace.ts";

export const OWL = "chartwright/main/owl";

/** One chart at 0.3.0 that holds two upstreams, `owl` and `fox`, both at v1.0.0. */
export function chartFiles(rest: object = {}, upstreams: Record<string, object> = {}) {
  const follow = (name: string) => ({
    updates: [{ value: "zoo/values.yaml", path: `${name}.tag` }],
    ...upstreams[name],
  });
  return {
    ...config({ owl: follow("owl"), fox: follow("fox") }, rest),
    "zoo/Chart.yaml": chartYaml("0.3.0"),
    "zoo/values.yaml": values("v1.0.0", "v1.0.0"),
  };
}

export const chartYaml = (version: string) =>
  `#!BuildTag: zoo:${version}\napiVersion: v2\nname: zoo\nversion: ${version}\n`;
export const values = (owl: string, fox: string, replicas = 1) =>
  `owl:\n  tag: ${owl}\n\nreplicas: ${replicas}\n\nfox:\n  tag: ${fox}\n`;

/** The real App, installed on `acme` at a stand-in GitHub that has `charts`, `owl` and `fox`. */
export async function world(files: Edits = chartFiles(), env: Record<string, string> = {}) {
  const github = await startGitHub();
  const data = await mkdtemp(join(tmpdir(), "chartwright-app-"));
  let app: Awaited<ReturnType<typeof connectApp>> | undefined;
  const stop = async () => {
    await app?.close();
    app = undefined;
  };
  onTestFinished(async () => {
    await stop();
    await github.close();
    await rm(data, { recursive: true, force: true });
  });
  const upstream = async (name: string) => {
    const repository = await github.createRepository(name, { files: { "README.md": "" } });
    await repository.release("v1.0.0", { publishedAt: "2020-01-01T00:00:00Z" });
    return repository;
  };
  const [owl, fox] = [await upstream("acme/owl"), await upstream("acme/fox")];
  const charts = await github.createRepository("acme/charts", { files });
  await github.install("acme");
  const rest = async () => app?.rest();
  const start = async () => {
    app = await connectApp(github, data, env);
    await rest();
  };
  await start();

  /** Does something as a person, and waits until the App has done all that follows. */
  const after = async <Value>(action: Promise<Value>) => {
    const value = await action;
    await rest();
    return value;
  };
  const open = (repository = charts) => repository.pulls.filter(({ state }) => state === "open");
  const dashboard = (repository = charts) => one(repository.issues);
  return {
    github,
    data,
    owl,
    fox,
    charts,
    upstream,
    start,
    stop,
    rest,
    after,
    open,
    dashboard,
    /** The one open pull request, or the one of this branch. */
    pull: (branch?: string, repository = charts) =>
      one(open(repository).filter(({ head }) => head === (branch ?? head))),
    release: (repository: Repository, tag: string, options?: ReleaseOptions) =>
      after(repository.release(tag, options)),
    /** Comments, and gives the App's last comment there. */
    async say(at: { number: number }, text: string, by?: string) {
      await after(charts.comment(at.number, text, { by }));
      return botComments(charts.issue(at.number)).at(-1) ?? "";
    },
    /** Has the App look again, with nothing changed. */
    async again() {
      await stop();
      await start();
    },
    /** What the App writes to GitHub while this runs. */
    async writes(during: () => Promise<unknown>) {
      const from = github.requests.length;
      await during();
      return github.requests
        .slice(from)
        .filter(({ method, git, push, path }) =>
          git ? push : method !== "GET" && !path.endsWith("/access_tokens"),
        )
        .map(({ method, path }) => `${method} ${path}`);
    },
    /** What the base would hold once this pull request is merged. */
    async merged({ base, head }: Pull, path: string, repository = charts) {
      return repository.read(await repository.git("merge-tree", "--write-tree", base, head), path);
    },
    commits: async (branch: string) =>
      (await charts.git("log", "--format=%an: %s", `main..${branch}`)).split("\n").reverse(),
  };
}

export function botComments({ comments }: Pick<Pull, "comments">): string[] {
  return comments.filter(({ user }) => user === "chartwright[bot]").map(({ body }) => body);
}

/** Our check run on a commit, as it stands. */
export function checkRunOn({ checkRuns }: Repository, sha: string) {
  return checkRuns.findLast(({ app, headSha }) => app === "chartwright" && headSha === sha);
}

export function one<Item>(items: Item[]): Item {
  const [item] = items;
  if (item === undefined || items.length > 1) throw new Error(`Found ${items.length}, not one`);
  return item;
}
