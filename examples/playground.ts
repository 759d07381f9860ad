// Runs the real App against a stand-in GitHub on loopback, and lets you act as the people there.
// A folder of yours becomes example/charts. docs/tutorial.md goes through it.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { messageOf } from "../src/model/finding.ts";
import { connectApp } from "../test/stand-in/connect.ts";
import { startGitHub } from "../test/stand-in/github.ts";
import { readFolder } from "../test/support/read-folder.ts";
import { example, visible } from "./read.ts";

const PROMPT = "github> ";
const HELP = `release              example/heron-provider releases v0.5.0
list                 the issues, pull requests and releases of example/charts
show NUMBER          an issue or a pull request
comment NUMBER TEXT  comment there, and see the answer
merge NUMBER         merge a pull request
cat PATH [BRANCH]    a file, by default of main
quit`;

const [folder] = process.argv.slice(2);
const files = Object.entries(folder ? readFolder(folder) : example("charts"));
const github = await startGitHub();
const provider = await github.createRepository("example/heron-provider");
const release = (tag: string) =>
  provider.release(tag, { assets: example(`mirror/heron/${tag}/assets`) });
await release("v0.4.0");
const charts = await github.createRepository("example/charts", {
  files: Object.fromEntries(files.filter(([path]) => !path.startsWith(".git/"))),
});
await github.install("example");
const data = await mkdtemp(join(tmpdir(), "chartwright-playground-"));
const app = await connectApp(github, data, {
  CHARTWRIGHT_HELM: process.env.CHARTWRIGHT_HELM || "helm",
});

function list(): string {
  return [
    ...charts.issues.map(({ number, title }) => `issue #${number}: ${title}`),
    ...charts.pulls.map(
      ({ number, title, state, merged }) =>
        `pull request #${number} (${merged ? "merged" : state}): ${title}`,
    ),
    ...charts.releases.map(({ tag }) => `release ${tag}`).sort(),
  ].join("\n");
}

async function listAfter(action: Promise<unknown>): Promise<string> {
  await action;
  await app.rest();
  return list();
}

async function comment(number: number, text: string): Promise<string> {
  const known = charts.issue(number).comments.length;
  await charts.comment(number, text);
  await app.rest();
  const answers = charts.issue(number).comments.slice(known + 1);
  return answers.map(({ body }) => visible(body)).join("\n") || "Nobody answers.";
}

async function act(line: string): Promise<string> {
  const [verb, first = "", ...rest] = line.trim().split(/\s+/);
  const number = Number(first.replace(/^#/, ""));
  if (verb === "release") return listAfter(release("v0.5.0"));
  if (verb === "list") return list();
  if (verb === "cat" && first) return charts.read(rest[0] ?? "main", first);
  if (verb === "show" && number) return visible(charts.issue(number).body ?? "");
  if (verb === "comment" && number) return comment(number, rest.join(" "));
  if (verb === "merge" && number) return listAfter(charts.merge(number));
  return HELP;
}

try {
  await app.rest();
  console.log("The App is installed on example/charts. Type help, or quit.");
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: PROMPT });
  process.stdout.write(PROMPT);
  for await (const line of lines) {
    // A terminal has shown what was typed; piped input has not been shown.
    if (!process.stdin.isTTY) console.log(line);
    if (line.trim() === "quit") break;
    console.log((await act(line).catch(messageOf)).trimEnd());
    process.stdout.write(PROMPT);
  }
  lines.close();
} finally {
  await app.close();
  await github.close();
  await rm(data, { recursive: true });
}
