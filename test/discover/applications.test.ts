import { describe, expect, test } from "vitest";
import { OWL_IMAGE as OWL, referencesOf } from "../support/discovery.ts";
import { expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const SOURCES =
  "sources:\n  - https://github.com/acme/helm-charts\n  - https://github.com/acme/owl-operator\n";
const chart = (version: string, appVersion: string, more = SOURCES) =>
  `apiVersion: v2\nname: owl\nversion: ${version}\n${more}appVersion: ${appVersion}\n`;
const DEFAULTED = {
  "owl/values.yaml": `image:\n  repository: ${OWL}\n  tag: ""\n`,
  "owl/templates/pod.yaml":
    "image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}\n",
};

function crd(plural: string, fields: string[], prose = false): string {
  const field = (name: string) =>
    `            ${name}:\n${prose ? `              description: The ${name}.\n` : ""}              type: string\n`;
  return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ${plural}.acme.io
spec:
  group: acme.io
  names:
    kind: ${plural.slice(0, -1).toUpperCase()}
    plural: ${plural}
  versions:
    - name: v1
      storage: true
      schema:
        openAPIV3Schema:
          properties:
${fields.map(field).join("")}`;
}

const [OLD, NEW] = [
  ["age", "size"],
  ["age", "size", "wings"],
];
const source = (fields: string[]): Files => ({
  "config/crd/full/acme.io_owls.yaml": crd("owls", fields, true),
  "config/crd/slim/acme.io_owls.yaml": crd("owls", fields),
  "test/crd/acme.io_owls.yaml": crd("owls", ["age", "size"]),
});
const operator = (
  make: (fields: string[]) => object = (fields) => ({ source: source(fields) }),
  prefix = "v",
) => ({
  "@github/acme/owl-operator": { [`${prefix}1.0.0`]: make(OLD), [`${prefix}1.1.0`]: make(NEW) },
});
const withCopies = (copies: Files, more?: string) => ({
  "owl/Chart.yaml": chart("0.1.0", "1.0.0", more),
  ...DEFAULTED,
  ...copies,
});

describe("CRD copies move with the appVersion, in one plan", () => {
  test("each folder from the source that it is most like", async () => {
    const files = withCopies({
      "owl/files/full/owls.yaml": crd("owls", OLD, true),
      "owl/files/slim/owls.yaml": crd("owls", OLD),
    });
    const { changed, json } = await new Workspace(files, operator()).json("bump");
    expect(json).toMatchObject({
      moves: [{ upstream: "owl-operator", to: "v1.1.0" }],
      findings: [],
    });
    expect(changed).toEqual({
      "owl/Chart.yaml": chart("0.1.1", "1.1.0"),
      "owl/files/full/owls.yaml": crd("owls", NEW, true),
      "owl/files/slim/owls.yaml": crd("owls", NEW),
    });
  });

  test.each([
    [
      "a bundle",
      operator((fields) => ({
        source: { "deploy/install.yaml": `kind: Namespace\n---\n${crd("owls", fields)}` },
      })),
    ],
    ["an asset", operator((fields) => ({ assets: { "crds.yaml": crd("owls", fields) } }))],
    ["a repository whose tags have a prefix", operator(undefined, "operator-v")],
  ])("from %s", async (_, releases) => {
    const { changed } = await new Workspace(
      withCopies({ "owl/crds/owls.yaml": crd("owls", OLD) }),
      releases,
    ).run("bump");
    expect(changed["owl/crds/owls.yaml"]).toBe(crd("owls", NEW));
  });

  test("from the repository that their first comment names, in a subchart", async () => {
    const copy = (tag: string, fields: string[]) =>
      `# https://raw.githubusercontent.com/acme/owl-operator/${tag}/config/crd/slim/acme.io_owls.yaml\n${crd("owls", fields)}`;
    const files = withCopies(
      {
        "owl/charts/crds/Chart.yaml": "name: crds\nversion: 0.0.0\n",
        "owl/charts/crds/crds/owls.yaml": copy("v1.0.0", OLD),
      },
      "",
    );
    const { changed } = await new Workspace(files, operator()).run("bump");
    expect(changed["owl/charts/crds/crds/owls.yaml"]).toBe(copy("v1.1.0", NEW));
  });
});

test.each([
  ["the repository has no such CRD", operator(), "hawks", OLD],
  [
    "its CRD of that name is another text",
    operator(),
    "owls",
    Array.from({ length: 40 }, (_, at) => `f${at}`),
  ],
  [
    "no repository has the held release",
    { "@github/acme/owl-operator": ["v7.0.0"], [`@oci/${OWL}`]: ["1.0.0", "1.1.0"] },
    "owls",
    OLD,
  ],
])("copies stay, and need a person, where %s", async (_, releases, plural, fields) => {
  const { exit, changed, json } = await new Workspace(
    withCopies({ "owl/crds/a.yaml": crd(plural, fields) }),
    releases,
  ).json("bump");
  expect([exit, changed]).toEqual([3, { "owl/Chart.yaml": chart("0.1.1", "1.1.0") }]);
  expect(json.findings).toMatchObject([
    { rule: "crd-untraced", message: expect.stringContaining(`${plural}.acme.io`) },
  ]);
});

test("images at the appVersion move with it, and another maker's does not", async () => {
  const values = (tag: string) =>
    `a:\n  image: ${OWL}:${tag}\nb:\n  image: ${OWL}-agent:${tag}\nc:\n  image: quay.io/other/fox:1.0.0\n`;
  const files = { "owl/Chart.yaml": chart("0.1.0", "1.0.0"), "owl/values.yaml": values("1.0.0") };
  const { changed, json } = await new Workspace(files, { ...operator(), fox: ["1.0.0"] }).json(
    "bump",
  );
  expect(changed["owl/values.yaml"]).toBe(values("1.1.0"));
  expect(json.moves).toHaveLength(1);
});

test("an appVersion that nothing in the chart follows stays, whatever the links say", async () => {
  const workspace = new Workspace({ "owl/Chart.yaml": chart("0.1.0", "1.0.0") }, operator());
  expect((await workspace.run("bump")).changed).toEqual({});
  expect((await referencesOf(workspace)).states).toEqual(["owl/Chart.yaml:7 unfollowed"]);
});

test("a release waits until each image that defaults to the appVersion has it", async () => {
  const values = `a:\n  image: { repository: ${OWL}, tag: "" }\nb:\n  image: { repository: ${OWL}-agent, tag: "" }\n`;
  const images = { [`@oci/${OWL}`]: ["1.0.0", "1.1.0"], [`@oci/${OWL}-agent`]: ["1.0.0"] };
  const workspace = new Workspace(
    { ...withCopies({}), "owl/values.yaml": values },
    { ...operator(), ...images },
  );
  expectRefusal(await workspace.run("bump"), "no image ghcr.io/acme/owl-agent:1.1.0");
  workspace.publish({ [`@oci/${OWL}-agent`]: ["1.1.0"] });
  expect((await workspace.run("bump")).changed).toEqual({
    "owl/Chart.yaml": chart("0.1.1", "1.1.0"),
  });
});

test("a rebuild of an image leaves only that image behind, not the appVersion", async () => {
  const files = {
    "owl/Chart.yaml": chart("0.1.0", "1.0.0"),
    "owl/values.yaml": `image: ${OWL}:1.0.0-debian-12-r5\n`,
  };
  const workspace = new Workspace(files, {
    owl: ["1.0.0", "1.0.0-debian-12-r5", "1.0.0-debian-12-r6"],
  });
  expect((await referencesOf(workspace)).states).toEqual([
    "owl/Chart.yaml:7 current",
    "owl/values.yaml:1 behind",
  ]);
});

test("an appVersion stays with an image at its version that is not followed", async () => {
  const values =
    "image:\n  repository: acme/owl\n  tag: 1.0.0\ncache:\n  image:\n    registry: quay.io\n";
  const workspace = new Workspace(
    { "owl/Chart.yaml": chart("0.1.0", "1.0.0"), "owl/values.yaml": values },
    { "@oci/docker.io/acme/owl": ["1.0.0", "1.1.0"] },
  );
  expect((await workspace.run("bump")).changed).toEqual({});
  expect((await referencesOf(workspace)).states).toEqual([
    "owl/Chart.yaml:7 unfollowed",
    "owl/values.yaml:3 unfollowed",
  ]);
});

test("a compressed copy of CRDs that change needs a person", async () => {
  const files = withCopies({ "owl/crds/owls.yaml": crd("owls", OLD), "owl/files/crds.bz2": "BZh" });
  const { exit, changed, json } = await new Workspace(files, operator()).json("bump");
  expect([exit, changed["owl/crds/owls.yaml"]]).toEqual([3, crd("owls", NEW)]);
  expect(json.findings).toMatchObject([{ rule: "crd-untraced", file: "owl/files/crds.bz2" }]);
  const unchanged = operator(() => ({ source: source(OLD) }));
  expect((await new Workspace(files, unchanged).json("bump")).json.findings).toEqual([]);
});
