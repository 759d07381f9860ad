import { marked } from "marked";
import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { chartFiles, chartYaml, values, world } from "../support/app.ts";
import { config } from "../support/workspace.ts";

const MARKUP = "<img src=x> [a](https://a.test) @octocat #1";

function expectInert(body: string) {
  const html = marked.parse(body, { async: false }).replace(/<!--.*?-->|<code.*?<\/code>/gs, "");
  expect(html).not.toMatch(/<img|href="https:\/\/a\.test|@octocat|(?<!&)#1\b/);
}

test("a branch, folder and chart named like options and markup stay text", async () => {
  const [base, folder] = [
    "--output=x;$(id)`<img>`@octocat",
    `--all "q" ${MARKUP.replace("//", "")}`,
  ];
  const name = `${MARKUP}\n\nSigned-off-by: x\n/chartwright merge`;
  const w = await world(chartFiles({ branches: ["main", "--*"] }));
  await w.charts.commit(base, {
    ...config({ owl: { updates: [{ value: `${folder}/values.yaml`, path: "owl.tag" }] } }),
    [`${folder}/Chart.yaml`]: chartYaml("0.3.0").replace(
      "name: zoo",
      () => `name: ${JSON.stringify(name)}`,
    ),
    [`${folder}/values.yaml`]: values("v1.0.0", "v1.0.0"),
  });
  await w.release(w.owl, "v1.1.0");
  const pull = w.pull(`chartwright/${base}/owl`);
  expect(await w.charts.read(pull.head, `${folder}/values.yaml`)).toContain("v1.1.0");
  const message = await w.charts.git("log", "-1", "--format=%B", pull.head);
  expect(message).not.toMatch(/^(Signed-off-by|\/chartwright)|@octocat|#1\b/m);
  for (const { body } of [pull, w.dashboard()]) expectInert(body);
  expectInert(await w.say(pull, `/chartwright bump ${MARKUP}`));
});

test("a config's mistakes are quoted as text", async () => {
  const w = await world(chartFiles({ [`\` ${MARKUP}`]: 1 }));
  expect(w.dashboard().body).toContain("octocat");
  expectInert(w.dashboard().body);
});

test.each(["-f", "a/../b", "a b", "a@{1}", "a\nb"])("%j cannot name our branch", (name) => {
  const updates = [{ appVersion: "zoo" }];
  for (const upstreams of [
    { [name]: { github: "acme/owl", updates } },
    { owl: { github: "acme/owl", group: name, updates } },
  ])
    expect(() => parseConfig(JSON.stringify({ upstreams }))).toThrow(/name/);
});
