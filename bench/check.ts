import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { stringify } from "yaml";
import { write } from "./bump.ts";
import { charts } from "./many-charts.ts";
import { CHARTWRIGHT, type Figures, type Job, measure } from "./measure.ts";
import { type Files, repository } from "./provider.ts";

/** Never asked: `check` looks nothing up. */
const HOST = "127.0.0.1:9";

/** Ten times the charts may take twelve times as long. */
export function check(folder: string): Promise<Figures[]> {
  const [small, large] = [jobsFor(folder, 40), jobsFor(folder, 400)];
  const limited = large.map((job, index) => {
    const from = small[index];
    return { ...job, growth: from && { from, times: 12, megabytes: 400 } };
  });
  return measure([...small, ...limited], { timed: 5, memory: 1 });
}

/** In every tenth chart, a change has moved the image alone. */
function jobsFor(folder: string, count: number): Job[] {
  const cwd = join(folder, `${count}`);
  const files = chartsWithConfig(count);
  const env = { PATH: process.env.PATH };
  const git = (...args: string[]): Buffer =>
    execFileSync("git", ["-c", "user.name=bench", "-c", "user.email=bench@example.com", ...args], {
      cwd,
      env,
    });
  write(cwd, files);
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("commit", "--quiet", "--message=Charts");
  for (let index = 0; index < count; index += 10) {
    const path = `charts/app-${index}/values.yaml`;
    write(cwd, { [path]: `${files[path]}`.replace(/tag: .*/, "tag: 2.0.0") });
  }
  const job = (each: number, ...args: string[]): Job => ({
    name: `${["check", ...args].join(" ")}, ${count}`,
    args: [CHARTWRIGHT, "check", ...args],
    cwd,
    env,
    verify: (stdout) => assert.strictEqual(stdout, `Found ${(each * count) / 10} warnings.\n`),
  });
  return [job(1), job(2, "--base", "main")];
}

/** Each chart follows two upstreams and has eight templates; every tenth also has a provider. */
function chartsWithConfig(count: number): Files {
  const files = charts(count, HOST);
  const provider = Object.values(repository()).find((text) => text.includes(" components:"));
  assert.ok(provider);
  const upstreams: Record<string, object> = {};
  for (let index = 0; index < count; index += 1) {
    const [chart, image] = [`charts/app-${index}`, `${HOST}/acme/app-${index}`];
    upstreams[`app-${index}`] = { oci: image, updates: [{ appVersion: chart }, { image }] };
    upstreams[`library-${index}`] = {
      helm: `http://${HOST}/charts`,
      chart: `library-${index}`,
      updates: [{ dependency: chart }],
    };
    for (let number = 0; number < 8; number += 1) {
      files[`${chart}/templates/service-${number}.yaml`] =
        `apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}-${number}\nspec:\n  type: ClusterIP\n`;
    }
    if (index % 10 === 0) files[`${chart}/templates/provider.yaml`] = provider;
  }
  const ensure = [{ kind: "Service", defaults: { "spec.type": "ClusterIP" } }];
  const review = { rules: { "version-not-bumped": "warning" } };
  return { ...files, ".github/chartwright.yml": stringify({ upstreams, ensure, review }) };
}
