import { execFile } from "node:child_process";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { type Account, type Gitea, until } from "./server.ts";

type Files = Record<string, string | Buffer | { link: string }>;

/** What people do to a repository on a real Gitea. */
export class GiteaRepo {
  /** A checkout, with the repository as its `origin`. */
  readonly work: string;

  private constructor(
    readonly gitea: Gitea,
    readonly fullName: string,
  ) {
    this.work = join(gitea.folder, "work", fullName);
  }

  /** In an organisation that exists. */
  static async create(gitea: Gitea, fullName: string, files?: Files, fields: object = {}) {
    const [owner, name] = fullName.split("/");
    await gitea.call("POST", `/orgs/${owner}/repos`, { name, default_branch: "main", ...fields });
    const repo = new GiteaRepo(gitea, fullName);
    await mkdir(repo.work, { recursive: true });
    await repo.git(["init", "--quiet", "--initial-branch=main"]);
    await repo.git(["remote", "add", "origin", `${gitea.url}/${fullName}.git`]);
    if (!files) return repo;
    await repo.#push("main", files, "Add the first files", gitea.admin);
    await until(`${fullName} to have files`, async () => !(await repo.get("")).empty);
    return repo;
  }

  call(method: string, route: string, body?: object, by?: Account) {
    return this.gitea.call(method, `/repos/${this.fullName}${route}`, body, by);
  }

  get(route: string) {
    return this.call("GET", route);
  }

  async git(args: string[], { login, token } = this.gitea.admin): Promise<string> {
    const basic = Buffer.from(`${login}:${token}`).toString("base64");
    const config = [
      `user.name=${login}`,
      `user.email=${login}@example.invalid`,
      `http.extraHeader=Authorization: Basic ${basic}`,
    ].flatMap((setting) => ["-c", setting]);
    const options = { cwd: this.work, env: { PATH: process.env.PATH } };
    return (await promisify(execFile)("git", [...config, ...args], options)).stdout.trimEnd();
  }

  async allow({ login }: Account, permission: "read" | "write" | "admin"): Promise<void> {
    await this.call("PUT", `/collaborators/${login}`, { permission });
  }

  /** On top of the branch or, if that is new, of main. */
  async commit(branch: string, files: Files, { by = this.gitea.admin } = {}): Promise<string> {
    await this.git(["fetch", "--quiet", "--prune", "origin"]);
    const isKnown = await this.git(["branch", "--remotes", "--list", `origin/${branch}`]);
    await this.git(["checkout", "--quiet", "-B", branch, `origin/${isKnown ? branch : "main"}`]);
    return this.#push(branch, files, `Update ${Object.keys(files)[0]}`, by);
  }

  async read(branch: string, path: string): Promise<string> {
    await this.git(["fetch", "--quiet", "origin", branch]);
    return `${await this.git(["show", `FETCH_HEAD:${path}`])}\n`;
  }

  /** Its assets are there before it is published. */
  async release(tag: string, { assets = {}, notes = "", draft = false } = {}) {
    const fields = { tag_name: tag, name: tag, body: notes, target_commitish: "main", draft: true };
    const { id } = await this.call("POST", "/releases", fields);
    for (const [name, bytes] of Object.entries<string | Buffer>(assets))
      await this.upload(id, name, bytes);
    return this.call("PATCH", `/releases/${id}`, { draft });
  }

  upload(release: number, name: string, bytes: string | Buffer) {
    const route = `/releases/${release}/assets?name=${encodeURIComponent(name)}`;
    return this.call("POST", route, Buffer.from(bytes));
  }

  /** Oldest first. */
  async pulls(state = "open") {
    return (await this.get(`/pulls?state=${state}&sort=oldest`)) ?? [];
  }

  async issues() {
    return (await this.get("/issues?state=all&type=issues")) ?? [];
  }

  comment(number: number, body: string, by?: Account) {
    return this.call("POST", `/issues/${number}/comments`, { body }, by);
  }

  /** What one user has said there. */
  async said(number: number, login = "chartwright"): Promise<string[]> {
    const all = (await this.get(`/issues/${number}/comments`)) ?? [];
    return all.filter(({ user }) => user.login === login).map(({ body }) => body);
  }

  /** Waits for the answer to a comment. */
  answerTo(number: number, { id }: { id: number }): Promise<string> {
    return until(`the answer to comment ${id}`, async () =>
      (await this.said(number)).find((body) => body.includes(`"answer ${id}"`)),
    );
  }

  async status(commit: string, state: string, context = "ci"): Promise<void> {
    await this.call("POST", `/statuses/${commit}`, { state, context });
  }

  async #push(branch: string, files: Files, message: string, by: Account): Promise<string> {
    for (const [path, content] of Object.entries(files)) {
      const file = join(this.work, path);
      await mkdir(dirname(file), { recursive: true });
      if (typeof content === "string" || Buffer.isBuffer(content)) await writeFile(file, content);
      else await symlink(content.link, file);
    }
    await this.git(["add", "--all"]);
    await this.git(["commit", "--quiet", "--message", message], by);
    await this.git(["push", "--quiet", "origin", branch], by);
    return this.git(["rev-parse", "HEAD"]);
  }
}
