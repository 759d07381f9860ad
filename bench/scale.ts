import assert from "node:assert";
import { join } from "node:path";
import { write } from "./bump.ts";
import { charts, serveUpstreams } from "./many-charts.ts";
import { CHARTWRIGHT, type Figures, type Job, measure } from "./measure.ts";

const ROUNDS = { timed: 3, memory: 1 };
const COUNTS = [200, 2000];
/** Makes each chart 10 kB. */
const SETTINGS = Array.from(
  { length: 60 },
  (_, index) =>
    `# -- How part ${index} of the application is run\npart${index}:\n  enabled: true\n  replicas: 2\n  labels:\n    tier: part-${index}\n  args:\n    - --level=info\n    - --port=${8000 + index}\n`,
).join("");

/** `outdated` and `bump` on ten times as many charts: with no config, and with each image written. */
export async function scale(folder: string): Promise<Figures[]> {
  const servers = await Promise.all(
    COUNTS.map(async (count) => ({ count, ...(await serveUpstreams(count)) })),
  );
  try {
    const [few = [], many = []] = servers.map(({ count, host }): Job[] => {
      const cwd = join(folder, String(count));
      const files = charts(count, host, SETTINGS);
      const behind = count - count / 10;
      const job = (command: string, verify: Job["verify"]): Job => ({
        name: `${command}, ${count} charts`,
        args: [CHARTWRIGHT, command, "--json"],
        cwd,
        prepare: () => write(cwd, files),
        verify,
      });
      const written = join(folder, `${count}-written`);
      write(written, { ...files, ".github/chartwright.yml": imageUpstreams(count, host) });
      return [
        job("outdated", (stdout) =>
          assert.equal(stdout.match(/"state": *"behind"/g)?.length, 3 * behind),
        ),
        job("bump", (stdout) => assert.equal(JSON.parse(stdout).files.length, 2 * behind)),
        {
          name: `outdated, ${count} written`,
          args: [CHARTWRIGHT, "outdated", "--json"],
          cwd: written,
          verify: (stdout) => assert.equal(stdout.match(/"state": *"behind"/g)?.length, behind),
        },
      ];
    });
    const grown = many.map((job, index) => {
      const from = few[index];
      return { ...job, growth: from && { from, times: 11, megabytes: 500 } };
    });
    return await measure([...few, ...grown], ROUNDS);
  } finally {
    for (const server of servers) server.close();
  }
}

/** With no `in`, each target has the whole repository to search. */
function imageUpstreams(count: number, host: string): string {
  const upstreams = Array.from({ length: count }, (_, index) => {
    const image = `${host}/acme/app-${index}`;
    return [`app-${index}`, { oci: image, updates: [{ image }] }];
  });
  return JSON.stringify({ upstreams: Object.fromEntries(upstreams) });
}
