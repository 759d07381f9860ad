import { once } from "node:events";
import { startApp } from "../server/app.ts";
import { readSettings } from "../server/settings.ts";
import { type CliContext, type CommandResult, EXIT } from "./context.ts";
import { withDotEnv } from "./dot-env.ts";

export async function serve(cli: CliContext): Promise<CommandResult> {
  // Heard from the first, or a signal during the start would end the process with jobs running.
  const stopped = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  const [env, { cwd }] = [withDotEnv(cli), cli];
  const app = await startApp(readSettings(env, cwd), { env, cwd });
  await stopped;
  await app.close();
  return { exit: EXIT.done, json: {}, text: "", findings: [] };
}
