import { execFileSync } from "node:child_process";
import type { ChartBytes } from "../../src/charts/package-metadata.ts";

/** A clone that is only read. */
export class ReadClone {
  constructor(readonly gitDir: string) {}

  run(args: string[], input?: string): Buffer {
    return execFileSync("git", ["--git-dir", this.gitDir, "-c", "core.quotePath=false", ...args], {
      input,
      maxBuffer: 1 << 29,
      stdio: ["pipe", "pipe", "ignore"],
    });
  }

  lines(...args: string[]): string[] {
    return `${this.run(args)}`.split("\n").filter((line) => line);
  }

  /** The files at or below some paths of a commit, as far as the clone has them. */
  files(commit: string, ...paths: string[]): ChartBytes {
    const entries = this.lines("ls-tree", "-r", commit, "--", ...paths).map((line) =>
      line.split(/\s/),
    );
    const blobs = entries.filter(([mode]) => mode?.startsWith("100"));
    const all = this.run(["cat-file", "--batch"], blobs.map(([, , id]) => `${id}\n`).join(""));
    const files: ChartBytes = new Map();
    let at = 0;
    for (const [, , , ...path] of blobs) {
      const start = all.indexOf("\n", at) + 1;
      const size = Number(all.toString("latin1", at, start).split(" ")[2]);
      at = Number.isNaN(size) ? start : start + size + 1;
      if (!Number.isNaN(size)) files.set(path.join(" "), all.subarray(start, start + size));
    }
    return files;
  }
}
