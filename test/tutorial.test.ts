import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { Workspace } from "./support/workspace.ts";

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** Prints each command of a transcript, and runs it with the lines that are typed at its prompt. */
function scriptOf(transcript: string): string {
  const steps = transcript.split(/^\$ /m).slice(1);
  const commands = steps.map((step) => {
    const [command] = step.split("\n");
    const typed = step.match(/(?<=^github> ).*\n/gm);
    // The tutorial shows what the playground tells a reader who has no helm.
    const input = typed ? `printf %s ${quoted(typed.join(""))} | CHARTWRIGHT_HELM=absent ` : "";
    return `printf '%s\\n' ${quoted(`$ ${command}`)}\n${input}${command}`;
  });
  return ["set -e", "exec 2>&1", ...commands].join("\n");
}

test("the tutorial's commands, typed into one shell, print what it shows", async () => {
  const blocks = readFileSync("docs/tutorial.md", "utf8").matchAll(/^```console\n(.*?)^```$/gms);
  const transcript = Array.from(blocks, ([, block]) => block).join("");
  const { folder } = new Workspace();
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    TMPDIR: folder,
    npm_config_update_notifier: "false",
  };
  const { stdout } = await promisify(execFile)("sh", ["-c", scriptOf(transcript)], { env });
  expect(stdout).toBe(transcript);
  expect(stdout).toContain("pull request #2 (merged)");
});
