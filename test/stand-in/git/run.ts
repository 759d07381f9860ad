import { spawn } from "node:child_process";
import { once } from "node:events";
import { devNull } from "node:os";
import { buffer, text } from "node:stream/consumers";

export const isolatedEnvironment = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_TERMINAL_PROMPT: "0",
  GIT_AUTHOR_NAME: "maintainer",
  GIT_AUTHOR_EMAIL: "maintainer@example.com",
  GIT_COMMITTER_NAME: "maintainer",
  GIT_COMMITTER_EMAIL: "maintainer@example.com",
};

export async function spawnGit(
  cwd: string,
  args: string[],
  { env, input }: { env?: NodeJS.ProcessEnv; input?: Buffer } = {},
) {
  const child = spawn("git", args, { cwd, env: { ...isolatedEnvironment, ...env } });
  // git may exit without reading its input; its exit code tells the story.
  child.stdin.on("error", () => {});
  child.stdin.end(input);
  const [stdout, stderr] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return { code: child.exitCode, stdout, stderr };
}

export async function git(cwd: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await spawnGit(cwd, args);
  if (code !== 0) throw new Error(`git ${args.join(" ")} exited with ${code}: ${stderr.trim()}`);
  return stdout.toString().trim();
}
