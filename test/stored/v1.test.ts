import { copyFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { botComments, chartYaml, OWL, one, world } from "../support/app.ts";
import { FILES, playHistory, V1, V1_TEMPLATES, writtenTo } from "./history.ts";

const written = JSON.parse(readFileSync(join(V1, "written.json"), "utf8"));
const by = "chartwright[bot]";

/** A stopped App, and a repository that holds what release 0.1.0 left there. */
async function restored() {
  const w = await world({ "README.md": "" }, { ...V1_TEMPLATES, CHARTWRIGHT_HELM: "absent" });
  await w.stop();
  w.github.holdDeliveries();
  await w.charts.commit("main", { ...FILES, "zoo/Chart.yaml": chartYaml("0.4.0") });
  for (const tag of ["v1.1.0", "v2.0.0"]) await w.owl.release(tag);
  await w.fox.release("v1.0.1");
  for (const { number, head, title, body, commit } of written.pulls) {
    if (!commit) continue;
    await w.charts.commit(head, commit.files, { by, message: commit.message });
    await w.charts.openPull({ head, title, body, by });
    if (number === 1) await w.charts.openIssue({ ...written.issues[0], by });
  }
  await w.github.releaseDeliveries(() => []);
  return w;
}

test("the same events write the same names, markers and trailers, and fill the old templates", async () => {
  // Release 0.1.0 said of the first pull request, which changes a HelmRelease, that it changed nothing.
  const [first, ...rest] = written.pulls;
  const [marker, , ...text] = first.body.split("\n");
  const now = await writtenTo(await playHistory());
  // It gave its own pull requests no check runs, which also take ids that comments had then.
  // It signed off at github.com on any host, and the digest covers that. The next test has digests.
  const withoutIds = (all) =>
    JSON.parse(
      JSON.stringify(all)
        .replace(/answer \d+/g, "answer ID")
        .replace(/(Digest: v1 )\w{20}|(@users\.noreply\.)[\w.]+/g, "$1$2"),
    );
  // It left out the notes of skipped versions, which its template now shows too.
  const skipped =
    /<details><summary>Release notes of owl v2\.0\.0<.*?Owls see further.*?<\/details>\n\n/s;
  const major = one(now.pulls.filter(({ body }) => skipped.test(body)));
  major.body = major.body.replace(skipped, "");
  expect(withoutIds(now)).toEqual({
    ...withoutIds(written),
    pulls: [{ ...withoutIds(first), body: expect.any(String) }, ...withoutIds(rest)],
    checks: expect.arrayContaining(written.checks),
  });
  const body = now.pulls[0]?.body ?? "";
  expect(body.split("\n")[0]).toBe(marker);
  expect(body).toContain("- HelmRelease/zoo changes spec.upgrade.remediation.retries.");
  expect(body).toContain(text.join("\n").trim());
});

test("stored pull requests are still ours, with their holds and ignores", async () => {
  const w = await restored();
  const tips = () => w.open().map(({ head }) => [head, w.charts.tip(head)]);
  const before = tips();
  await w.start();
  expect(tips()).toEqual(before);

  await w.release(w.owl, "v1.2.0");
  expect(w.pull(OWL).title).toBe("Update owl to v1.1.0");
  await w.release(w.owl, "v2.1.0");
  // A commit whose trailer were not recognised would be a person's, and be kept.
  expect(await w.commits(`${OWL}--major`)).toEqual([`${by}: Update owl to v2.1.0`]);
});

test("a stored queue opens, and the command that waited in it is carried out", async () => {
  const w = await restored();
  rmSync(join(w.data, "queue.db"));
  copyFileSync(join(V1, "queue.db"), join(w.data, "queue.db"));
  await w.start();
  expect(botComments(w.dashboard()).join()).toContain("/chartwright unignore fox");
  expect(w.pull("chartwright/main/fox").title).toBe("Update fox to v1.0.1");
});
