import { expect, test } from "vitest";
import { world } from "../support/app.ts";
import { chartArchive } from "../support/helm-repository.ts";
import { owlInRegistry } from "../support/owl.ts";
import { config } from "../support/workspace.ts";

test("a login serves only the repository that it is for, whose archive is replaced", async () => {
  const credentials = { username: "u", password: "s3cret" };
  const { registry, oci } = await owlInRegistry([], { credentials });
  registry.addChart("acme/owl", "1.1.0", chartArchive("owl", "1.1.0"));
  const files = {
    ...config({ owl: { oci, updates: [{ dependency: "zoo" }] } }),
    "zoo/Chart.yaml": `version: 0.3.0\ndependencies:\n- { name: owl, version: 1.x, repository: "oci://${registry.host}/acme" }\n`,
    "zoo/charts/owl-1.0.0.tgz": chartArchive("owl", "1.0.0"),
  };
  const logins = [{ url: registry.host, ...credentials, for: ["acme/charts"] }];
  const w = await world(files, { CHARTWRIGHT_CREDENTIALS: JSON.stringify(logins) });
  const changed = await w.charts.git(
    "diff",
    "--no-renames",
    "--name-status",
    "main",
    w.pull().head,
  );
  expect(changed.split("\n")).toEqual([
    "M\tzoo/Chart.yaml",
    "D\tzoo/charts/owl-1.0.0.tgz",
    "A\tzoo/charts/owl-1.1.0.tgz",
  ]);

  const other = await w.github.createRepository("other/charts", { files });
  await w.after(w.github.install("other"));
  expect(w.open(other)).toEqual([]);
  expect(w.dashboard(other).body).toContain("answered 401");
});
