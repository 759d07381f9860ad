import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { findExecutable } from "../src/charts/helm.ts";
import { write } from "./bump.ts";
import { CHARTWRIGHT, type Figures, type Job, measure } from "./measure.ts";
import { components, type Files, HELD, NEXT } from "./provider.ts";

const MOST_TIMES_HELM = 2;

/** `diff` beside helm alone. BENCH_CHARTS names a folder with charts of your own, `old` and `new`. */
export async function diff(folder: string): Promise<Figures[]> {
  const helm = findExecutable(process.env.CHARTWRIGHT_HELM || "helm", process.env.PATH);
  if (!helm) {
    console.log("\nThe benchmark diff is skipped: helm is not on PATH.");
    return [];
  }
  const cwd = process.env.BENCH_CHARTS ?? folder;
  write(join(folder, "old"), chart(HELD, 0));
  write(join(folder, "new"), chart(NEXT, 3));
  const job: Job = {
    name: "diff",
    args: [CHARTWRIGHT, "diff", "old", "new"],
    cwd,
    env: { CHARTWRIGHT_HELM: helm },
    verify: (stdout) =>
      assert(stdout.includes("image-changed") && !stdout.includes("not-rendered")),
  };
  const helmTimes: number[] = [];
  // Helm takes its turn before each run, so that other load hits both alike.
  job.prepare = (): void => {
    const start = performance.now();
    for (const side of ["old", "new"]) {
      const args = ["template", "--kube-version=1.34.0", `./${side}`];
      execFileSync(helm, args, { cwd, env: {}, stdio: "ignore" });
    }
    helmTimes.push(performance.now() - start);
  };
  const figures = await measure([job], { timed: 11, memory: 1 });
  const alone = helmTimes.sort((a, b) => a - b)[helmTimes.length >> 1] ?? Number.NaN;
  const ratio = (figures.at(-1)?.milliseconds ?? Number.NaN) / alone;
  const verdict = `${ratio <= MOST_TIMES_HELM ? "meets" : "MISSES"} ${MOST_TIMES_HELM} ×`;
  console.log(
    `\nhelm renders both charts in ${alone.toFixed(0)} ms; diff takes ${ratio.toFixed(1)} × that   ${verdict}`,
  );
  if (!(ratio <= MOST_TIMES_HELM)) process.exitCode = 1;
  return figures;
}

/** 2.3 MB in 30 templates, as Rancher Turtles has. Every CRD changes between the versions. */
function chart(tag: string, moreFields: number): Files {
  const templates = Array.from({ length: 30 }, (_, n) => [
    `templates/part-${n}.yaml`,
    components(`part-${n}`, "{{ .Values.tag }}", (n < 7 ? 750 : 5) + moreFields),
  ]);
  return {
    "Chart.yaml": `apiVersion: v2\nname: owl\nversion: ${tag.slice(1)}\n`,
    "values.yaml": `tag: ${tag}\n`,
    ...Object.fromEntries(templates),
  };
}
