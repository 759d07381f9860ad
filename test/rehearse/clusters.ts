import pLimit from "p-limit";
import { afterAll, type TestContext } from "vitest";
import { findExecutable } from "../../src/charts/helm.ts";
import { Cluster } from "../../src/rehearse/cluster.ts";
import { rehearsalPrograms } from "../../src/rehearse/programs.ts";
import { rehearseCharts } from "../../src/rehearse/rehearse.ts";
import { Sandbox } from "../../src/rehearse/sandbox.ts";
import { needProgram } from "../support/programs.ts";
import type { Files } from "../support/workspace.ts";

/** Each takes 300 MB, so there are never more, however many tests run at once or fail. */
const MAX_CLUSTERS = 2;

export const HELMS = ["helm3", "helm4"] as const;
type Helm = (typeof HELMS)[number];

/** The variables with which a rehearsal finds its programs. */
export async function rehearsalEnvironment(context: TestContext, helm: Helm = "helm3") {
  const { PATH = "" } = process.env;
  const command = await needProgram(context, helm);
  await needProgram(context, "etcd");
  await needProgram(context, "kube-apiserver");
  return { PATH, CHARTWRIGHT_HELM: findExecutable(command, PATH) ?? command };
}

export function chartIn(files: Files, folder: string) {
  return new Map(
    Object.entries(files)
      .filter(([path]) => path.startsWith(`${folder}/`))
      .map(([path, content]) => [
        path.slice(folder.length + 1),
        { bytes: Buffer.from(content), executable: false },
      ]),
  );
}

/** Rehearses `old/` and `new/` on servers that a file's tests share, one test at a time on each. */
export function sharedClusters() {
  const sandboxes: Sandbox[] = [];
  const idle: Promise<Cluster>[] = [];
  const inTurn = pLimit(MAX_CLUSTERS);
  const environments = new Map<Helm, Awaited<ReturnType<typeof rehearsalEnvironment>>>();
  afterAll(() => Promise.all(sandboxes.map((sandbox) => sandbox.close())));
  const start = (helm: string) => {
    const sandbox = new Sandbox({ milliseconds: 3_600_000 });
    sandboxes.push(sandbox);
    return Cluster.start(sandbox, rehearsalPrograms(helm, process.env.PATH));
  };
  return async (
    context: TestContext,
    name: Helm,
    files: Files,
    { upgradeOnly = false, values = { before: "", after: "" } } = {},
  ) => {
    const environment = environments.get(name) ?? (await rehearsalEnvironment(context, name));
    environments.set(name, environment);
    const helm = environment.CHARTWRIGHT_HELM;
    const unit = { before: chartIn(files, "old"), after: chartIn(files, "new"), values };
    return inTurn(async () => {
      const cluster = idle.pop() ?? start(helm);
      try {
        return await rehearseCharts(await cluster, unit, { helm, macros: {}, upgradeOnly });
      } finally {
        idle.push(cluster);
      }
    });
  };
}
