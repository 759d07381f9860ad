import { expect, onTestFinished, test, vi } from "vitest";
import { packArchive } from "../../src/charts/archive.ts";
import { botComments, chartFiles, OWL, world } from "../support/app.ts";
import { discovering, images } from "../support/discovering.ts";
import { needProgram } from "../support/programs.ts";

const DAY = 86_400_000;
const production = (wait: string, more = {}) => ({
  match: { paths: "prod/**" },
  after: { paths: "staging/**", for: wait },
  ...more,
});

/** Moves the App's clock, which goes on running from there. */
function travelTo(time: number) {
  vi.useFakeTimers({ toFake: ["Date"], now: time, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

test("a promotion waits, can be asked for, follows its pull request, and is withdrawn by a revert", async () => {
  const { pod, registry } = await images({ "acme/owl": ["1.0.0", "1.1.0"] });
  const at = (tag: string) => pod(`acme/owl:${tag}`);
  const w = await world({
    ...discovering({ rules: [{ group: "all" }, production("2d")] }),
    "staging/a.yaml": at("1.0.0"),
    "prod/a.yaml": at("1.0.0"),
  });
  const staging = w.pull();
  expect(await w.say(w.dashboard(), "/chartwright promote")).toContain("Nothing of that waits");
  await w.after(w.charts.merge(staging.number));
  expect(w.open()).toEqual([]);
  expect(w.dashboard().body).toMatch(/\| `staging\/\*\*` \| `1.1.0` \| comes first/);
  expect(w.dashboard().body).toMatch(
    /`prod\/\*\*` \| `1.0.0` \| `1.1.0` waits in `staging\/\*\*` until/,
  );

  expect(await w.say(w.dashboard(), "/chartwright bump owl-prod")).toContain("takes 1.1.0 from");

  registry.addImage("acme/owl", "1.2.0");
  await w.again();
  expect(await w.say(staging, "/chartwright promote")).toContain("Promoted");
  await w.again();
  const promotion = w.pull("chartwright/main/all--after-staging");
  expect(w.open().map(({ title }) => title)).toEqual([
    "Update owl to 1.2.0",
    "Update owl-prod to 1.1.0",
  ]);
  expect(await w.charts.git("diff", "--name-only", `main...${promotion.head}`)).toBe("prod/a.yaml");
  expect(promotion.body).toMatch(
    new RegExp(`has stood in \`staging/\\*\\*\` since 2.* UTC, and follows #${staging.number}\\.`),
  );
  expect(await w.writes(w.again)).toEqual([]);

  await w.after(w.charts.commit("main", { "staging/a.yaml": at("1.0.0") }));
  expect(promotion.state).toBe("closed");
  expect(botComments(promotion).at(-1)).toContain("no longer holds this");
  // The word was for the offer that was withdrawn.
  const date = new Date(Date.now() + 400 * DAY).toISOString();
  await w.after(w.charts.commit("main", { "staging/a.yaml": at("1.1.0") }, { date }));
  expect(w.open().map(({ title }) => title)).toEqual(["Update owl to 1.2.0"]);
  await w.say(w.dashboard(), "/chartwright promote");
  expect(w.pull(promotion.head).body).toContain("`1.1.0` stands in `staging/**`, and follows");
  await w.after(w.charts.commit("main", { "staging/b.yaml": at("1.0.0") }));
  expect(w.dashboard().body).toContain("the references disagree");
});

test("the wait ends with no event, and production gets the digest of staging", async () => {
  const { pod, registry } = await images({});
  const [old, tried] = ["1.0.0", "1.1.0"].map((tag) =>
    pod(`acme/owl:${tag}@${registry.addImage("acme/owl", tag)}`),
  );
  const w = await world({
    ...discovering({ rules: [production("1d"), { match: { paths: "staging" }, enabled: false }] }),
    "staging/a.yaml": old,
    "prod/a.yaml": old,
  });
  registry.addImage("acme/owl", "1.1.0", { multiPlatform: true });
  const date = new Date(Date.now() - DAY + 4000).toISOString();
  const commit = await w.after(w.charts.commit("main", { "staging/a.yaml": tried }, { date }));
  await vi.waitFor(() => expect(w.open()).toHaveLength(1), { timeout: 30_000 });
  expect(Date.now()).toBeGreaterThan(Date.parse(date) + DAY - 1000);
  await w.rest();
  expect(await w.charts.read(w.pull().head, "prod/a.yaml")).toBe(tried);
  expect(w.pull().body).toContain(`follows ${commit}`);
});

test("a schedule holds opening and merging until its window, but no person's command", async () => {
  // 03:00 in Tokyo is 18:00 UTC.
  const opens = Math.ceil(Date.now() / DAY) * DAY + 18 * 3_600_000;
  const minute = `${new Date(opens).toISOString().slice(0, 10)} 18:00 UTC`;
  travelTo(opens - 3_600_000);
  const schedule = { cron: "* 3 * * *", timezone: "Asia/Tokyo" };
  // The clock is moved in this process only, so the jobs must run here.
  const files = chartFiles({ rules: [{ schedule, autoMerge: true }] });
  const w = await world(files, { CHARTWRIGHT_JOB_MB: "" });
  await w.release(w.owl, "v1.1.0");
  await w.release(w.fox, "v1.1.0");
  expect(w.open()).toEqual([]);
  expect(w.dashboard().body).toContain(
    `fox \`v1.1.0\` waits for its \`schedule\`, whose next window opens at ${minute}`,
  );

  await w.say(w.dashboard(), "/chartwright bump owl");
  const owl = w.pull(OWL);
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect(owl.body).toContain(`its schedule's next window, at ${minute}`);
  expect(owl.merged).toBe(false);
  await w.say(owl, "/chartwright merge");
  expect([owl.merged, w.open()]).toEqual([true, []]);

  travelTo(opens - 3000);
  await w.after(w.charts.commit("main", { "README.md": "" }));
  await vi.waitUntil(async () => w.open().length > 0, { timeout: 30_000 });
  await w.rest();
  const fox = w.pull();
  travelTo(opens + DAY - 3000);
  await w.after(w.charts.check(fox.head, { conclusion: "success" }));
  await vi.waitUntil(() => fox.merged, { timeout: 30_000 });
  expect(Date.now()).toBeGreaterThanOrEqual(opens + DAY);
});

test("each environment is reviewed with its own values, for an upstream's chart and for its own", async (context) => {
  const helm = await needProgram(context, "helm3");
  const { registry } = await images({ "acme/fox": ["1.0.0", "1.1.0"] });
  const file = (text: string) => ({ bytes: Buffer.from(text), executable: false });
  for (const [version, values] of [
    ["1.0.0", "small: 1\nlarge: 1\n"],
    ["1.1.0", "size: 1\n"],
  ]) {
    const chart = `apiVersion: v2\nname: owl\nversion: ${version}\n`;
    registry.addChart(
      "charts/owl",
      version,
      packArchive(
        "owl",
        new Map([
          ["Chart.yaml", file(chart)],
          ["values.yaml", file(values)],
        ]),
      ),
    );
  }
  const application = (key: string) =>
    `apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: { name: owl }\nspec:\n  source: { repoURL: "${registry.host}/charts", chart: owl, targetRevision: 1.0.0, helm: { valuesObject: { ${key}: 2 } } }\n`;
  const fox = (tag: string) => `image:\n  repository: ${registry.host}/acme/fox\n  tag: ${tag}\n`;
  const rules = [
    production("0s"),
    { match: { paths: "fox/values-prod.yaml" }, after: { paths: "fox/values.yaml" } },
  ];
  const w = await world(
    {
      ...discovering({ rules }),
      "staging/owl.yaml": application("small"),
      "prod/owl.yaml": application("large"),
      "fox/Chart.yaml": "apiVersion: v2\nname: fox\nversion: 0.1.0\n",
      "fox/values.yaml": fox("1.1.0"),
      "fox/values-prod.yaml": fox("1.0.0"),
      "fox/templates/pod.yaml":
        'apiVersion: v1\nkind: Pod\nmetadata: { name: fox }\nspec:\n  containers:\n    - name: fox\n      image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"\n',
    },
    { CHARTWRIGHT_HELM: helm },
  );
  const titled = (start: string) => w.open().find(({ title }) => title.startsWith(start));
  const staging = titled("Update owl to");
  expect(staging.body).toMatch(/staging\/owl.yaml.*small/);
  await w.after(w.charts.merge(staging.number));
  expect(titled("Update owl-prod").body).toMatch(/prod\/owl.yaml.*large/);
  expect(titled("Update owl-prod").body).not.toContain("sets `small`");
  expect(titled("Update fox").body).toMatch(/runs .*fox:1\.1\.0.*With values-prod\.yaml/);
});
