import assert from "node:assert";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startGitHub } from "../test/stand-in/github.ts";
import { CHARTWRIGHT, type Figures, type Job, measure } from "./measure.ts";
import { assets, HELD, NEXT, repository } from "./provider.ts";

/** A provider release is applied to two charts. Both releases' assets are read and compared. */
export async function bump(folder: string): Promise<Figures[]> {
  const [cwd, mirror] = [join(folder, "repository"), join(folder, "mirror")];
  const files = repository();
  const github = await startGitHub();
  try {
    const owl = await github.createRepository("acme/owl", { files: { README: "" } });
    for (const tag of [HELD, NEXT]) {
      write(join(mirror, "owl", tag, "assets"), assets(tag));
      await owl.release(tag, { assets: assets(tag) });
    }
    const job = (name: string, ...args: string[]): Job => ({
      name,
      args: [CHARTWRIGHT, "bump", ...args],
      cwd,
      env: { GITHUB_API_URL: github.apiUrl },
      prepare: () => write(cwd, files),
      verify: (stdout) => assert.match(stdout, /(Wrote|Would write) 5 files/),
    });
    return await measure([
      { name: "chartwright --version", args: [CHARTWRIGHT, "--version"] },
      { ...job("bump --mirror", "--mirror", mirror), goal: { timesBareNode: 8, megabytes: 120 } },
      job("bump --mirror --dry-run", "--mirror", mirror, "--dry-run"),
      job("bump, GitHub on loopback"),
    ]);
  } finally {
    await github.close();
  }
}

export function write(root: string, files: Record<string, string | Buffer>): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}
