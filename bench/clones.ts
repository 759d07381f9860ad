import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { CHARTWRIGHT } from "./measure.ts";

const OUTPUT = { encoding: "utf8", maxBuffer: 2 ** 30 } as const;

/** The clones in a folder, each named `OWNER+NAME`. */
export function clonesIn(folder: string): { name: string; clone: string }[] {
  return readdirSync(folder).map((name) => ({ name, clone: join(folder, name) }));
}

export function git(clone: string, ...args: string[]): string {
  return execFileSync("git", ["-C", clone, "-c", "core.quotePath=false", ...args], OUTPUT);
}

/** Writes a commit's files into a folder that is no repository. */
export function unpack(clone: string, commit: string, folder: string, ...paths: string[]): void {
  mkdirSync(folder, { recursive: true });
  const args = ["-C", clone, "archive", commit, ...paths];
  const input = execFileSync("git", args, { maxBuffer: OUTPUT.maxBuffer });
  execFileSync("tar", ["-x", "-C", folder], { input });
}

export function inScratch<T>(work: (folder: string) => T): T {
  const folder = mkdtempSync(join(tmpdir(), "chartwright-bench-"));
  try {
    return work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function chartwright(cwd: string, ...args: string[]): { stdout: string; stderr: string } {
  return spawnSync(process.execPath, [CHARTWRIGHT, ...args], {
    ...OUTPUT,
    cwd,
    env: { PATH: process.env.PATH },
  });
}

const listed = z.object({
  file: z.string(),
  line: z.number(),
  source: z.string().nullish(),
  held: z.string().nullish(),
  state: z.string(),
  reason: z.string().nullish(),
});
export type Listed = z.infer<typeof listed>;

export function listReferences(tree: string): Listed[] {
  const { stdout } = chartwright(tree, "outdated", "--offline", "--json");
  return z.object({ references: z.array(listed) }).parse(JSON.parse(stdout)).references;
}
