import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { readKeys } from "openpgp";
import { expect, onTestFinished, test } from "vitest";
import { Http } from "../../src/net/http.ts";
import { Registry } from "../../src/net/registry.ts";
import { withoutSecrets } from "../../src/server/settings.ts";
import { namesSigned } from "../../src/signing/provenance.ts";
import { startGitHub } from "../stand-in/github.ts";
import { botComments, checkRunOn, one, world } from "../support/app.ts";
import { chartArchive } from "../support/helm-repository.ts";
import { needProgram, startRealRegistry } from "../support/programs.ts";
import {
  chart,
  indexed,
  mergeEdits,
  publishing,
  RELEASE_AND_INDEX,
  servePages,
  startWritableRegistry,
  tags,
} from "../support/publishing.ts";
import { EXPIRED, newKey, provenanceOf, QUICK, signingKeys } from "../support/signing.ts";
import { expectRefusal, Workspace } from "../support/workspace.ts";

const VERSION = "1.2.0+up0.4.0";
const SIGNED = { ...RELEASE_AND_INDEX, sign: true };
const [ours, other] = [await newKey({ passphrase: "s3cret" }), await newKey(QUICK)];
const OURS = { key: ours.key, passphrase: "s3cret" };
const execute = promisify(execFile);

const assetNames = ({ releases }) =>
  releases.flatMap(({ assets }) => assets.map(({ name }) => name));

async function signedNames({ assets: [archive, provenance] }, { keyring }) {
  return namesSigned(provenance.bytes, archive.bytes, await readKeys({ binaryKeys: keyring }));
}

test("Helm 3 and 4 verify each destination, with the key of the repository alone", async (context) => {
  const helms = [await needProgram(context, "helm3"), await needProgram(context, "helm4")];
  const oci = `${await startRealRegistry(context)}/acme/charts`;
  const keys = signingKeys({ key: other.key, for: ["acme"] }, { ...OURS, for: ["acme/charts"] });
  // Jobs run in processes of their own, which have no key.
  expect(withoutSecrets(keys)).toEqual(withoutSecrets({}));
  const w = await world({ "README.md": "" }, { ...keys, CHARTWRIGHT_JOB_MB: "1024" });
  const url = await servePages(w.charts);
  const more =
    'description: "- Für alle  "\nannotations:\n  notes: "a \\n...\\n-----\\nfiles: b\\n"\n';
  await mergeEdits(w, {
    ...publishing({ ...SIGNED, index: { url }, oci }),
    ...chart("zoo", VERSION, more),
  });
  await mergeEdits(w, {
    ...publishing({ index: { url }, sign: true }),
    ...chart("zoo", "1.3.0+b"),
  });
  const [archive, provenance] = one(w.charts.releases).assets;
  const places = [
    ["zoo", "--repo", url, "--version", VERSION],
    ["zoo", "--repo", url, "--version", "1.3.0+b"],
    [`oci://${oci}/zoo`, "--version", VERSION, "--plain-http"],
  ];
  for (const program of helms) {
    const { root, folder } = new Workspace({
      "ours.gpg": ours.keyring,
      "other.gpg": other.keyring,
      // As GitHub may rename them.
      "zoo-1.2.0.up0.4.0.tgz": archive.bytes,
      "zoo-1.2.0.up0.4.0.tgz.prov": provenance.bytes,
    });
    const helm = async (...args: string[]) =>
      (await execute(program, args, { cwd: root, env: { HOME: folder } })).stdout;
    for (const place of places)
      expect(await helm("pull", ...place, "--verify", "--keyring", "ours.gpg")).toContain(
        "Signed by: Acme",
      );
    const verify = ["verify", "zoo-1.2.0.up0.4.0.tgz", "--keyring"];
    expect(await helm(...verify, "ours.gpg")).toContain("Signed by: Acme");
    await expect(helm(...verify, "other.gpg")).rejects.toThrow("unknown entity");
  }
});

test("a retry keeps the signature that is out, and what was unsigned is not rewritten", async () => {
  const registry = await startWritableRegistry();
  const unsigned = { ...RELEASE_AND_INDEX, oci: `${registry.host}/acme` };
  const files = { ...publishing(unsigned), ...chart("zoo", "1.0.0") };
  const w = await world(files, signingKeys({ ...OURS, for: ["acme"] }));
  const before = registry.stored.get("/v2/acme/zoo/manifests/1.0.0");
  const faults = [/^PATCH .*\/releases\/\d+$/, /^PUT .*\/manifests\//, /^PUT .*\/manifests\//];
  const fail = ({ method, path }) =>
    faults[0]?.test(`${method} ${path}`) && faults.shift() ? { status: 502 } : undefined;
  w.github.intercept(fail);
  registry.traffic.intercept(fail);
  const writes = await w.writes(() =>
    mergeEdits(w, { ...publishing({ ...unsigned, sign: true }), ...chart("zoo", "1.1.0") }),
  );
  expect(faults).toEqual([]);
  expect(assetNames(w.charts)).toEqual(["zoo-1.0.0.tgz", "zoo-1.1.0.tgz", "zoo-1.1.0.tgz.prov"]);
  expect(writes.filter((line) => line.includes("/assets"))).toHaveLength(2);
  const pushed = await new Registry(new Http()).provenance(`${unsigned.oci}/zoo`, "1.1.0");
  expect(pushed).toEqual(w.charts.releases[1].assets[1].bytes);
  expect(registry.stored.get("/v2/acme/zoo/manifests/1.0.0")).toBe(before);
  expect(await indexed(w.charts)).toEqual(["zoo-1.1.0", "zoo-1.0.0"]);
});

test("with another's key nothing goes out, the pull request says why, and a mended key sends it", async () => {
  const env = signingKeys({ key: other.key, for: ["acme/charts-2", "acm"] });
  const w = await world(publishing(SIGNED), env);
  await w.charts.commit("mine", chart("zoo", "1.0.0"));
  const pull = await w.after(w.charts.openPull({ head: "mine" }));
  const run = checkRunOn(w.charts, pull.headSha);
  expect(run?.conclusion).toBe("failure");
  expect(JSON.stringify(run)).toContain("has no key for acme/charts");
  await w.after(w.charts.merge(pull.number));
  await mergeEdits(w, chart("zoo", "1.1.0"));
  expect(one(botComments(pull))).toMatch(/was not published.*has no key for acme\/charts/s);
  expect(w.dashboard().body).toContain("has no key for acme/charts");
  expect([tags(w.charts), await indexed(w.charts)]).toEqual([[], []]);

  Object.assign(env, signingKeys({ ...OURS, for: ["ACME"] }));
  await w.again();
  expect(await indexed(w.charts)).toEqual(["zoo-1.1.0", "zoo-1.0.0"]);
  expect(await signedNames(w.charts.releases[0], ours)).toEqual(["zoo-1.0.0.tgz"]);
  expect(one(botComments(pull))).toContain("is published");
  expect(w.charts.issues.map(({ body }) => body).join()).not.toContain("has no key");
});

async function checkout(files) {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const charts = await github.createRepository("acme/charts", { files });
  const here = new Workspace();
  await execute("git", ["clone", `${github.url}/acme/charts.git`, "."], { cwd: here.root });
  const env = {
    GITHUB_TOKEN: github.personalToken("maintainer"),
    GITHUB_API_URL: github.apiUrl,
    CHARTWRIGHT_WRITE_INTERVAL: "0s",
  };
  const withKeys = (keys: object[], ...args: string[]) => {
    here.env = { ...env, ...signingKeys(...keys) };
    return here.runWithoutMirror(...args);
  };
  return { charts, here, withKeys, pull: () => execute("git", ["pull"], { cwd: here.root }) };
}

test("`publish` and `run` sign, and refuse a key that cannot without showing it", async () => {
  const { charts, withKeys } = await checkout({ ...publishing(SIGNED), ...chart("zoo", "1.0.0") });
  const secret = ours.key.split("\n")[3];
  for (const [keys, cause, exit] of [
    [[], "has no key for acme/charts"],
    [[{ ...OURS, for: ["acme/other"] }], "has no key for acme/charts"],
    [[{ key: ours.key }], "is locked, and has no passphrase"],
    [[{ key: ours.key, passphrase: "s3cret!" }], "its passphrase is wrong"],
    [[{ key: (await newKey(EXPIRED)).key }], "expired on 2020-01-02"],
    [[{ key: ours.armoured }], "is not an armoured OpenPGP private key"],
    [[{ key: secret }], "is not an armoured OpenPGP private key"],
    [[{ ...OURS, [secret]: 1 }], "CHARTWRIGHT_SIGNING_KEYS.0 must have key", 2],
  ]) {
    const run = await withKeys(keys, "publish");
    expectRefusal(run, cause, exit);
    for (const text of [secret, "s3cret"]) expect(run.stdout + run.stderr).not.toContain(text);
  }
  expect([tags(charts), await indexed(charts)]).toEqual([[], []]);
  expect((await withKeys([OURS], "publish")).exit).toBe(0);
  await charts.commit("main", chart("zoo", "1.1.0"));
  expect((await withKeys([{ key: other.key, for: ["acme"] }], "run", "acme/charts")).exit).toBe(0);
  expect(await signedNames(charts.releases[0], ours)).toEqual(["zoo-1.0.0.tgz"]);
  expect(await signedNames(charts.releases[1], other)).toEqual(["zoo-1.1.0.tgz"]);
});

test("another tool's signature is copied, and its unsigned archive of other files is not signed", async () => {
  const registry = await startWritableRegistry();
  const oci = `${registry.host}/acme`;
  const { charts, withKeys, pull } = await checkout({
    ...chart("elk", "1.0.0"),
    ...chart("zoo", "1.0.0"),
  });
  const [elk, zoo] = [chartArchive("elk", "1.0.0"), chartArchive("zoo", "1.0.0")];
  const provenance = await provenanceOf(other.key, "zoo-1.0.0.tgz", zoo);
  await charts.release("elk-1.0.0", { assets: { "elk-1.0.0.tgz": elk } });
  await charts.release("zoo-1.0.0", {
    assets: { "zoo-1.0.0.tgz": zoo, "zoo-1.0.0.tgz.prov": provenance },
  });
  await charts.commit("main", publishing({ githubRelease: {}, oci, sign: true }));
  await pull();
  expectRefusal(await withKeys([OURS], "publish"), /elk 1.0.0 was not published.*it is not signed/);
  expect(registry.pushed()).toEqual(["acme/zoo:1.0.0"]);
  expect(await new Registry(new Http()).provenance(`${oci}/zoo`, "1.0.0")).toEqual(provenance);
});
