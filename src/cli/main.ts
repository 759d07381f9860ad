import { EXIT } from "./context.ts";
import { runProgram } from "./program.ts";

const { argv, env, stdout, stderr } = process;
// A reader such as `head` may stop early.
stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  stderr.write(`error The result could not be printed (${error.message}).\n`);
  process.once("exit", () => {
    process.exitCode ||= EXIT.failed;
  });
});
void runProgram(argv.slice(2), { cwd: process.cwd(), env, stdout, stderr }).then((status) => {
  process.exitCode = status;
});
