import { once } from "node:events";
import { startApp } from "../bot/app/app.ts";
import { readSettings } from "../bot/app/settings.ts";
import { withDotEnv } from "./dot-env.ts";
import { EXIT, type Outcome, type Terminal } from "./terminal.ts";

export async function serve(terminal: Terminal): Promise<Outcome> {
  const app = await startApp(readSettings(withDotEnv(terminal), terminal.cwd));
  await Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  await app.close();
  return { exit: EXIT.done, json: {}, text: "", findings: [] };
}
