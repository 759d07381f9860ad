// Objects are read and written in git's loose format, because a spawn for each would dominate
// the time of every test.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { deflateSync, inflateSync } from "node:zlib";
import { isolatedEnvironment } from "./run.ts";

export interface GitObject {
  type: string;
  bytes: Buffer;
}

const CONFIG = `[core]
  repositoryformatversion = 0
  bare = true
  fsync = none
[gc]
  auto = 0
[maintenance]
  auto = false
[transfer]
  unpackLimit = 1000000
[receive]
  autogc = false
  hideRefs = refs/pull
[http]
  receivepack = true
[uploadpack]
  allowFilter = true
  allowAnySHA1InWant = true
`;

/** A fork shares its parent's objects, as on GitHub. */
export function initBare(gitDir: string, defaultBranch: string, parentDir?: string): void {
  fs.mkdirSync(join(gitDir, "refs"), { recursive: true });
  if (parentDir) fs.symlinkSync(join(parentDir, "objects"), join(gitDir, "objects"));
  else fs.mkdirSync(join(gitDir, "objects", "pack"), { recursive: true });
  fs.writeFileSync(join(gitDir, "HEAD"), `ref: refs/heads/${defaultBranch}\n`);
  fs.writeFileSync(join(gitDir, "config"), CONFIG);
}

const loosePath = (gitDir: string, sha: string) =>
  join(gitDir, "objects", sha.slice(0, 2), sha.slice(2));

export function writeObject(gitDir: string, type: string, bytes: Buffer): string {
  const framed = Buffer.concat([Buffer.from(`${type} ${bytes.length}\0`), bytes]);
  const sha = createHash("sha1").update(framed).digest("hex");
  const path = loosePath(gitDir, sha);
  if (fs.existsSync(path)) return sha;
  fs.mkdirSync(dirname(path), { recursive: true });
  replaceFile(gitDir, path, deflateSync(framed, { level: 1 }));
  return sha;
}

/** A git process serving the same repository must never see half a file. */
export function replaceFile(gitDir: string, path: string, content: string | Buffer): void {
  const draft = join(gitDir, "incoming");
  fs.writeFileSync(draft, content);
  fs.renameSync(draft, path);
}

export function findObject(gitDir: string, sha: string): GitObject | undefined {
  if (!/^[0-9a-f]{40}$/.test(sha)) return undefined;
  const path = loosePath(gitDir, sha);
  if (!fs.existsSync(path)) return findPacked(gitDir, sha);
  const framed = inflateSync(fs.readFileSync(path));
  return {
    type: framed.toString("latin1", 0, framed.indexOf(" ")),
    bytes: framed.subarray(framed.indexOf(0) + 1),
  };
}

export function readObject(gitDir: string, sha: string): Buffer {
  const object = findObject(gitDir, sha);
  if (!object) throw new Error(`${gitDir} has no object ${sha}`);
  return object.bytes;
}

// Pushes are always unpacked, so this spawns only after a test has repacked the repository.
function findPacked(gitDir: string, sha: string): GitObject | undefined {
  if (fs.readdirSync(join(gitDir, "objects", "pack")).length === 0) return undefined;
  const { stdout } = spawnSync("git", ["cat-file", "--batch"], {
    cwd: gitDir,
    env: isolatedEnvironment,
    input: `${sha}\n`,
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  const headerEnd = stdout.indexOf("\n");
  const [, type = "missing"] = stdout.toString("latin1", 0, headerEnd).split(" ");
  return type === "missing" ? undefined : { type, bytes: stdout.subarray(headerEnd + 1, -1) };
}
