import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test, vi } from "vitest";
import { chart, manifest } from "../support/manifests.ts";
import { expectRefusal, Workspace } from "../support/workspace.ts";
import { rehearsalEnvironment } from "./clusters.ts";

vi.setConfig({ testTimeout: 120_000 });

const MAIN = join(import.meta.dirname, "../../dist/cli/main.js");
const secret = (type: string) => [manifest("v1", "Secret", { type })];
const CHARTS = {
  ...chart("old", secret("acme.io/a")),
  ...chart("new", secret("{{ .Values.type }}")),
};

/** The processes that work in a folder, as Linux tells them. */
function processesIn(folder: string) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readlinkSync(`/proc/${pid}/cwd`).startsWith(folder);
    } catch {
      return false;
    }
  });
}

/** Starts the built command, with a home and a folder for temporary files that are empty. */
async function start(context: TestContext, files: Record<string, string>, ...args: string[]) {
  const programs = await rehearsalEnvironment(context);
  const workspace = new Workspace({ ...CHARTS, ...files });
  const [HOME, TMPDIR] = [join(workspace.folder, "home"), join(workspace.folder, "tmp")];
  for (const folder of [HOME, TMPDIR]) mkdirSync(folder);
  if (files["bin/etcd"]) chmodSync(join(workspace.root, "bin/etcd"), 0o755);
  const child = spawn(process.execPath, [MAIN, "rehearse", "old", "new", ...args], {
    cwd: workspace.root,
    env: {
      ...programs,
      PATH: `bin:${programs.PATH}`,
      HOME,
      TMPDIR,
      KUBECONFIG: join(HOME, "none"),
      HELM_DRIVER: "none",
    },
  });
  context.onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (text) => {
      output += text;
    });
  const running = () => (process.platform === "linux" ? processesIn(TMPDIR) : []);
  const left = () => [...readdirSync(HOME), ...readdirSync(TMPDIR), ...running()];
  const ended = once(child, "close").then(([exit]) => ({ exit, output, left: left() }));
  return { child, ended, left, TMPDIR };
}

test("an accepted upgrade is told, and nothing is left", async (context) => {
  const { ended } = await start(
    context,
    { "mine.yml": "\uFEFFtype: acme.io/a\r\n" },
    "--values",
    "mine.yml",
  );
  expect(await ended).toEqual({
    exit: 0,
    output: expect.stringMatching(
      /^Helm installed 1.0.0 and upgraded to 1.0.0 on Kubernetes 1\.\d+\.\n$/,
    ),
    left: [],
  });
});

test("a refusal quotes the server, and names the resource", async (context) => {
  const { ended } = await start(context, { "new/values.yaml": "type: acme.io/b\n" }, "--json");
  const { exit, output, left } = await ended;
  expect([exit, left]).toEqual([1, []]);
  expect(JSON.parse(output)).toMatchObject({
    upgrade: "refused",
    install: "accepted",
    findings: [
      {
        rule: "upgrade-refused",
        resource: "Secret/owl",
        message: expect.stringContaining("immutable"),
      },
    ],
  });
});

test("a dependency that is left out is no pass", async (context) => {
  const metadata =
    "apiVersion: v2\nname: owl\nversion: 1.1.0\ndependencies: [{ name: fox, version: 1.0.0 }]\n";
  const { ended } = await start(context, {
    "new/Chart.yaml": metadata,
    "new/values.yaml": "type: acme.io/a\n",
  });
  expect(await ended).toMatchObject({
    exit: 3,
    output: expect.stringContaining("left out: fox. [not-rehearsed]"),
  });
});

test("a server that does not start is quoted, and the other is ended", async (context) => {
  const { ended } = await start(context, { "bin/etcd": "#!/bin/sh\necho no room >&2\nexit 7\n" });
  expect(await ended).toEqual({
    exit: 1,
    output: expect.stringMatching(/etcd ended with 7 .*no room/),
    left: [],
  });
});

test.for([
  ["SIGINT", 130],
  ["SIGTERM", 143],
  ["SIGKILL", null],
] as const)("%s leaves no process and no folder", async ([signal, exit], context) => {
  const { child, ended, left, TMPDIR } = await start(context, {});
  const paths = () => readdirSync(TMPDIR, { recursive: true }).join();
  await expect.poll(paths, { timeout: 60_000 }).toContain("apiserver.crt");
  child.kill(signal);
  expect(await ended).toMatchObject(exit ? { exit, left: [] } : { exit });
  await expect.poll(left, { timeout: 20_000 }).toEqual([]);
});

test("without the programs it says how to get them", async () => {
  const run = await new Workspace(CHARTS).run("rehearse", "old", "new");
  expectRefusal(
    run,
    /not on PATH: etcd, kube-apiserver, helm\. .*conda-forge kubernetes-server etcd/,
  );
});

test.for([
  [["old", "none"], "none does not exist", 2],
  [["old", "new", "--values", "none.yaml"], "none.yaml cannot be read", 2],
  [["old", "new", "--values", "list.yaml"], "list.yaml: must be a YAML map", 1],
] as const)("the call %j is refused before anything starts", async ([args, cause, exit]) => {
  const workspace = new Workspace({ ...CHARTS, "list.yaml": "- a\n" });
  expectRefusal(await workspace.run("rehearse", ...args), cause, exit);
});
