import { appendFileSync, chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "dotenv";
import type { ProcessIO } from "./context.ts";

/** The environment, over the `.env` of the working folder. */
export function withDotEnv({ cwd, env }: ProcessIO): NodeJS.ProcessEnv {
  const path = join(cwd, ".env");
  return { ...(existsSync(path) && parse(readFileSync(path))), ...env };
}

export function addToDotEnv({ cwd }: ProcessIO, variables: Record<string, string>): void {
  const path = join(cwd, ".env");
  const lines = Object.entries(variables).map(
    ([name, value]) => `${name}=${JSON.stringify(value)}`,
  );
  if (existsSync(path)) chmodSync(path, 0o600);
  appendFileSync(path, `\n${lines.join("\n")}\n`, { mode: 0o600 });
}
