import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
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

test("git takes HTTP_PROXY in upper case too, but not to loopback", async () => {
  const heard: string[] = [];
  const proxy = createServer(({ url }, response) => {
    heard.push(String(url));
    response.writeHead(502).end();
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    vi.unstubAllEnvs();
    proxy.close().closeAllConnections();
  });
  const { port } = proxy.address();
  const { clone, target } = await served();
  for (const name of ["no_proxy", "NO_PROXY", "HTTP_PROXY"]) vi.stubEnv(name, undefined);
  vi.stubEnv("http_proxy", `http://127.0.0.1:${port}`);
  expect([[...(await clone.refresh()).keys()], heard]).toEqual([["main"], []]);

  vi.stubEnv("http_proxy", undefined);
  vi.stubEnv("HTTP_PROXY", `http://127.0.0.1:${port}`);
  const far = new Clone(target, `http://owl.test:${port}/owl`, async () => "t");
  await expect(far.refresh()).rejects.toThrow("502");
  expect(heard).toEqual([expect.stringContaining(`http://owl.test:${port}/owl`)]);
});
