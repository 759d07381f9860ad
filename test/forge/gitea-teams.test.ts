import { expect, onTestFinished, test } from "vitest";
import { tokenApi } from "../../src/forge/gitea/api.ts";
import { mayPush } from "../../src/forge/gitea/permission.ts";
import { Http } from "../../src/net/http.ts";
import { listen } from "../stand-in/http/listener.ts";

// The API of the Gitea that the other tests run makes no team with a level of its own.
test("the level `write` is not enough where a team has it without the right to push", async () => {
  const team = {
    id: 7,
    name: "triage",
    permission: "write",
    units_map: { "repo.issues": "write" },
  };
  const answers = {
    "/repos/acme/charts/collaborators/triager/permission": { permission: "write" },
    "/repos/acme/charts/collaborators/writer/permission": { permission: "write" },
    "/repos/acme/charts/assignees": [{ id: 1, login: "triager" }],
    "/repos/acme/charts/teams": [team],
    "/teams/7": team,
    "/teams/7/members/triager": {},
  };
  const server = await listen(async ({ url }) => {
    const body = answers[url.pathname.replace("/api/v1", "")];
    return { status: body ? 200 : 404, body };
  });
  onTestFinished(server.close);
  const api = tokenApi(`http://${server.host}`, new Http(), async () => "t").of("acme/charts");
  const ask = (login) => mayPush(api, { owner: { login: "acme" } }, login, "bot");
  expect(await ask("writer")).toBe(true);
  await expect(ask("triager")).rejects.toThrow("does not show whether triager may push");
});
