import { ConfigError } from "../config/load.ts";
import { Templates } from "../messages/templates.ts";
import { findingOf, isError } from "../model/finding.ts";
import type { Diagnosis } from "../server/doctor/diagnosis.ts";
import { checkGitea } from "../server/doctor/gitea.ts";
import { checkApp } from "../server/doctor/github-app.ts";
import { checkGit, checkHelm, checkRehearsal } from "../server/doctor/programs.ts";
import { checkSigningKeys } from "../server/doctor/signing-keys.ts";
import { checkEmbeddedQueue, checkFolder, checkRedis } from "../server/doctor/storage.ts";
import { isRehearsing, readSettings, type Settings } from "../server/settings.ts";
import { type CliContext, type CommandResult, EXIT, printable } from "./context.ts";
import { withDotEnv } from "./dot-env.ts";

export async function doctor(cli: CliContext): Promise<CommandResult> {
  const env = withDotEnv(cli);
  const helm = env.CHARTWRIGHT_HELM?.trim() || "helm";
  const diagnoses = [
    await checkGit(env.PATH),
    await checkHelm(helm, env.PATH, cli.cwd),
    await checkRehearsal(helm, isRehearsing(env), env.PATH, cli.cwd),
    ...(await checkServer(env, cli.cwd)),
    ...(await checkSigningKeys(env.CHARTWRIGHT_SIGNING_KEYS)),
  ];
  const checks = diagnoses.map(({ name, found, findings }) => {
    const state = findings.some(isError) ? "error" : findings.length > 0 ? "warning" : "ok";
    return { name, state, found };
  });
  const findings = diagnoses.flatMap((diagnosis) => diagnosis.findings);
  const lines = checks.map(
    ({ name, state, found }) => `${state.padEnd(9)}${name.padEnd(15)}${printable(found)}\n`,
  );
  const exit = findings.some(isError) ? EXIT.failed : EXIT.done;
  return { exit, json: { checks }, text: lines.join(""), findings };
}

async function checkServer(env: NodeJS.ProcessEnv, cwd: string): Promise<Diagnosis[]> {
  let settings: Settings;
  try {
    settings = readSettings(env, cwd);
    new Templates(settings.CHARTWRIGHT_TEMPLATES);
  } catch (error) {
    const findings = error instanceof ConfigError ? error.findings : [findingOf(error)];
    return [
      { name: "settings", found: "wrong, so the forge and the queue are unchecked", findings },
    ];
  }
  const { CHARTWRIGHT_DATA: folder, REDIS_URL: redis } = settings;
  return [
    { name: "settings", found: "complete", findings: [] },
    ...(await (settings.forge === "gitea" ? checkGitea(settings) : checkApp(settings))),
    checkFolder(folder),
    redis ? await checkRedis(redis) : checkEmbeddedQueue(folder),
  ];
}
