import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { rm, stat, truncate, writeFile } from "node:fs/promises";

const MEGABYTES = 24;

/** A small disk at `folder`, which only programs started with `prefix` see. It needs no root. */
export async function mountVolume(folder: string) {
  mkdirSync(folder, { recursive: true });
  const script = `mount -t tmpfs -o size=${MEGABYTES}m volume "$0" && echo && read -r _`;
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", script, folder]);
  const ended = once(holder, "close");
  await Promise.race([once(holder.stdout, "data"), ended]);
  if (holder.exitCode !== null) throw new Error(`No disk could be mounted at ${folder}`);
  const ballast = `/proc/${holder.pid}/root${folder}/ballast`;
  return {
    prefix: ["nsenter", `--target=${holder.pid}`, "--user", "--mount", "--preserve-credentials"],
    async fill(bytesLeft = 0) {
      await writeFile(ballast, Buffer.alloc(MEGABYTES * 2 ** 20 + 1)).catch((error) => {
        if (error.code !== "ENOSPC") throw error;
      });
      if (bytesLeft > 0) await truncate(ballast, (await stat(ballast)).size - bytesLeft);
    },
    free: () => rm(ballast),
    async close() {
      holder.kill();
      await ended;
    },
  };
}

export type Volume = Awaited<ReturnType<typeof mountVolume>>;
