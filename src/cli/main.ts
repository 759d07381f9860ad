#!/usr/bin/env node
import { runProgram } from "./program.ts";

const { argv, env, stdout, stderr } = process;
// A reader such as `head` may stop early.
stdout.on("error", () => {});
process.exitCode = await runProgram(argv.slice(2), { cwd: process.cwd(), env, stdout, stderr });
