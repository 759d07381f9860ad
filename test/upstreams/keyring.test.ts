import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { readPrivateKey, reformatKey, revokeKey } from "openpgp";
import { expect, onTestFinished, test, vi } from "vitest";
import { Http } from "../../src/net/http.ts";
import { sha256 } from "../../src/net/parse-answer.ts";
import { Registry } from "../../src/net/registry.ts";
import { botComments, one, world } from "../support/app.ts";
import { chartArchive, owlInIndex } from "../support/helm-repository.ts";
import { needProgram } from "../support/programs.ts";
import {
  chart,
  dependsOn,
  mergeEdits,
  startWritableRegistry,
  tags,
} from "../support/publishing.ts";
import { newKey, provenanceOf, QUICK } from "../support/signing.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const [theirs, other] = [await newKey(), await newKey(QUICK)];
const [NAME, ARCHIVE] = ["owl-1.1.0.tgz", chartArchive("owl", "1.1.0")];
const OLD = chartArchive("owl", "1.0.0");
const SIGNED = await provenanceOf(theirs.key, NAME, ARCHIVE);
const HELM = { helm: "https://charts.example.com", chart: "owl" };

/** A repository whose one target only writes the version. */
const following = (origin: object, keyring: string | Buffer = theirs.keyring, rest = {}) => ({
  ...config(
    { owl: { ...origin, keyring: "owl.gpg", updates: [{ value: "a.yaml", path: "owl" }] } },
    rest,
  ),
  "owl.gpg": keyring,
  "a.yaml": "owl: 1.0.0\n",
});
const MOVED = { "a.yaml": "owl: 1.1.0\n" };

const bump = (files, assets = { [NAME]: ARCHIVE, [`${NAME}.prov`]: SIGNED }) =>
  new Workspace(files, { owl: { "1.1.0": { assets } } }).run("bump");

test.each([
  ["binary", Buffer.concat([other.keyring, theirs.keyring])],
  ["armoured", `\uFEFF# Ours\n${other.armoured}${theirs.armoured}`.replaceAll("\n", "\r\n")],
])("a mirror's chart verifies with any key of a %s keyring", async (_form, keyring) => {
  const files = following(HELM, keyring, { ignore: ["*.gpg"], discover: true });
  expect((await bump(files)).changed).toEqual(MOVED);
});

test.each([
  ["no provenance", ARCHIVE, undefined, "provenance-missing"],
  ["another key", ARCHIVE, await provenanceOf(other.key, NAME, ARCHIVE), "no valid signature"],
  [
    "no signature",
    ARCHIVE,
    `a: 1\n...\nfiles:\n  ${NAME}: ${sha256(ARCHIVE)}\n`,
    "no valid signature",
  ],
  [
    "an edited digest",
    OLD,
    `${SIGNED}`.replace(sha256(ARCHIVE), sha256(OLD)),
    "no valid signature",
  ],
  ["other bytes", OLD, SIGNED, "for another archive"],
  [
    "an old signed version",
    OLD,
    await provenanceOf(theirs.key, "owl-1.0.0.tgz", OLD),
    "for another archive",
  ],
])("nothing moves with %s", async (_case, archive, provenance, cause) => {
  const assets = { [NAME]: archive, ...(provenance && { [`${NAME}.prov`]: provenance }) };
  expectRefusal(await bump(following(HELM), assets), cause);
});

test("a key that was extended still vouches for what it signed, and a revoked one does not", async () => {
  const privateKey = await readPrivateKey({ armoredKey: theirs.key });
  const { publicKey: revoked } = await revokeKey({ key: privateKey });
  expectRefusal(await bump(following(HELM, revoked)), "no valid signature");
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 86_400_000 });
  onTestFinished(() => void vi.useRealTimers());
  const { publicKey } = await reformatKey({ privateKey, userIDs: [{ name: "Acme charts" }] });
  expect((await bump(following(HELM, publicKey))).changed).toEqual(MOVED);
});

test("a keyring that is missing, unreadable or beside github is refused", async () => {
  const { "owl.gpg": _keyring, ...without } = following(HELM);
  expectRefusal(await bump(without), "owl.gpg: this keyring is missing");
  for (const text of ["", "hello"])
    expectRefusal(await bump(following(HELM, text)), "not an OpenPGP public keyring");
  expectRefusal(await bump(following({})), "only beside helm or oci", 2);
});

test.for(["helm3", "helm4"] as const)("what %s signs verifies", async (name, context) => {
  const secret = Buffer.from((await readPrivateKey({ armoredKey: theirs.key })).write());
  const { root, folder } = new Workspace({ ...chart("owl", "1.1.0"), "secret.gpg": secret });
  const args = ["package", "owl", "--sign", "--key", "Acme", "--keyring", "secret.gpg"];
  await promisify(execFile)(await needProgram(context, name), args, {
    cwd: root,
    env: { HOME: folder },
  });
  const assets = [NAME, `${NAME}.prov`].map((file) => [file, readFileSync(join(root, file))]);
  expect((await bump(following(HELM), Object.fromEntries(assets))).changed).toEqual(MOVED);
});

test("a Helm repository's archive is fetched once, so the verified bytes are those that are copied", async () => {
  const { origin, url, files, heard } = await owlInIndex(["1.0.0", "1.1.0"]);
  const here = new Workspace({
    ...config({ owl: { ...origin, keyring: "owl.gpg", updates: [{ dependency: "zoo" }] } }),
    ...chart("zoo", "1.0.0", dependsOn("owl", "1.0.0", url)),
    "zoo/charts/owl-1.0.0.tgz": OLD,
    "owl.gpg": theirs.armoured,
  });
  expectRefusal(await here.runWithoutMirror("bump"), "has no provenance file");
  files.set(`${NAME}.prov`, SIGNED);
  heard.length = 0;
  expect((await here.runWithoutMirror("bump")).exit).toBe(0);
  expect(readFileSync(join(here.root, "zoo/charts", NAME))).toEqual(ARCHIVE);
  expect(heard.filter(({ url }) => url.pathname.endsWith(NAME))).toHaveLength(1);
});

test("a registry's chart is verified, and a digest is pinned only if it is that chart's", async () => {
  const { host, stored } = await startWritableRegistry();
  const oci = `${host}/acme/owl`;
  const push = async (archive: Buffer, provenance?: Buffer) => {
    await new Registry(new Http()).pushChart(oci, "1.1.0_a", {
      config: Buffer.from("{}"),
      archive,
      provenance,
    });
    const manifest = stored.get("/v2/acme/owl/manifests/1.1.0_a");
    stored.set(`/v2/acme/owl/manifests/${sha256(manifest)}`, manifest);
    return sha256(manifest);
  };
  stored.set("/v2/acme/owl/tags/list", Buffer.from('{"tags":["1.1.0_a"]}'));
  const here = new Workspace({
    ...config({ owl: { oci, keyring: "owl.gpg", updates: [{ flux: "a.yaml" }] } }),
    "owl.gpg": theirs.keyring,
    "a.yaml": `apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata:\n  name: owl\nspec:\n  url: oci://${oci}\n  ref:\n    tag: 1.0.0_a\n    digest: ${sha256(OLD)}\n`,
  });
  const unsigned = await push(OLD);
  expectRefusal(await here.runWithoutMirror("bump"), "has no provenance file");
  const digest = await push(ARCHIVE, await provenanceOf(theirs.key, "owl-1.1.0+a.tgz", ARCHIVE));
  const at = (reference: string) => `/v2/acme/owl/manifests/${reference}`;
  stored.set(at(digest), stored.get(at(unsigned)));
  expectRefusal(await here.runWithoutMirror("bump"), `@${digest} has no provenance file`);
  stored.set(at(digest), stored.get(at("1.1.0_a")));
  expect((await here.runWithoutMirror("bump")).changed["a.yaml"]).toContain(digest);

  // A promotion writes the earlier paths' digest, which need not be the tag's.
  const pinned = (tag: string, to: string) =>
    readFileSync(join(here.root, "a.yaml"), "utf8").replace("1.1.0_a", tag).replace(digest, to);
  const rules = [
    { match: { paths: "b.yaml" }, enabled: false },
    { match: { paths: "c.yaml" }, after: { paths: "b.yaml" } },
  ];
  here.write({
    ...config({ owl: { oci, keyring: "owl.gpg", updates: [{ flux: "[bc].yaml" }] } }, { rules }),
    "b.yaml": pinned("1.1.0_a", unsigned),
    "c.yaml": pinned("1.0.0_a", sha256(OLD)),
  });
  expectRefusal(await here.runWithoutMirror("bump"), `@${unsigned} has no provenance file`);
  here.write({ "b.yaml": pinned("1.1.0_a", digest) });
  expect((await here.runWithoutMirror("bump")).changed["c.yaml"]).toContain(digest);
});

test("the App neither offers nor packs a chart until it verifies", async () => {
  const { origin, url, files } = await owlInIndex(["1.0.0", "1.1.0"]);
  const w = await world(following(origin, theirs.keyring, { publish: { githubRelease: {} } }));
  expect(w.open()).toEqual([]);
  expect(w.dashboard().body).toContain("has no provenance file");
  const pull = await mergeEdits(w, chart("zoo", "1.0.0", dependsOn("owl", "1.1.0", url)));
  expect(one(botComments(pull))).toMatch(/was not published.*has no provenance file/s);
  files.set(`${NAME}.prov`, SIGNED);
  await w.say(pull, "/chartwright publish");
  expect(tags(w.charts)).toEqual(["zoo-1.0.0"]);
  expect(await w.merged(w.pull(), "a.yaml")).toBe(MOVED["a.yaml"]);
});
