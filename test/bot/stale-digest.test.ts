import { expect, test } from "vitest";
import { checkRunOn, OWL, world } from "../support/app.ts";
import { owlInIndex } from "../support/helm-repository.ts";
import { chart, dependsOn, tags } from "../support/publishing.ts";
import { config } from "../support/workspace.ts";

test.each([
  ["that is committed", { "zoo/charts/owl-1.0.0.tgz": "old" }, undefined],
  ["that only the review reads", {}, undefined],
  ["that is packed on trial", {}, { githubRelease: {} }],
])(
  "the stale digest of an archive %s holds an auto-merge until it is accepted",
  async (_, files, publish) => {
    const { url, origin } = await owlInIndex(["1.0.0", "1.0.1"], { digest: "0".repeat(64) });
    const owl = { ...origin, updates: [{ dependency: "zoo" }] };
    const w = await world({
      ...config({ owl }, { pullRequests: { autoMerge: ["patch"] }, publish }),
      ...chart("zoo", "1.0.0", dependsOn("owl", "1.0.0", url)),
      ...files,
    });
    const pull = w.pull();
    await w.after(w.charts.check(OWL, { conclusion: "success" }));
    expect(pull.merged).toBe(false);
    expect(pull.body.match(/owl 1.0.1 has another digest/g)).toHaveLength(1);
    expect(checkRunOn(w.charts, pull.headSha)?.conclusion).toBe("success");
    await w.say(pull, "/chartwright accept");
    expect([pull.merged, tags(w.charts).includes("zoo-1.0.1")]).toEqual([true, !!publish]);
  },
);

test("a person who moves a dependency to such an archive is told in the check run", async () => {
  const { url, origin } = await owlInIndex(["1.0.0", "1.0.1"], { digest: "0".repeat(64) });
  const w = await world({
    ...config({ owl: { ...origin, versions: "1.0.0", updates: [{ dependency: "zoo" }] } }),
    ...chart("zoo", "1.0.0", dependsOn("owl", "1.0.0", url)),
  });
  await w.charts.commit("mine", chart("zoo", "1.0.1", dependsOn("owl", "1.0.1", url)));
  const { headSha } = await w.after(w.charts.openPull({ head: "mine" }));
  expect(checkRunOn(w.charts, headSha)?.summary).toContain("owl 1.0.1 has another digest");
});
