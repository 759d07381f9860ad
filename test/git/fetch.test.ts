import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Clone } from "../../src/git/clone.ts";
import { listen } from "../stand-in/http/listener.ts";
import { Workspace } from "../support/workspace.ts";

/** A clone of a repository that real git serves, less the last `lostBytes` of each pack. */
async function served(lostBytes = 0) {
  const { folder } = new Workspace({ "README.md": "owl" });
  const env = { PATH: process.env.PATH, GIT_PROTOCOL: "version=2" };
  const git = (args: string, input?: Buffer) =>
    execFileSync("git", args.split(" "), { cwd: folder, env, input, stdio: "pipe" });
  for (const args of [
    "init -b main",
    "add .",
    "-c user.name=owl -c user.email=owl@acme.test commit -m Add",
  ])
    git(args);
  const asked: string[] = [];
  const { host, close } = await listen(async ({ method, bytes }) => {
    const reply = (kind: string, body: Buffer) => ({
      status: 200,
      body,
      headers: { "content-type": `application/x-git-upload-pack-${kind}` },
    });
    if (method === "GET") {
      const refs = git("upload-pack --stateless-rpc --advertise-refs .");
      return reply(
        "advertisement",
        Buffer.concat([Buffer.from("001e# service=git-upload-pack\n0000"), refs]),
      );
    }
    asked.push(String(bytes));
    const pack = git("upload-pack --stateless-rpc .", bytes);
    return reply(
      "result",
      pack.subarray(0, pack.length - (bytes.includes("command=fetch") ? lostBytes : 0)),
    );
  });
  onTestFinished(close);
  const target = join(folder, "clone");
  return { clone: new Clone(target, `http://${host}/owl`, async () => "t"), target, asked };
}

test("a fetch asks for progress and keeps its pack, so that a slow one is never silent", async () => {
  const { clone, target, asked } = await served();
  expect([...(await clone.refresh()).keys()]).toEqual(["main"]);
  expect(asked.join()).toMatch(/^(?!.*no-progress).*want/s);
  expect(readdirSync(join(target, "objects/pack")).join()).toContain(".pack");
});

test("the message of a fetch that breaks off has no progress in it", async () => {
  const { clone } = await served(150);
  await expect(clone.refresh()).rejects.toThrow(/^git fetch failed: (?!.*(objects:|\r))./s);
});
