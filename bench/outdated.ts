import assert from "node:assert";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { write } from "./bump.ts";
import { charts, serveUpstreams } from "./many-charts.ts";
import { CHARTWRIGHT, type Figures, type Job, measure } from "./measure.ts";

const ROUNDS = { timed: 9, memory: 3 };

const result = z.object({
  upstreams: z.array(
    z.object({
      name: z.string(),
      held: z.string(),
      latest: z.string(),
      update: z.string().nullable(),
    }),
  ),
});
const dependency = z.object({
  depName: z.string(),
  currentValue: z.string(),
  updates: z.array(z.object({ newValue: z.string() })),
});
const packageFiles = z.record(z.string(), z.array(z.object({ deps: z.array(dependency) })));
const report = z.object({ repositories: z.object({ local: z.object({ packageFiles }) }) });

/** With no config, both programs find what the charts follow and look each thing up. */
export async function outdated(folder: string): Promise<Figures[]> {
  const { BENCH_RENOVATE: script, BENCH_RENOVATE_NODE: node = process.execPath } = process.env;
  if (!script)
    console.log("\nBENCH_RENOVATE is not set, so `outdated` is measured without Renovate.");
  const servers = await Promise.all(
    [1, 200].map(async (count) => ({ count, ...(await serveUpstreams(count)) })),
  );
  try {
    const jobs = servers.flatMap(({ count, host }): Job[] => {
      const cwd = join(folder, String(count), "repository");
      write(cwd, {
        ...charts(count, host),
        "renovate.json": JSON.stringify({
          enabledManagers: ["helmv3", "helm-values"],
          groupName: "all",
        }),
      });
      const size = count === 1 ? "1 chart" : `${count} charts`;
      let found: string[] = [];
      const peer = script
        ? renovate(`Renovate, ${size}`, { node, script, cwd }, () => found)
        : undefined;
      const ours: Job = {
        name: `outdated, ${size}`,
        args: [CHARTWRIGHT, "outdated", "--json"],
        cwd,
        verify(stdout): void {
          found = ourUpdates(stdout);
          assert.equal(found.length, 2 * (count - Math.floor(count / 10)));
        },
        rival: peer && {
          job: peer,
          ...(count > 1
            ? { timesFaster: 18, timesSmaller: 5 }
            : { timesFaster: 8, timesSmaller: 3 }),
        },
      };
      return peer ? [ours, peer] : [ours];
    });
    return await measure(jobs, ROUNDS);
  } finally {
    for (const server of servers) server.close();
  }
}

function ourUpdates(stdout: string): string[] {
  return result
    .parse(JSON.parse(stdout))
    .upstreams.flatMap(({ name, held, latest, update }) =>
      update ? `${name} ${held} ${latest}` : [],
    )
    .sort();
}

function renovate(
  name: string,
  { node, script, cwd }: { node: string; script: string; cwd: string },
  expected: () => string[],
): Job {
  const home = join(dirname(cwd), "home");
  const reportFile = join(home, "report.json");
  return {
    name,
    node,
    args: [script, "--platform=local", "--report-type=file", `--report-path=${reportFile}`],
    cwd,
    env: {
      PATH: process.env.PATH,
      HOME: home,
      RENOVATE_BASE_DIR: join(home, "base"),
      RENOVATE_USE_CLOUD_METADATA_SERVICES: "false",
      RENOVATE_X_IGNORE_RE2: "true",
      RENOVATE_HOST_RULES: JSON.stringify([
        { matchHost: "127.0.0.1", insecureRegistry: true, allowInternal: true },
      ]),
    },
    // Neither program starts with a cache.
    prepare(): void {
      rmSync(home, { recursive: true, force: true });
      mkdirSync(home);
    },
    // It ends with 0 after a failed look-up too.
    verify(): void {
      const { repositories } = report.parse(JSON.parse(readFileSync(reportFile, "utf8")));
      const found = Object.values(repositories.local.packageFiles)
        .flat()
        .flatMap(({ deps }) => deps)
        .flatMap(({ depName, currentValue, updates }) =>
          updates.map(({ newValue }) => `${depName.split("/").at(-1)} ${currentValue} ${newValue}`),
        );
      assert.deepEqual(found.sort(), expected(), "The two programs found different updates.");
    },
  };
}
