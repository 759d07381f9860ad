import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { DiskTree } from "../../src/cli/disk-tree.ts";
import { parseConfig } from "../../src/config/load.ts";
import { CONFIG, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const OWL = "ghcr.io/acme/owl";
const chart = (name: string, values: string, more = "version: 0.1.0\n", at = name): Files => ({
  [`${at}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\n${more}`,
  [`${at}/values.yaml`]: values,
});
const image = (repository: string, tag: string): string =>
  `image:\n  repository: ${repository}\n  tag: "${tag}"\n`;
const app = (version: string): string => `version: 0.1.0\nappVersion: ${version}\n`;
const needs = (name: string): string =>
  `dependencies:\n  - { name: ${name}, version: 1.0.0, repository: "https://charts.example.com" }\n`;
const provider = (reference: string): Files => ({
  "air/owl.yaml": `kind: ConfigMap
metadata: { name: v1.0.0 }
data:
  components: |
    metadata:
      labels:
        cluster.x-k8s.io/provider: infrastructure-owl
    image: ${reference}:v1.0.0
    sidecar:
      image: quay.io/acme/ipam:v2.0.0
  metadata: ""
`,
});
const DEFAULTED = {
  "owl/templates/pod.yaml": "image: x:{{ .Values.image.tag | default .Chart.AppVersion }}\n",
};
const follows = (...updates: object[]): object => ({ owl: { oci: OWL, updates } });

async function init(files: Files): Promise<{ text: string; upstreams: unknown }> {
  const { exit, changed } = await new Workspace(files).run("init", "--all");
  const text = changed[CONFIG] ?? "";
  expect([exit, Object.keys(changed)]).toEqual([0, [CONFIG]]);
  parseConfig(text);
  return { text, upstreams: parse(text).upstreams };
}

describe("init --all follows", () => {
  it.each<[string, Files, object]>([
    [
      "an image, and the appVersion that equals its tag",
      chart("owl", image(OWL, "v1.0.0"), app("1.0.0")),
      follows({ appVersion: "owl" }, { image: OWL }),
    ],
    [
      "the same, saved with CRLF and a BOM",
      chart("owl", `\uFEFF${image(OWL, "v1.0.0").replaceAll("\n", "\r\n")}`, app("1.0.0")),
      follows({ appVersion: "owl" }, { image: OWL }),
    ],
    [
      "no appVersion that differs",
      chart("owl", image(OWL, "1.0.0"), app("3.0.0")),
      follows({ image: OWL }),
    ],
    [
      "the appVersion that an empty tag defaults to",
      { ...chart("owl", image(OWL, ""), app("1.0.0")), ...DEFAULTED },
      follows({ appVersion: "owl" }),
    ],
    [
      "a wrapper's appVersion with its dependency",
      chart("owl", "", app("1.0.0") + needs("owl")),
      {
        owl: {
          helm: "https://charts.example.com",
          chart: "owl",
          updates: [{ appVersion: "owl" }, { dependency: "owl" }],
        },
      },
    ],
    [
      "two images of one name apart",
      { "a.yaml": `image: ${OWL}:1.0.0\n---\nimage: quay.io/other/owl:2.0.0\n` },
      {
        "acme-owl": { oci: OWL, updates: [{ image: OWL }] },
        "other-owl": { oci: "quay.io/other/owl", updates: [{ image: "quay.io/other/owl" }] },
      },
    ],
    ...Object.entries({
      "a release's own manifests": `kind: CustomResourceDefinition\n---\nimage: ${OWL}:1.0.0\n`,
      "a broken file": `a: [\nimage: ${OWL}:1.0.0\n`,
      "a comment at another version": `# was ${OWL}:0.1.0\n`,
    }).map(([what, text]): [string, Files, object] => [
      `an image, but not into ${what}`,
      { "a.yaml": `image: ${OWL}:1.0.0\n`, "b.yaml": text },
      follows({ image: OWL, in: "a.yaml" }),
    ]),
    [
      "a provider, with the value and the image that name its version",
      {
        ...provider("ghcr.io/acme/cluster-api-provider-owl"),
        ...chart(
          "c",
          "owl:\n  version: v1.0.0\n  imageUrl: my.io/x/cluster-api-provider-owl:v1.0.0\n",
        ),
      },
      {
        owl: {
          github: "acme/cluster-api-provider-owl",
          updates: [
            { provider: "air/owl.yaml", asset: "infrastructure-components.yaml" },
            { value: "c/values.yaml", path: "owl.version" },
            { image: "my.io/x/cluster-api-provider-owl" },
          ],
        },
      },
    ],
    [
      "a chart in a folder that YAML would misread",
      chart("owl", image(OWL, "1.0.0"), app("1.0.0"), "1.10 #a"),
      follows({ appVersion: "1.10 #a" }, { image: OWL }),
    ],
  ])("%s", async (_what, files, expected) => {
    expect((await init(files)).upstreams).toEqual(expected);
  });
});

describe("init --all follows nothing, and says why, for", () => {
  it.each<[string, Files, string]>([
    ["an empty repository", {}, "Nothing was found"],
    ["what only looks like an image", { "a.yaml": "url: db:5432\nuses: a/b:1.2\n" }, "Nothing"],
    ["a broken file", chart("owl", "image:\n\ttag: 1\n"), "Not read: owl/values.yaml:2"],
    ["latest", chart("owl", image(OWL, "latest")), "Nothing"],
    [
      "a chart's test values",
      { ...chart("owl", ""), "owl/ci/a.yaml": image(OWL, "1.0.0") },
      "Nothing",
    ],
    ["Flux's own", { "a.yaml": `image: ${OWL}:1.0.0 # {"$imagepolicy": "a:b"}\n` }, "Nothing"],
    ["a commit", chart("db", image(OWL, "sha-0f00dfeed")), "names a commit"],
    ["a bare digest", { "a.yaml": `image: ${OWL}@sha256:${"a".repeat(64)}\n` }, "digest alone"],
    [
      "two major versions in one file",
      { "a.yaml": `a: { image: "${OWL}:1.0.0" }\nb: { image: "${OWL}:2.0.0" }\n` },
      "another major version",
    ],
    ["an unsure registry", chart("a", `hub: my.io\n${image("acme/owl", "1.0.0")}`), "no registry"],
    ["a provider from elsewhere", provider("my.io/x/owl"), "which GitHub repository"],
    [
      "a provider's image",
      { ...provider("my.io/x/owl"), ...chart("a", image("my.io/x/ipam", "v2.0.0"), app("2.0.0")) },
      "belongs to the provider",
    ],
    [
      "a +up chart that is not versioned as its application",
      chart(
        "owl",
        image(OWL, "v1.0.0"),
        "version: 3.0.0+up1.0.0\nappVersion: 7.0.0\nhome: https://github.com/acme/owl/\n",
      ),
      "github: acme/owl",
    ],
  ])("%s", async (_what, files, comment) => {
    const { text, upstreams } = await init(files);
    expect(upstreams).toBeNull();
    expect(text.replace(/\n +# /g, " ")).toContain(comment);
  });
});

it("writes `discover: true` and what it cannot follow, and shows what it will", async () => {
  const files = {
    ...chart("owl", image(OWL, "v1.0.0")),
    "a.yaml": "image: acme/fox:sha-0f00dfeed\n",
  };
  const { changed, stdout } = await new Workspace(files).run("init");
  expect(parse(changed[CONFIG] ?? "")).toEqual({ version: 1, discover: true, upstreams: null });
  expect(changed[CONFIG]).toContain("#   oci: docker.io/acme/fox");
  expect(changed[CONFIG]).not.toContain("$schema");
  expect(stdout).toContain(`follows 1 upstream:\n  owl  oci:${OWL}\n`);
});

it("writes no config that is too large to be read", async () => {
  const folder = Array(4).fill("x".repeat(200)).join("/");
  const charts = Array.from({ length: 700 }, (_, index) =>
    chart("owl", image(`${OWL}${index}`, "1.0.0"), app("1.0.0"), `${folder}/${index}`),
  );
  const workspace = new Workspace(Object.assign({}, ...charts));
  expectRefusal(await workspace.run("init", "--all"), "larger than 512 KiB");
  expect(parseConfig((await workspace.run("init")).changed[CONFIG]).discover).toBe(true);
});

it("writes a config that bump can apply at once", async () => {
  const workspace = new Workspace(chart("owl", image(OWL, "v1.0.0"), app("1.0.0")), {
    owl: ["v1.1.0"],
  });
  await workspace.run("init");
  expect((await workspace.run("bump")).changed).toEqual(
    chart("owl", image(OWL, "v1.1.0"), "version: 0.1.1\nappVersion: 1.1.0\n"),
  );
});

it.each([CONFIG, ".github/chartwright.yaml"])("never overwrites or doubles %s", async (path) => {
  const workspace = new Workspace({ [path]: "not: [valid" });
  expectRefusal(await workspace.run("init"), "is there already");
  const dry = await workspace.run("init", "--dry-run");
  expect([dry.changed, dry.stdout]).toEqual([{}, expect.stringContaining("discover: true")]);
});

it("follows what real maintainers' repositories follow", async (context) => {
  const cases = process.env.CHARTWRIGHT_CASES;
  if (!cases) return context.skip("CHARTWRIGHT_CASES does not name the replay cases");
  const names = readdirSync(cases).filter((name) =>
    /^(provider|image|dependency|flux|argo)-/.test(name),
  );
  expect(names).not.toEqual([]);
  for (const name of names) {
    const tree = new DiskTree(join(cases, name, "before"));
    const files: Files = {};
    for (const path of tree.paths()) files[path] = (await tree.read(path))?.bytes ?? "";
    const { [CONFIG]: theirs = "", ...rest } = files;
    const ours = [...parseConfig((await init(rest)).text).upstreams.values()];
    for (const { origin } of parseConfig(theirs.toString()).upstreams.values()) {
      expect(
        ours.map((upstream) => upstream.origin),
        name,
      ).toContainEqual(origin);
    }
  }
}, 120_000);
