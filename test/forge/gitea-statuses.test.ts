import { expect, onTestFinished, test } from "vitest";
import { tokenApi } from "../../src/forge/gitea/api.ts";
import { GiteaChecks } from "../../src/forge/gitea/checks.ts";
import { Http } from "../../src/net/http.ts";
import { listen } from "../stand-in/http/listener.ts";

test("a check that fails between the reading of two pages is not missed", async () => {
  const status = (id, context, state) => ({ id, context, status: state, target_url: "" });
  let latest = [status(2, "lint", "success"), status(1, "e2e", "pending")];
  const server = await listen(async ({ url }) => {
    const statuses = [latest[Number(url.searchParams.get("page")) - 1]];
    latest = [status(3, "e2e", "failure"), status(2, "lint", "success")];
    return { status: 200, headers: { "x-total-count": "2" }, body: { statuses } };
  });
  onTestFinished(server.close);
  const api = tokenApi(`http://${server.host}`, new Http(), async () => "t").of("acme/charts");
  const checks = new GiteaChecks(api);
  await expect(checks.standing("a")).rejects.toThrow("changed while they were read");
  expect(await checks.standing("a")).toEqual({ hasPassed: false, failed: ["e2e"], running: [] });
});
