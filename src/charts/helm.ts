import { execFile } from "node:child_process";
import { accessSync, constants, mkdirSync, statSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { Refusal } from "../model/finding.ts";
import { insidePath } from "../model/tree.ts";

const TIME_OUT_SECONDS = 30;
const MAX_OUTPUT_MIB = 64;

/** The path of the program that a command names, or nothing if it is not installed. */
export function findExecutable(command: string, path = "", cwd = "."): string | undefined {
  const folders = /[/\\]/.test(command) ? [cwd] : path.split(delimiter).filter(Boolean);
  const names = process.platform === "win32" ? [command, `${command}.exe`] : [command];
  return folders
    .flatMap((folder) => names.map((name) => resolve(cwd, folder, name)))
    .find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * Runs `helm template` on a fresh copy of plain files, so that there is no link to follow, and
 * with no environment, so that it finds no plugin, login or cluster.
 */
export async function helmTemplate(
  program: string,
  chart: ReadonlyMap<string, Buffer | string>,
  values: string,
  args: readonly string[],
): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), "chartwright-render-"));
  try {
    for (const [path, content] of chart) {
      if (!insidePath(path)) throw new Refusal("not-rendered", `${path} is no path in a chart`);
      mkdirSync(dirname(join(cwd, "chart", path)), { recursive: true });
      writeFileSync(join(cwd, "chart", path), content);
    }
    writeFileSync(join(cwd, "values.yaml"), values);
    return await run(program, ["template", ...args, "./chart", "--values", "values.yaml"], cwd);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

function run(program: string, args: string[], cwd: string): Promise<string> {
  const limits = { timeout: TIME_OUT_SECONDS * 1000, maxBuffer: MAX_OUTPUT_MIB * 1024 * 1024 };
  return new Promise((done, fail) => {
    const refuse = (reason: string): void => fail(new Refusal("not-rendered", reason));
    const options = { ...limits, cwd, env: {}, killSignal: "SIGKILL" } as const;
    execFile(program, args, options, (error, stdout, stderr) => {
      if (!error) done(stdout);
      else if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") {
        refuse(`helm printed more than ${MAX_OUTPUT_MIB} MiB`);
      } else if (error.killed) refuse(`helm did not finish in ${TIME_OUT_SECONDS} seconds`);
      else refuse(complaint(stderr) || `helm ended with ${error.signal ?? error.code}`);
    });
  });
}

function complaint(stderr: string): string {
  const start = Math.max(0, stderr.search(/^Error: /m));
  return stderr
    .slice(start, start + 4000)
    .replace(/^Error: |Use --debug flag.*/g, "")
    .replace(/\s+/g, " ")
    .trim();
}
