import { rmSync } from "node:fs";
import type { JobCalls, SharedHost } from "../job-host.ts";
import { localRunner } from "../runner.ts";
import { readJobSettings } from "../settings.ts";
import { Channels, type ProcessCalls } from "./channel.ts";

// The program of a job's process. The server starts it, with a temporary folder of its own.

const [folder] = process.argv.slice(2);
if (!process.send || !folder) throw new Error("Only `chartwright serve` starts this.");

const channels = new Channels({
  send: (message) => process.send?.(message, undefined, undefined, () => {}),
  on: (event, listener) => process.on(event, listener),
});
const shared: SharedHost = {
  queue: channels.open<SharedHost["queue"]>("queue"),
  factStore: channels.open<SharedHost["factStore"]>("factStore"),
  reviews: channels.open<SharedHost["reviews"]>("reviews"),
  discoveries: channels.open<SharedHost["discoveries"]>("discoveries"),
  tokens: channels.open<SharedHost["tokens"]>("tokens"),
  caches: channels.open<SharedHost["caches"]>("caches"),
};
const runner = localRunner(readJobSettings(process.env, process.cwd()), shared.caches);
const calls: ProcessCalls = {
  async run(job, turn, channel): Promise<void> {
    const own = channels.open<JobCalls>(channel);
    await runner(job, turn, { ...shared, own }).finally(() => own.$close());
  },
};
channels.open("process", calls);

// systemd signals every process of a service, but it is for the server to end its jobs.
process.on("SIGTERM", () => {});
const end = (): void => {
  rmSync(folder, { recursive: true, force: true });
  process.kill(process.platform === "win32" ? process.pid : -process.pid, "SIGKILL");
};
if (process.connected) process.on("disconnect", end);
else end();
