import assert from "node:assert";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessRefused } from "../src/model/finding.ts";
import { ApiServer, freePort, KUBECONFIG } from "../src/rehearse/api-server.ts";
import { ETCD_FLAGS } from "../src/rehearse/etcd.ts";
import { type RehearsalPrograms, rehearsalPrograms } from "../src/rehearse/programs.ts";
import { Sandbox } from "../src/rehearse/sandbox.ts";
import { write } from "./bump.ts";
import { CHARTWRIGHT, type Figures, type Job, measure } from "./measure.ts";
import type { Files } from "./provider.ts";

const MOST_TIMES_BARE = 1.5;
const ROUNDS = 5;

/** `rehearse` beside the bare start of the two servers, an install and an upgrade. */
export async function rehearse(folder: string): Promise<Figures[]> {
  const { PATH, CHARTWRIGHT_HELM } = process.env;
  let programs: RehearsalPrograms;
  try {
    programs = rehearsalPrograms(CHARTWRIGHT_HELM || "helm", PATH);
  } catch (error) {
    unlessRefused(error);
    console.log(
      "\nThe benchmark rehearse is skipped: etcd, kube-apiserver or helm is not on PATH.",
    );
    return [];
  }
  write(join(folder, "old"), chart("1.0.0"));
  write(join(folder, "new"), chart("1.1.0"));
  const job: Job = {
    name: "rehearse",
    args: [CHARTWRIGHT, "rehearse", "old", "new"],
    cwd: folder,
    env: { PATH, CHARTWRIGHT_HELM },
    verify: (stdout) => assert(stdout.includes("installed 1.0.0 and upgraded to 1.1.0")),
  };
  const bare: number[] = [];
  const whole: number[] = [];
  // They take turns, so that other load hits both alike.
  for (let round = 0; round < ROUNDS; round += 1) {
    bare.push(await timeBare(programs, folder));
    whole.push((await measure([job], { timed: 1, memory: 0 })).at(-1)?.milliseconds ?? Number.NaN);
  }
  const [alone, ours] = [median(bare), median(whole)];
  const isMet = ours / alone <= MOST_TIMES_BARE;
  console.log(
    `\nThe servers start and helm installs and upgrades in ${alone.toFixed(0)} ms; rehearse takes ${ours.toFixed(0)} ms, ${(ours / alone).toFixed(2)} × that   ${isMet ? "meets" : "MISSES"} ${MOST_TIMES_BARE} ×`,
  );
  if (!isMet) process.exitCode = 1;
  return [];
}

async function timeBare(
  { etcd, apiServer, helm }: RehearsalPrograms,
  folder: string,
): Promise<number> {
  const start = performance.now();
  const sandbox = new Sandbox({ milliseconds: 120_000 });
  try {
    const api = new ApiServer(sandbox, await freePort());
    void Promise.allSettled([sandbox.run(etcd, ETCD_FLAGS), sandbox.run(apiServer, api.prepare())]);
    while ((await api.ask("GET", "/readyz").catch(() => undefined))?.status !== 200)
      await sleep(40, undefined, { signal: sandbox.signal });
    await api.ask("POST", "/api/v1/namespaces", { metadata: { name: "owl" } });
    for (const [step, side] of Object.entries({ install: "old", upgrade: "new" })) {
      const args = [step, "owl", join(folder, side), "--namespace=owl", "--no-hooks"];
      const { status, stderr } = await sandbox.run(helm, args, { KUBECONFIG });
      assert.equal(status, 0, stderr);
    }
    return performance.now() - start;
  } finally {
    await sandbox.close();
  }
}

function median(times: number[]): number {
  return times.toSorted((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
}

function chart(version: string): Files {
  return {
    "Chart.yaml": `apiVersion: v2\nname: owl\nversion: ${version}\n`,
    "templates/all.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: { name: owl }
spec:
  selector: { matchLabels: { app: owl } }
  template:
    metadata: { labels: { app: owl } }
    spec: { containers: [{ name: owl, image: "owl:{{ .Chart.Version }}" }] }
---
apiVersion: v1
kind: Service
metadata: { name: owl }
spec: { selector: { app: owl }, ports: [{ port: 80 }] }
`,
  };
}
