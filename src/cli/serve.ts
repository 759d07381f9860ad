import { once } from "node:events";
import { startApp } from "../server/app.ts";
import { readSettings } from "../server/settings.ts";
import { type CliContext, type CommandResult, EXIT } from "./context.ts";
import { withDotEnv } from "./dot-env.ts";

/** Longer than jobs are given, and shorter than the 30 s after which Kubernetes kills. */
const SHUTDOWN_MS = 15_000;

export async function serve(cli: CliContext): Promise<CommandResult> {
  // Heard from the first, or a signal during the start would end the process with jobs running.
  const stopped = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  const [env, { cwd }] = [withDotEnv(cli), cli];
  const app = await startApp(readSettings(env, cwd), { env, cwd });
  await stopped;
  // The server's own requests to a silent GitHub would hold it for minutes. Their jobs stay queued.
  setTimeout(() => process.exit(EXIT.done), SHUTDOWN_MS).unref();
  await app.close();
  return { exit: EXIT.done, json: {}, text: "", findings: [] };
}
