import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { ConfigError } from "../config/load.ts";
import { type Finding, finding, findingOf, messageOf, Refusal } from "../model/finding.ts";
import { FileError } from "../text/file-error.ts";
import {
  type CliContext,
  type CommandResult,
  EXIT,
  type ProcessIO,
  report,
  UsageError,
} from "./context.ts";

/** Runs one call of the command line, and gives its exit status. */
export async function runProgram(args: string[], io: ProcessIO): Promise<number> {
  let cli: CliContext = { ...io, options: { json: args.includes("--json") } };
  let result: CommandResult | undefined;
  const program = defineCommands(io, async (command, run) => {
    cli = { ...io, options: command.optsWithGlobals() };
    result = await run(cli);
  });
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    // Commander has printed its help, its version or its complaint.
    if (error instanceof CommanderError && (error.exitCode === 0 || !cli.options.json)) {
      return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    }
    result = failure(error, io);
  }
  if (result) report(result, cli);
  return result?.exit ?? EXIT.done;
}

type Perform = (
  command: Command,
  run: (cli: CliContext) => Promise<CommandResult>,
) => Promise<void>;

// Each command is imported when it runs, so that `bump` never loads the server.
function defineCommands({ stdout, stderr }: ProcessIO, perform: Perform): Command {
  const { version, description } = JSON.parse(
    readFileSync(new URL("../../package.json", import.meta.url), "utf8"),
  );
  const program = new Command("chartwright")
    .description(description)
    .version(version)
    .option("--json", "print the result alone, as JSON")
    .option("--mirror <dir>", "read upstreams from this folder, and never the network")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(text),
    })
    .exitOverride();
  program
    .command("init")
    .description("write a config from what the repository holds")
    .option("--dry-run", "print the config, and write nothing")
    .option("--all", "write every upstream out, in place of `discover: true`")
    .action((options, command) =>
      perform(command, async (cli) => (await import("./init.ts")).init(cli, options)),
    );
  program
    .command("outdated")
    .description("show what is held and what is out, and what is not followed")
    .option("--offline", "list every reference, and look nothing up")
    .action((options, command) =>
      perform(command, async (cli) => (await import("./outdated.ts")).outdated(cli, options)),
    );
  program
    .command("bump")
    .description("apply upstream releases: with no tag the newest allowed, with no name all")
    .argument("[NAME[@TAG]...]")
    .option("--dry-run", "print the diff, and write nothing")
    .action((names, { dryRun = false }, command) =>
      perform(command, async (cli) => (await import("./bump.ts")).bump(cli, names, dryRun)),
    );
  program
    .command("check")
    .description("find what is out of line; needs neither config nor network")
    .option("--base <ref>", "also require a higher version of each chart changed since this ref")
    .action((options, command) =>
      perform(command, async (cli) => (await import("./check.ts")).check(cli, options)),
    );
  program
    .command("fix")
    .description(
      "add the fields that `ensure` asks for, and mend BuildTags, locks and repeated versions",
    )
    .option("--base <ref>", "also raise the version of each chart changed since this ref")
    .option("--dry-run", "print the diff, and write nothing")
    .action((options, command) =>
      perform(command, async (cli) => (await import("./fix.ts")).fix(cli, options)),
    );
  program
    .command("diff")
    .description("say what going from one chart to another does to a cluster")
    .argument("OLD", "a chart's folder or archive")
    .argument("NEW", "a chart's folder or archive")
    .action((from, to, _options, command) =>
      perform(command, async (cli) => (await import("./diff.ts")).diff(cli, from, to)),
    );
  program
    .command("rehearse")
    .description("install one chart and upgrade to another, on a throwaway API server")
    .argument("OLD", "a chart's folder or archive")
    .argument("NEW", "a chart's folder or archive")
    .option("--values <file>", "lay these values over the defaults of both")
    .action((from, to, { values }, command) =>
      perform(command, async (cli) =>
        (await import("./rehearse.ts")).rehearse(cli, from, to, values),
      ),
    );
  program
    .command("publish")
    .description("publish each committed chart version that is not published yet")
    .option("--dry-run", "say what would be published, and write nothing")
    .action((options, command) =>
      perform(command, async (cli) => (await import("./publish.ts")).publish(cli, options)),
    );
  program
    .command("run")
    .description("make one repository's pull requests right, with a token and no server")
    .argument("OWNER/REPO")
    .action((name, _options, command) =>
      perform(command, async (cli) => (await import("./run.ts")).run(cli, name)),
    );
  program
    .command("serve")
    .description("run the GitHub App, or the bot on Gitea")
    .action((_options, command) =>
      perform(command, async (cli) => (await import("./serve.ts")).serve(cli)),
    );
  program
    .command("doctor")
    .description("check the App's key or the bot's token, their rights, git, helm and the queue")
    .action((_options, command) =>
      perform(command, async (cli) => (await import("./doctor.ts")).doctor(cli)),
    );
  program
    .command("register")
    .description("create the GitHub App from its manifest, and write its keys to .env")
    .requiredOption("--url <url>", "where GitHub will reach the server")
    .option("--org <name>", "the organisation that will own the App")
    .action((options, command) =>
      perform(command, async (cli) => (await import("./register.ts")).register(cli, options)),
    );
  return program;
}

function failure(error: unknown, { env }: ProcessIO): CommandResult {
  const result = (exit: number, findings: Finding[]): CommandResult => ({
    exit,
    json: {},
    text: "",
    findings,
  });
  if (error instanceof ConfigError) return result(EXIT.usage, error.findings);
  if (error instanceof CommanderError && error.code === "commander.help") {
    const advice = "Name a command; --help lists them.";
    return result(EXIT.usage, [finding("wrong-call", "error", advice)]);
  }
  if (error instanceof UsageError || error instanceof CommanderError) {
    return result(EXIT.usage, [finding("wrong-call", "error", error.message)]);
  }
  if (error instanceof Refusal || error instanceof FileError)
    return result(EXIT.failed, [findingOf(error)]);
  const detail = env.CHARTWRIGHT_DEBUG && error instanceof Error ? error.stack : undefined;
  return result(EXIT.failed, [finding("failed", "error", messageOf(error), { detail })]);
}
