import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { git } from "../../src/git/git.ts";
import { listen } from "../stand-in/http/listener.ts";

test("git takes the token to no host that the forge redirects to", async () => {
  const heard: unknown[] = [];
  const other = await listen(async ({ method, headers }) => {
    if (headers.authorization) heard.push(headers.authorization);
    return {
      status: method === "GET" ? 200 : 404,
      headers: { "content-type": "application/x-git-upload-pack-advertisement" },
      body: Buffer.from("000eversion 2\n000cls-refs\n0000"),
    };
  });
  const forge = await listen(async ({ url }) => ({
    status: 302,
    headers: { location: `http://${other.host}${url.pathname}${url.search}` },
  }));
  for (const server of [other, forge]) onTestFinished(server.close);
  const args = ["ls-remote", `http://${forge.host}/acme/charts.git`];
  const failure = await git(tmpdir(), args, { token: "t" }).catch(({ message }) => message);
  expect(heard).toEqual([]);
  expect(failure).toContain("302");
});
