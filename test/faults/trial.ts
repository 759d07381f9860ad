import { deepStrictEqual } from "node:assert";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type GitHub, type Repository, startGitHub } from "../stand-in/github.ts";
import { Replica } from "./replica.ts";
import { Storm, type StormOptions } from "./storm.ts";
import { mountVolume } from "./volume.ts";

const OWNERS = ["acme", "zenith"];
const MAX_ROUNDS = 1000;

const chartYaml = (round: number) => `apiVersion: v2\nname: zoo\nversion: 0.3.${round}\n`;
const FILES = {
  ".github/chartwright.yml": JSON.stringify({
    upstreams: {
      owl: { github: "acme/owl", updates: [{ value: "zoo/values.yaml", path: "tag" }] },
    },
    publish: { githubRelease: {} },
  }),
  "zoo/Chart.yaml": chartYaml(0),
  "zoo/values.yaml": "tag: v1.0.0\n",
};

/**
 * Until the faults are spent, an upstream releases, and in two installations a person gives
 * commands and merges. It throws unless all ends as it would without faults.
 */
export async function runTrial(folder: string, options: StormOptions) {
  const github = await startGitHub();
  const redisUrl = options.redis?.url;
  const env = {
    CHARTWRIGHT_RETRY_DELAY: "0.1s",
    ...(redisUrl && { REDIS_URL: redisUrl, CHARTWRIGHT_TAKEOVER_DELAY: "4s" }),
  };
  const names = redisUrl ? ["a", "b"] : ["a"];
  const replicas = await Promise.all(
    names
      .map((name) => join(folder, name))
      .map(async (data) => new Replica(github, data, env, await mountVolume(data))),
  );
  const storm = new Storm(replicas, options);
  try {
    return await new Trial(github, replicas, storm, options.silences ? 300_000 : 60_000).run();
  } finally {
    storm.left = 0;
    await Promise.allSettled([storm.restarted]);
    for (const replica of replicas) await replica.stop("SIGKILL");
    for (const { volume } of replicas) await volume?.close();
    await github.close();
  }
}

class Trial {
  #commands = 0;

  constructor(
    private readonly github: GitHub,
    private readonly replicas: Replica[],
    private readonly storm: Storm,
    private readonly patienceMs: number,
  ) {}

  async run() {
    const { github, replicas, storm } = this;
    const owl = await github.createRepository("acme/owl", { files: { "README.md": "" } });
    await owl.release("v1.0.0");
    const all: Repository[] = [];
    for (const owner of OWNERS) {
      all.push(await github.createRepository(`${owner}/charts`, { files: FILES }));
      await github.install(owner);
    }
    await Promise.all(replicas.map((replica) => replica.start()));
    await this.#rest();
    github.intercept((request) => storm.strike(request));
    let rounds = 0;
    while (storm.left > 0 && rounds < MAX_ROUNDS) {
      rounds += 1;
      replicas[rounds % replicas.length]?.takeWebhooks();
      await owl.release(`v1.${rounds}.0`);
      await Promise.all(all.map((charts) => this.#round(charts, rounds)));
    }
    await this.#until("every command's answer", () =>
      all.every((charts) =>
        conversations(charts).every(({ asked, answered }) => answered.length >= asked.length),
      ),
    );
    await this.#rest();
    for (const charts of all) await verify(charts, rounds);
    const pulls = rounds * all.length;
    return { faults: storm.counts, pulls, commands: this.#commands };
  }

  async #round(charts: Repository, round: number): Promise<void> {
    const { fullName, issues } = charts;
    await this.#command(charts, issues[0]?.number, "status");
    await this.#until(`${fullName}'s pull request ${round}`, () => charts.pulls.length >= round);
    const number = charts.pulls[round - 1]?.number ?? 0;
    await this.#command(charts, number, "rebase");
    await charts.merge(number);
    await this.#until(`${fullName}'s release ${round}`, () =>
      charts.releases.some(({ tag, draft }) => tag === `zoo-0.3.${round}` && !draft),
    );
  }

  async #command(charts: Repository, number: number | undefined, verb: string): Promise<void> {
    this.#commands += 1;
    await charts.comment(number ?? 0, `/chartwright ${verb}`);
  }

  async #rest(): Promise<void> {
    const { github, replicas, storm } = this;
    await this.#until("rest", async () => {
      await storm.restarted;
      const before = github.requests.length;
      await sleep(300);
      const backlogs = await Promise.all(replicas.map((replica) => replica.backlog()));
      return backlogs.every((jobs) => jobs === 0) && github.requests.length === before;
    });
  }

  async #until(what: string, isSo: () => boolean | Promise<boolean>): Promise<void> {
    for (const end = Date.now() + this.patienceMs; Date.now() < end; await sleep(20))
      if (await isSo()) return;
    await this.storm.restarted;
    const logs = this.replicas.flatMap(({ log }) => log.slice(-15));
    throw new Error([`Waited in vain for ${what}.`, ...logs].join("\n"));
  }
}

/** For each issue and pull request, the ids of its commands, and those that our answers name. */
function conversations({ issues, pulls }: Repository) {
  return [...issues, ...pulls].map(({ comments }) => ({
    asked: comments.filter(({ user }) => user === "maintainer").map(({ id }) => `${id}`),
    answered: comments.flatMap(({ body }) => /"id":"answer (\d+)"/.exec(body)?.[1] ?? []),
  }));
}

async function verify(charts: Repository, rounds: number): Promise<void> {
  const each = Array.from({ length: rounds }, (_, index) => index + 1);
  const talk = conversations(charts);
  deepStrictEqual(
    {
      pulls: charts.pulls.map(({ title, state, comments }) => ({
        title,
        state,
        reports: comments.filter(({ body }) => body.includes('"id":"published"')).length,
      })),
      releases: charts.releases
        .map(({ tag, draft, assets }) => [tag, draft, ...assets.map(({ name }) => name)].join())
        .sort(),
      answers: talk.map(({ answered }) => answered.sort()),
      dashboards: charts.issues.map(({ body }) => body.includes("keeps failing")),
      files: [
        await charts.read("main", "zoo/Chart.yaml"),
        await charts.read("main", "zoo/values.yaml"),
      ],
    },
    {
      pulls: each.map((n) => ({ title: `Update owl to v1.${n}.0`, state: "closed", reports: 1 })),
      releases: [0, ...each].map((n) => `zoo-0.3.${n},false,zoo-0.3.${n}.tgz`).sort(),
      answers: talk.map(({ asked }) => asked.sort()),
      dashboards: [false],
      files: [chartYaml(rounds), `tag: v1.${rounds}.0\n`],
    },
  );
}
