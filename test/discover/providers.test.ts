import { describe, expect, it } from "vitest";
import { packArchive } from "../../src/charts/archive.ts";
import { discovering, referencesOf } from "../support/discovery.ts";
import { config, type Files, type Releases, Workspace } from "../support/workspace.ts";

const TURTLES = "@github/rancher/turtles";
const FORK = "@github/rancher-sandbox/cluster-api";
const OWL = "@github/acme/cluster-api-provider-owl";
const OWL_IMAGE = "ghcr.io/acme/cluster-api-provider-owl";
const REBUILT_CORE = "registry.rancher.com/rancher/cluster-api-controller";
const METADATA = `releaseSeries:\n${[0, 1, 2].map((minor) => `  - { major: 1, minor: ${minor}, contract: v1beta1 }\n`).join("")}`;

const indented = (text: string) => text.replace(/^(?=.)/gm, "    ");
const components = (label: string, ...images: string[]) =>
  `apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    cluster.x-k8s.io/provider: ${label}\ncontainers:\n${images.map((image) => `  - image: ${image}\n`).join("")}`;
const configMap = (version: string, text: string) =>
  `kind: ConfigMap\nmetadata:\n  name: ${version}\ndata:\n  components: |\n${indented(text)}  metadata: |\n${indented(METADATA)}`;
const releases = (asset: string, make: (tag: string) => string, ...tags: string[]) =>
  Object.fromEntries(
    tags.map((tag) => [
      tag,
      { assets: { [`${asset}-components.yaml`]: make(tag), "metadata.yaml": METADATA } },
    ]),
  );

const core = (tag: string, image = REBUILT_CORE) => components("cluster-api", `${image}:${tag}`);
const owl = (tag: string) =>
  components(
    "bootstrap-owl",
    `${OWL_IMAGE}:${tag}`,
    `quay.io/acme/ipam:${tag.replace("v1", "v7")}`,
  );
const pins = (version: string) =>
  `kind: ConfigMap\ndata:\n  clusterctl.yaml: |\n${indented(`providers:
- { name: cluster-api, type: CoreProvider, url: "https://github.com/rancher-sandbox/cluster-api/releases/${version}/core-components.yaml" }
- { name: owl, type: ControlPlaneProvider, url: "https://github.com/acme/cluster-api-provider-owl/releases/v9.0.0/control-plane-components.yaml" }
- { name: owl, type: BootstrapProvider, url: "https://github.com/fork/owl/releases/${version}/bootstrap-components.yaml" }
`)}`;

const PIN_FILE = "internal/controllers/clusterctl/config.yaml";
const AIR_GAP: Files = {
  "air/Chart.yaml":
    "name: air\nversion: 0.1.0+up0.5.0\nappVersion: 0.5.0\nhome: https://github.com/rancher/turtles/\n",
  "air/templates/core.yaml": configMap("v1.0.0", core("v1.0.0")),
  "air/templates/owl.yaml": configMap("v1.0.0", owl("v1.0.0")),
  "site/Chart.yaml": "name: site\nversion: 0.1.0\n",
  "site/values.yaml": 'providers:\n  night:\n    release: ""\n',
  "site/templates/owl.yaml": `apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata:
  name: owl
spec:
  type: bootstrap
{{- if .Values.providers.night.release }}
  version: {{ index .Values "providers" "night" "release" }}
{{- end }}
`,
};

const mirror = (pinFile = PIN_FILE, owls = ["v1.0.0", "v1.1.0"]): Releases => ({
  [TURTLES]: {
    "v0.5.0": { source: { [PIN_FILE]: pins("v1.0.0") } },
    "v0.6.0": { source: { [pinFile]: pins("v1.1.0") } },
  },
  [FORK]: releases("core", (tag) => core(tag), "v1.0.0", "v1.1.0", "v1.2.0"),
  [OWL]: releases("bootstrap", owl, ...owls),
});

describe("provider ConfigMaps in a chart that is made for Turtles", () => {
  it.each([
    PIN_FILE,
    "internal/controllers/clusterctl/config-prime.yaml",
    "charts/rancher-turtles/templates/clusterctl-config.yaml",
  ])("move to what its %s pins, and an empty version stays empty", async (pinFile) => {
    const workspace = new Workspace(AIR_GAP, mirror(pinFile));
    const { changed, exit } = await workspace.run("bump");
    expect(exit).toBe(0);
    expect(changed).toStrictEqual({
      "air/Chart.yaml": expect.stringContaining("version: 0.1.1+up0.6.0\nappVersion: 0.6.0"),
      "air/templates/core.yaml": configMap("v1.1.0", core("v1.1.0")),
      "air/templates/owl.yaml": configMap("v1.1.0", owl("v1.1.0")),
    });
    expect((await workspace.run("bump")).changed).toStrictEqual({});
  });

  it("go ahead of the pin where a value can ask for that, and the value then does", async () => {
    const { changed } = await new Workspace(
      AIR_GAP,
      mirror(PIN_FILE, ["v1.0.0", "v1.1.0", "v1.2.0"]),
    ).run("bump");
    expect(changed["air/templates/owl.yaml"]).toContain("name: v1.2.0");
    expect(changed["site/values.yaml"]).toContain('release: "v1.2.0"');
    expect(changed["air/templates/core.yaml"]).toContain("name: v1.1.0");
  });

  it("keep Turtles where it is while one that it pins cannot move", async () => {
    const workspace = new Workspace(AIR_GAP, { ...mirror(), [FORK]: ["v1.0.0", "v1.1.0"] });
    const { changed, stdout, stderr } = await workspace.run("bump");
    expect([changed, stdout + stderr]).toEqual([{}, expect.stringContaining("has no asset")]);
  });

  it("stay while a rule turns Turtles off", async () => {
    const files = {
      ...AIR_GAP,
      ...discovering({ rules: [{ match: { name: "turtles" }, enabled: false }] }),
    };
    const { states } = await referencesOf(new Workspace(files, mirror()));
    expect(states).toContain("air/templates/core.yaml:3 unfollowed");
  });

  it("are pinned by a Turtles that is written, too", async () => {
    const turtles = { github: "rancher/turtles", updates: [{ appVersion: "air" }] };
    const files = { ...AIR_GAP, ...config({ turtles }, { discover: true }) };
    const { json } = await new Workspace(files, mirror()).json("bump");
    expect(json.moves).toContainEqual(
      expect.objectContaining({ upstream: "cluster-api", to: "v1.1.0", pinnedBy: "turtles" }),
    );
  });
});

describe("a provider ConfigMap by itself", () => {
  const parent = releases(
    "core",
    (tag) => core(tag, "registry.k8s.io/cluster-api/cluster-api-controller"),
    "v1.0.0",
    "v1.2.0",
  );
  const PARENT = "@github/kubernetes-sigs/cluster-api";

  it("follows the fork whose held release runs its image", async () => {
    const workspace = new Workspace(
      { "core.yaml": configMap("v1.0.0", core("v1.0.0")) },
      {
        "@github/rancher/cluster-api": parent,
        [PARENT]: parent,
        [FORK]: releases("core", (tag) => core(tag), "v1.0.0", "v1.1.0"),
      },
    );
    expect((await workspace.run("bump")).changed).toStrictEqual({
      "core.yaml": configMap("v1.1.0", core("v1.1.0")),
    });
  });

  it("follows clusterctl's repository for another rebuild, and says that its image is lost", async () => {
    const files = { "core.yaml": configMap("v1.0.0", core("v1.0.0", "my.example/capi/manager")) };
    const { json } = await new Workspace(files, { [PARENT]: parent }).json("bump");
    expect(json.moves).toMatchObject([{ upstream: "cluster-api", to: "v1.2.0" }]);
    expect(json.findings).toMatchObject([{ rule: "local-change-dropped" }]);
  });

  it("is not followed where no likely repository has its release", async () => {
    const workspace = new Workspace(
      { "core.yaml": configMap("v1.1.0", core("v1.1.0")) },
      { [PARENT]: parent },
    );
    expect((await referencesOf(workspace)).states).toEqual(["core.yaml:3 unfollowed"]);
  });

  it("takes an override of its second image to the tag that the new components run", async () => {
    const files = {
      "owl.yaml": configMap("v1.0.0", owl("v1.0.0")),
      "pod.yaml": "image: my.example/x/ipam:v7.0.0\n",
    };
    const { changed } = await new Workspace(files, mirror()).run("bump");
    expect(changed["pod.yaml"]).toBe("image: my.example/x/ipam:v7.1.0\n");
  });

  it("stays where it is kept beside a newer one", async () => {
    const files = {
      "a.yaml": configMap("v0.9.0", owl("v0.9.0")),
      "b.yaml": configMap("v1.0.0", owl("v1.0.0")),
    };
    expect(Object.keys((await new Workspace(files, mirror()).run("bump")).changed)).toEqual([
      "b.yaml",
    ]);
  });

  it.each([
    ["v1.1.0", "v1.0.0", ["provider-image-behind"]],
    ["v1.1.0", "v1.1.0", []],
    ["v1.1.0", "v1.1.0-build7", []],
    ["v1.1.0", "main", []],
  ])("at %s with a manager at %s gets %j from check", async (version, tag, rules) => {
    const text = components(
      "bootstrap-owl",
      `${OWL_IMAGE}:${tag}`,
      "quay.io/acme/ipam:v0.1.0",
      "quay.io/acme/proxy:v9.0.0",
    );
    const { json } = await new Workspace({ "owl.yaml": configMap(version, text) }).json("check");
    expect(json.findings.map(({ rule }) => rule)).toEqual(rules);
  });
});

it("a package's patch of a provider's version and images moves with the ConfigMap", async () => {
  const patch = (at: string) =>
    `--- charts-original/values.yaml\n+++ charts/values.yaml\n@@ -1 +1,5 @@\n a: 1\n+owl:\n+  version: "v1.${at}"\n+  imageUrl: my.example/x/cluster-api-provider-owl:v1.${at}\n+  ipamUrl: my.example/x/ipam:v7.${at}\n`;
  const file = "packages/site/generated-changes/patch/values.yaml.patch";
  const files = {
    "owl.yaml": configMap("v1.0.0", owl("v1.0.0")),
    "packages/site/package.yaml":
      "url: https://github.com/acme/site/releases/download/v2.0.0/site-2.0.0.tgz\nversion: 0.1.0\n",
    [file]: patch("0.0"),
  };
  const chart = Object.entries({
    "Chart.yaml": "apiVersion: v2\nname: site\nversion: 2.0.0\n",
    "values.yaml": "a: 1\n",
  });
  const archive = packArchive(
    "site",
    new Map(chart.map(([path, text]) => [path, { bytes: Buffer.from(text), executable: false }])),
  );
  const site = { "v2.0.0": { assets: { "site-2.0.0.tgz": archive } } };
  expect((await new Workspace(files, { ...mirror(), site }).run("bump", "owl")).changed[file]).toBe(
    patch("1.0"),
  );
});

describe("a provider resource", () => {
  const RKE2 = { "@github/rancher/cluster-api-provider-rke2": ["v1.0.0", "v1.1.0"] };
  const resource = (spec: string, namespace = "one", kind = "CAPIProvider") =>
    `apiVersion: ${kind === "CAPIProvider" ? "turtles-capi.cattle.io/v1alpha1" : "operator.cluster.x-k8s.io/v1alpha2"}\nkind: ${kind}\nmetadata: { name: rke2, namespace: ${namespace} }\nspec:\n  version: v1.0.0\n${spec}`;
  const BOOTSTRAP = "  type: bootstrap\n";
  const fetching = (source: string) => resource(`${BOOTSTRAP}  fetchConfig:\n    ${source}\n`);
  const PARTS = "registry.example.org/acme/parts";

  it.each<[string, string, Releases]>([
    [
      "with the others of its provider",
      `${resource(BOOTSTRAP)}---\n${resource("  type: controlPlane\n", "two")}`,
      RKE2,
    ],
    ["as one of the operator's kinds", resource("", "one", "ControlPlaneProvider"), RKE2],
    ["with CRLF and a BOM", `\uFEFF${resource(BOOTSTRAP).replaceAll("\n", "\r\n")}`, RKE2],
    [
      "with the URL that names its fork",
      fetching("url: https://github.com/fork/rke2/releases/v1.0.0/bootstrap-components.yaml"),
      { "@github/fork/rke2": ["v1.0.0", "v1.1.0"] },
    ],
    [
      "only as far as its registry has got, with a repeat in a comment",
      `${fetching(`oci: ${PARTS}:v1.0.0`)}---\n${resource(`  type: controlPlane\n#  oci: ${PARTS}:v1.0.0\n`, "two")}`,
      {
        "@github/rancher/cluster-api-provider-rke2": ["v1.0.0", "v1.2.0"],
        [`@oci/${PARTS}`]: ["v1.0.0", "v1.1.0"],
      },
    ],
  ])("moves %s", async (_what, text, published) => {
    const { changed } = await new Workspace({ "p.yml": text }, published).run("bump");
    expect(changed).toStrictEqual({ "p.yml": text.replaceAll("v1.0.0", "v1.1.0") });
  });

  it.each([
    [
      "Turtles updates it",
      resource(`${BOOTSTRAP}  enableAutomaticUpdate: true\n`),
      ["p.yaml:5 ignored"],
    ],
    ["it has no version", resource(BOOTSTRAP).replace("v1.0.0", '""'), []],
    [
      "no ConfigMap holds what it selects",
      fetching("selector: { matchLabels: { a: b } }"),
      ["p.yaml:5 unfollowed"],
    ],
    [
      "its URL is not GitHub's",
      fetching("url: https://git.example.org/rke2"),
      ["p.yaml:5 unfollowed"],
    ],
    ["clusterctl does not know it", resource("  type: ipam\n"), ["p.yaml:5 unfollowed"]],
  ])("stays where %s", async (_what, text, states) => {
    const workspace = new Workspace({ "p.yaml": text }, RKE2);
    expect((await referencesOf(workspace)).states).toEqual(states);
    expect((await workspace.run("bump")).changed).toStrictEqual({});
  });

  it("moves with the ConfigMap that it selects", async () => {
    const text = fetching("selector: { matchLabels: { a: b } }").replace("rke2", "owl");
    const files = { "p.yaml": text, "owl.yaml": configMap("v1.0.0", owl("v1.0.0")) };
    const { changed } = await new Workspace(files, mirror()).run("bump");
    expect(changed).toStrictEqual({
      "p.yaml": text.replace("v1.0.0", "v1.1.0"),
      "owl.yaml": configMap("v1.1.0", owl("v1.1.0")),
    });
  });

  it("moves the chart's value that is its version", async () => {
    const files = {
      "c/Chart.yaml": "name: c\nversion: 0.1.0\n",
      "c/values.yaml": "nodes:\n  at: v1.0.0\n",
      "c/templates/p.yaml": resource(BOOTSTRAP).replace("v1.0.0", "{{ .Values.nodes.at | quote }}"),
    };
    expect((await new Workspace(files, RKE2).run("bump")).changed["c/values.yaml"]).toBe(
      "nodes:\n  at: v1.1.0\n",
    );
  });
});
