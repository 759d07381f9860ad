import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { jsonSchema } from "../../src/config/json-schema.ts";
import { configSchema } from "../../src/config/schema.ts";
import { Follower, owlInRegistry } from "../support/owl.ts";
import { config, Workspace } from "../support/workspace.ts";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
const MAIN = join(PACKAGE, "dist/cli/main.js");

it("bumps with no node_modules at all, and so loads none of the server's packages", async () => {
  const { oci } = await owlInRegistry(["1.1.0"]);
  const { folder, root } = new Follower("1.0.0", { oci });
  for (const path of ["dist", "package.json"]) {
    cpSync(join(PACKAGE, path), join(folder, path), { recursive: true });
  }
  const child = spawn(process.execPath, [join(folder, "dist/cli/main.js"), "bump"], {
    cwd: root,
    env: {},
  });
  const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, "close")]);
  expect([status, stderr]).toEqual([0, ""]);
  expect(readFileSync(join(root, "values.yaml"), "utf8")).toBe("owl: 1.1.0\n");
});

it("reads a schedule and git's history with no node_modules either", () => {
  const schedule = { cron: "* 3 1 1 *", timezone: "Asia/Tokyo" };
  const updates = ["a", "b"].map((name) => ({ value: `${name}.yaml`, path: "owl" }));
  const rules = [{ match: { paths: "b.yaml" }, after: { paths: "a.yaml" }, schedule }];
  const { folder, root, mirror } = new Workspace(
    {
      ...config({ owl: { updates } }, { rules }),
      "a.yaml": "owl: 1.1.0\n",
      "b.yaml": "owl: 1.0.0\n",
    },
    { owl: ["1.0.0", "1.1.0", "1.2.0"] },
  );
  for (const path of ["dist", "package.json"])
    cpSync(join(PACKAGE, path), join(folder, path), { recursive: true });
  const options = { cwd: root, env: { PATH: process.env.PATH }, encoding: "utf8" } as const;
  for (const args of ["init", "add -A", "-c user.name=A -c user.email=a@example.org commit -m A"])
    spawnSync("git", args.split(" "), options);
  const main = join(folder, "dist/cli/main.js");
  const run = spawnSync(process.execPath, [main, "bump", "--mirror", mirror], options);
  expect([run.status, run.stderr]).toEqual([0, ""]);
  expect(readFileSync(join(root, "b.yaml"), "utf8")).toBe("owl: 1.1.0\n");
});

it("has a code cache that is taken, for the chunks that it loads late too", () => {
  const { folder, root } = new Workspace({}, {});
  const probe = join(folder, "probe.cjs");
  writeFileSync(
    probe,
    `const vm = require("node:vm");
    vm.Script = class extends vm.Script {
      constructor(...args) { super(...args); console.error("rejected", this.cachedDataRejected); }
    };`,
  );
  const args = ["--require", probe, MAIN, "outdated", "--json"];
  const { stderr } = spawnSync(process.execPath, args, { cwd: root, env: {}, encoding: "utf8" });
  expect(stderr).toMatch(/^(rejected false\n){5,}$/);
});

it("gives its version, and its exit status to the shell", () => {
  const run = (...args: string[]) =>
    spawnSync(process.execPath, [MAIN, ...args], { encoding: "utf8" });
  const { version } = JSON.parse(readFileSync(join(PACKAGE, "package.json"), "utf8"));
  expect(run("--version")).toMatchObject({ status: 0, stdout: `${version}\n` });
  expect(run()).toMatchObject({ status: 2, stderr: expect.stringContaining("Usage:") });
});

it("ends quietly when its reader has gone", async () => {
  const child = spawn(process.execPath, [MAIN, "--help"]);
  child.stdout.destroy();
  const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, "close")]);
  expect([status, stderr]).toEqual([0, ""]);
});

it.skipIf(!existsSync("/dev/full"))("fails when its result cannot be written", () => {
  const { status, stderr } = spawnSync(process.execPath, [MAIN, "--version"], {
    stdio: ["ignore", openSync("/dev/full", "w"), "pipe"],
    encoding: "utf8",
  });
  expect(stderr).toMatch(/^error .*ENOSPC/);
  expect(status).toBe(1);
});

it("ships a JSON Schema, which has every key", () => {
  const path = "dist/chartwright.schema.json";
  expect(JSON.parse(readFileSync("package.json", "utf8")).files).toContain(path.split("/")[0]);
  const shipped = JSON.parse(readFileSync(path, "utf8"));
  expect(shipped).toEqual(jsonSchema());
  expect(Object.keys(shipped.properties)).toEqual(Object.keys(configSchema.shape));
  expect(shipped.required).toBeUndefined();
});
