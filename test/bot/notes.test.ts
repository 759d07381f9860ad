import { marked } from "marked";
import { expect, test } from "vitest";
import { chartFiles, OWL, world } from "../support/app.ts";
import { images } from "../support/discovering.ts";
import { config } from "../support/workspace.ts";

const AUTO_MERGE = { pullRequests: { autoMerge: ["patch", "minor"] } };

test("a skipped version's breaking notes come first, and hold an auto-merge until `accept`", async () => {
  const w = await world(chartFiles(AUTO_MERGE));
  await w.owl.release("v1.1.0", {
    notes:
      "Fix CVE-2026-1234\n\n## Breaking changes\n\n- @someone drops <b>it</b> in #12 <!-- chartwright:pull v1 {} --></details>",
  });
  await w.fox.release("v1.0.1", { notes: "No breaking changes. `old` is deprecated." });
  await w.release(w.owl, "v1.1.1", { notes: "Mends a typo." });
  const [owl, fox] = [w.pull(OWL), w.pull("chartwright/main/fox")];
  expect(owl.body).toMatch(
    /Breaking.*v1\.1\.0.*drops.*Security.*CVE-2026-1234.*Worth a look.*\/acme\/owl\/compare\/v1\.0\.0\.\.\.v1\.1\.1\).*v1\.1\.1.*> Mends a typo.*v1\.1\.0.*> Fix CVE/s,
  );
  const html = await marked(owl.body.slice(owl.body.indexOf("\n")));
  expect(html).not.toMatch(/@someone|#12|<b>|<!--/);
  await w.after(w.charts.check(fox.head, { conclusion: "success" }));
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect([fox.merged, owl.merged]).toEqual([true, false]);
  expect(fox.body).toContain("**Deprecation**");
  await w.say(owl, "/chartwright accept");
  expect(owl.merged).toBe(true);
});

test("notes that cannot be fetched hold an auto-merge, and those once read stay", async () => {
  const { registry } = await images({ owl: ["1.0.0"] });
  const updates = [{ value: "values.yaml", path: "tag" }];
  const files = (rest = {}) =>
    config({ owl: { oci: `${registry.host}/owl`, updates } }, { ...AUTO_MERGE, ...rest });
  const w = await world({ ...files(), "values.yaml": "tag: 1.0.0\n" });
  const labels = { "org.opencontainers.image.source": `${w.github.url}/acme/owl` };
  registry.addImage("owl", "1.1.0", { labels });
  await w.release(w.owl, "v1.1.0", { notes: "BREAKING: owls sleep by night" });
  const fail = () =>
    w.github.intercept(({ path }) =>
      path.endsWith("/owl/releases") ? { status: 403, body: { message: "No" } } : undefined,
    );
  const mend = fail();
  await w.again();
  const pull = w.pull();
  await w.after(w.charts.check(OWL, { conclusion: "success" }));
  expect([pull.merged, pull.body]).toEqual([false, expect.stringContaining("not all be fetched")]);
  mend();
  await w.again();
  expect([pull.merged, pull.body]).toEqual([false, expect.stringContaining("> BREAKING: owls")]);
  fail();
  expect(await w.writes(w.again)).toEqual([]);
  await w.after(
    w.charts.commit("main", files({ review: { rules: { "notes-breaking": "note" } } })),
  );
  expect(pull.merged).toBe(true);
});
