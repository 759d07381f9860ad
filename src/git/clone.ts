import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import type { BranchHistory } from "../model/history.ts";
import { memo } from "../model/memo.ts";
import type { FileChange } from "../model/plan.ts";
import { type Commit, LOG_OPTIONS, parseLog } from "./commit-log.ts";
import type { Identity, TokenSource } from "./credentials.ts";
import { type GitOptions, git } from "./git.ts";
import { GitTree } from "./git-tree.ts";
import { gitHistory } from "./history.ts";
import { ObjectReader } from "./objects.ts";

export interface NewCommit {
  parents: string[];
  /** The tree to start from, if not the first parent's. */
  tree?: string;
  changes: readonly Pick<FileChange, "path" | "after">[];
  message: string;
  author: Identity;
}

export interface ChangedPaths {
  id: string;
  parent?: string;
  paths: string[];
}

/** git is ended when it falls silent, and only with both options does it report all of a download. */
const FETCH = ["fetch", "--keep", "--progress"];

/** Someone pushed to the branch after we had looked at it. */
export class LeaseBroken extends Error {}

/** A cached bare clone. It may be deleted at any time between jobs. */
export class Clone {
  readonly #objects: ObjectReader;
  /** The first parent of each commit that was made here. */
  readonly #parents = new Map<string, string | undefined>();

  constructor(
    private readonly folder: string,
    private readonly url: string,
    private readonly token: TokenSource,
  ) {
    this.#objects = new ObjectReader(folder);
  }

  get exists(): boolean {
    return existsSync(this.folder);
  }

  /** Fetches, and gives the tip of each branch. */
  async refresh(): Promise<Map<string, string>> {
    const wasCached = this.exists;
    if (!wasCached) await this.#create();
    try {
      await this.#remote([
        ...FETCH,
        "--prune",
        "--no-tags",
        this.url,
        "+refs/heads/*:refs/heads/*",
      ]);
    } catch (error) {
      // A process that was killed leaves locks and half-written objects behind.
      if (
        !wasCached ||
        !/\.lock|corrupt|bad object|not a git repository|is empty/i.test(String(error))
      )
        throw error;
      await rm(this.folder, { recursive: true, force: true });
      return this.refresh();
    }
    const { out } = await this.#git([
      "for-each-ref",
      "--format=%(objectname) %(refname:strip=2)",
      "refs/heads",
    ]);
    return new Map(
      Array.from(out.matchAll(/^(\w+) (.+)$/gm), ([, id = "", name = ""]) => [name, id]),
    );
  }

  /** Fetches one branch, and gives its tip if it exists. */
  async fetchBranch(name: string): Promise<string | undefined> {
    if (!this.exists) await this.#create();
    const ref = `refs/heads/${name}`;
    try {
      await this.#remote([...FETCH, "--no-tags", "--", this.url, `+${ref}:${ref}`]);
    } catch (error) {
      if (/couldn't find remote ref/.test(String(error))) return undefined;
      throw error;
    }
    return (await this.#git(["rev-parse", "--verify", ref])).out.trim();
  }

  /** The first-parent commits that change what the pathspecs name, newest first. */
  async firstParents(range: string, pathspecs: string[]): Promise<ChangedPaths[]> {
    const shown = ["-z", "--name-only", "--no-renames", "--format=%x01%H %P"];
    const args = [
      "log",
      "--first-parent",
      "--diff-merges=first-parent",
      ...shown,
      range,
      "--",
      ...pathspecs,
    ];
    const { out } = await this.#git(args, { hasPathspecs: true });
    return out
      .split("\x01")
      .slice(1)
      .map((record) => {
        const [head = "", ...paths] = record.split("\0");
        const [id = "", parent] = head.split(" ");
        return {
          id,
          parent: parent || undefined,
          paths: paths.map((path) => path.replace(/^\n/, "")).filter((path) => path),
        };
      });
  }

  readonly tree = memo(
    async (id): Promise<GitTree> =>
      new GitTree((await this.#git(["ls-tree", "-r", "-l", "-z", id])).out, this.#objects),
  );

  history(tip: string): BranchHistory {
    return gitHistory(this.folder, this.#objects, tip);
  }

  async treeId(commit: string): Promise<string | undefined> {
    return (await this.#objects.read(`${commit}^{tree}`))?.id;
  }

  async committedAt(commit: string): Promise<Date> {
    return new Date(Number((await this.#git(["log", "-1", "--format=%ct", commit])).out) * 1000);
  }

  /** The commits of `head` that `base` lacks, newest first. */
  async commitsBetween(base: string, head: string): Promise<Commit[]> {
    return parseLog((await this.#git(["log", ...LOG_OPTIONS, `${base}..${head}`])).out);
  }

  /** The lines that commits of `head`, and not of `base`, added to a file. */
  linesAdded(base: string, head: string, path: string): Promise<string[]> {
    return this.#added(`${base}..${head}`, "--", path);
  }

  /** The lines that a branch's own last changes to a file added, those since undone among them. */
  linesOnceHeld(tip: string, path: string): Promise<string[]> {
    return this.#added("--first-parent", "--max-count=50", tip, "--", path);
  }

  async mergeBase(a: string, b: string): Promise<string | undefined> {
    return (await this.#git(["merge-base", a, b], { tolerate: [1] })).out.trim() || undefined;
  }

  /** What merging would give. The tree has conflict markers in the files that are listed. */
  async merge(ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    const ahead = this.#parents.get(theirs) === ours && (await this.treeId(theirs));
    if (ahead) return { tree: ahead, conflicts: [] };
    const args = [
      "merge-tree",
      "--write-tree",
      "--name-only",
      "--no-messages",
      "--allow-unrelated-histories",
      "-z",
      ours,
      theirs,
    ];
    const [tree = "", ...conflicts] = (await this.#git(args, { tolerate: [1] })).out.split("\0");
    return { tree, conflicts: conflicts.filter((path) => path !== "") };
  }

  async commit({ parents, tree, changes, message, author }: NewCommit): Promise<string> {
    const data = (bytes: Buffer): (string | Buffer)[] => [`data ${bytes.length}\n`, bytes, "\n"];
    const ref = "refs/chartwright/scratch";
    const stream = [
      `commit ${ref}\nmark :1\ncommitter ${author.login} <${author.email}> ${Math.floor(Date.now() / 1000)} +0000\n`,
      ...data(Buffer.from(message)),
      ...parents.map((parent, index) => `${index === 0 ? "from" : "merge"} ${parent}\n`),
      ...(tree ? [`M 040000 ${tree} ""\n`] : []),
      ...changes.flatMap(({ path, after }) => {
        const quoted = `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
        return after
          ? [`M ${after.executable ? 100755 : 100644} inline ${quoted}\n`, ...data(after.bytes)]
          : [`D ${quoted}\n`];
      }),
      // Resetting the ref leaves only objects behind, and so no lock for a crash to strand.
      `\nget-mark :1\nreset ${ref}\n\ndone\n`,
    ];
    const input = Buffer.concat(
      stream.map((part) => (typeof part === "string" ? Buffer.from(part) : part)),
    );
    const id = (await this.#git(["fast-import", "--quiet", "--done"], { input })).out.trim();
    this.#parents.set(id, parents[0]);
    return id;
  }

  /** The id of a tree with some files changed. */
  async treeWith(tree: string, changes: NewCommit["changes"]): Promise<string | undefined> {
    const author = { login: "chartwright", email: "" };
    return this.treeId(await this.commit({ parents: [], tree, changes, message: "", author }));
  }

  /** Moves a ref only if it is still at `expected`; with none, only if it does not exist. */
  async push(commit: string | undefined, ref: string, expected: string | undefined): Promise<void> {
    try {
      await this.#remote([
        "push",
        "--quiet",
        `--force-with-lease=${ref}:${expected ?? ""}`,
        this.url,
        `${commit ?? ""}:${ref}`,
      ]);
    } catch (error) {
      if (!/stale info|cannot lock ref|failed to update ref|fetch first/.test(String(error)))
        throw error;
      throw new LeaseBroken(`${ref} moved while we worked on it`);
    }
  }

  /** Uploads a commit's objects without making a branch, for as long as `use` runs. */
  async withUploaded<Value>(commit: string, use: () => Promise<Value>): Promise<Value> {
    const ref = "refs/chartwright/upload";
    await this.#remote(["push", "--quiet", "--force", this.url, `${commit}:${ref}`]);
    try {
      return await use();
    } finally {
      await this.#remote(["push", "--quiet", this.url, `:${ref}`]);
    }
  }

  async fetchCommit(id: string): Promise<void> {
    await this.#remote([...FETCH, "--no-tags", this.url, id]);
  }

  close(): Promise<void> {
    return this.#objects.close();
  }

  async #added(...commits: string[]): Promise<string[]> {
    const { out } = await this.#git(["log", "--format=", "--patch", "--unified=0", ...commits]);
    return Array.from(out.matchAll(/^\+(?!\+\+)(.*)/gm), ([, line = ""]) => line);
  }

  async #create(): Promise<void> {
    const fresh = `${this.folder}.new`;
    await rm(fresh, { recursive: true, force: true });
    await mkdir(fresh, { recursive: true, mode: 0o700 });
    await git(fresh, ["init", "--quiet", "--bare"]);
    await rename(fresh, this.folder);
  }

  async #remote(args: string[]): Promise<void> {
    try {
      await this.#git(args, { token: await this.token() });
    } catch (error) {
      if (!/could not read Username|Authentication failed/.test(String(error))) throw error;
      await this.#git(args, { token: await this.token(true) });
    }
  }

  #git(args: string[], options?: GitOptions): ReturnType<typeof git> {
    return git(this.folder, args, options);
  }
}
