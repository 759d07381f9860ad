import { describe, expect, it } from "vitest";
import { memoryTree } from "../../src/model/tree.ts";
import { imageReferences } from "../../src/targets/image/references.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const OWL = "ghcr.io/acme/owl";
const [OLD, NEW, OTHER] = ["a", "b", "c"].map((digit) => `sha256:${digit.repeat(64)}`);
const CHART = { "owl/Chart.yaml": "apiVersion: v2\nname: owl\nversion: 0.1.0\n" };
const SPLIT = `image: { repository: ${OWL}, tag: 1.2.0 }`;
const application = (source) =>
  `apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec:\n  sources:\n  - ${source}\n`;
const pod = (image) => `kind: Pod\nspec:\n  containers:\n  - image: ${image}\n`;

function bump(files, image = OWL, images = { [OWL]: NEW }) {
  const settings = config({ owl: { updates: [{ image }] } });
  return new Workspace({ ...settings, ...files }, { owl: { "1.3.0": { images } } }).run("bump");
}

/** All that should move is written 1.2.0 or with the old digest; what should stay, 1.1.0. */
async function expectMoved(files) {
  const { changed } = await bump(files);
  for (const [path, text] of Object.entries(files)) {
    if (path.endsWith("Chart.yaml")) continue;
    expect(changed[path] ?? text).toBe(text.replaceAll("1.2.0", "1.3.0").replaceAll(OLD, NEW));
  }
}

function referencesIn(files, path = Object.keys(files).at(-1)) {
  const entries = Object.entries(files).map(([name, text]) => [
    name,
    { bytes: Buffer.from(text), executable: false },
  ]);
  return imageReferences(memoryTree(new Map(entries)), path);
}

describe("the forms of an image", () => {
  it.each([
    [
      "repo under an image only",
      `sideImage: { repo: ${OWL}, tag: 1.2.0 }\ngit: { repo: ${OWL}, tag: 1.1.0 }`,
    ],
    [
      "a name after a short repository",
      "image: { registry: ghcr.io, repository: acme, name: owl, tag: 1.2.0 }",
    ],
    ["a namespace", "image: { registry: ghcr.io, namespace: acme, repository: owl, tag: 1.2.0 }"],
    ["a name beside a full repository", `image: { name: web, repository: ${OWL}, tag: 1.2.0 }`],
    ["a registry beside a whole image", "registry: ghcr.io\nimage: acme/owl:1.2.0\n"],
    [
      "a registry that is written twice",
      `image: { registry: ghcr.io, repository: ${OWL}, tag: 1.2.0 }`,
    ],
    [
      "a tag in the repository",
      `a:\n  registry: ghcr.io\n  repository: acme/owl:1.2.0\n  version: ${OLD}\n`,
    ],
    ["keys with one prefix", `proxyImage: ${OWL}\nproxyImageTag: 1.2.0\ntag: 1.1.0\n`],
    ["imageName", `imageName: ${OWL}\nimageTag: 1.2.0\n`],
    ["values in a string", application(`helm:\n      values: |\n        ${SPLIT}`)],
    ["values in a ConfigMap", `kind: ConfigMap\r\ndata:\r\n  any: |-\r\n    ${SPLIT}\r\n`],
    ["values in a quoted string", `valuesContent: "image:\\n  repository: ${OWL}\\n  tag: 1.2.0"`],
    [
      "parameters",
      application(
        `helm:\n      parameters:\n      - { name: a.image.repository, value: ${OWL} }\n      - { name: a.image.tag, value: 1.2.0 }\n      - { name: b.image.tag, value: 1.1.0 }`,
      ),
    ],
    [
      "Argo CD's replacement",
      application(`kustomize:\n      images:\n      - ${OWL}:1.1.0=${OWL}:1.2.0`),
    ],
    ["Kustomize's newTag alone", `images:\n- name: ${OWL}:1.1.0\n  newTag: 1.2.0\n`],
  ])("moves %s", (_what, text) => expectMoved({ "a.yaml": text }));

  it.each([
    [
      "{{ .Values.image.registry }}/{{ .Values.image.org }}/{{ .Values.image.name }}:x",
      "registry: ghcr.io, org: acme, name: owl",
    ],
    [
      '{{ printf "%s/%s/%s%s" .registry .repository .flavor $tag }}',
      "registry: ghcr.io, repository: acme, flavor: owl",
    ],
    [
      "{{ $r := default .Values.image.registry .Values.hub }}{{ $r }}/{{ .Values.image.repository }}",
      "registry: quay.io, repository: acme/owl",
    ],
    [
      "{{ .Values.image.registry | default .Values.hub }}/{{ .Values.image.repository }}",
      'registry: "", repository: acme/owl',
    ],
    ["ghcr.io/{{ .Values.image.repository }}:{{ .Values.image.tag }}", "repository: acme/owl"],
  ])("reads the name as %s spells it", (image, keys) =>
    expectMoved({
      ...CHART,
      "owl/templates/_image.tpl": `image: ${image}\n`,
      "owl/values.yaml": `hub: ghcr.io\nimage: { ${keys}, tag: 1.2.0 }\n`,
    }),
  );

  it("leaves out a name that the template keeps apart", async () => {
    const [use] = await referencesIn({
      ...CHART,
      "owl/templates/a.yaml": "image: {{ .Values.image.repository }}:{{ .Values.image.tag }}\n",
      "owl/values.yaml": "image: { repository: r.test/owl, name: web, tag: 1.2.0 }",
    });
    expect(use.repository).toBe("r.test/owl");
  });

  it("moves a tag that is laid over a chart's image", () =>
    expectMoved({
      ...CHART,
      "owl/values.yaml": `${SPLIT}\nfox: { image: { repository: acme/fox, tag: 1.1.0 } }\n`,
      "owl/values-live.yaml": "image: { tag: 1.2.0 }\nfox: { image: { tag: 1.1.0 } }\n",
      "live/a.yaml": "image: { tag: 1.2.0 }",
      "live/b.yaml": "image: { tag: 1.2.0 }",
      "live/fork.yaml": "image: { repository: acme/fork }",
      "live/forked.yaml": "image: { tag: 1.1.0 }",
      "live/unused.yaml": "image: { tag: 1.1.0 }",
      "a.yaml": application(
        "{ path: owl, helm: { valueFiles: [../live/a.yaml, $site/live/b.yaml] } }",
      ),
      "b.yaml": application(
        "{ path: owl, helm: { valueFiles: [/live/fork.yaml, /live/forked.yaml] } }",
      ),
      "c.yaml": application("{ path: owl, helm: { valuesObject: { image: { tag: 1.2.0 } } } }"),
    }));

  it("moves manifests in JSON, and no other JSON", () =>
    expectMoved({
      "list.json": `{\n\t"kind": "List", "a": " #", "items": [{ "image": "${OWL}:1.2.0" }],\n\t"apiVersion": "v1"\n}`,
      "scan.json": `{ "found": { "apiVersion": "v1", "kind": "Pod", "image": "${OWL}:1.1.0" } `,
    }));

  it("leaves a base's tag only where every overlay replaces it", () =>
    expectMoved({
      "dead/pod.yaml": pod(`${OWL}:1.1.0`),
      "dead/kustomization.yaml": "resources: [pod.yaml]\n",
      "live/pod.yaml": pod(`${OWL}:1.2.0`),
      "live/kustomization.yaml": "resources: [pod.yaml]\n",
      "a/kustomization.yaml": `resources: [../dead/, ../live]\nimages: [{ name: ${OWL}, newTag: 1.2.0 }]\n`,
      "b/kustomization.yml": "resources: [../live, ../b]\n",
    }));

  it.each([
    `ARG V=1.2.0\nARG W=1.1.0\nFROM ${OWL}:\${V} AS a\nARG V=1.1.0\n`,
    `ARG V="1.2.0" OS=3.20\r\nfrom --platform=$P ${OWL}:v$V-alpine\${OS}\r\n`,
    `ARG BASE=${OWL}:1.2.0@${OLD}\nFROM $BASE\n`,
    "ARG HUB=ghcr.io\nFROM $HUB/acme/owl:1.2.0\n",
    `FROM ${OWL}:\${V:-1.2.0}\n`,
  ])("moves the Dockerfile %j", (text) => expectMoved({ Dockerfile: text }));

  it("gives each flavour the digest of its own image", async () => {
    const values = `image:\n  repository: ${OWL}\n  version: 1.2.0\n  slimSHA: ${OLD}\n  fullSHA: ${OTHER}\n`;
    const listed = `annotations:\n  artifacthub.io/images: |\n    - image: ${OWL}/slim:1.2.0@${OLD}\n    - image: ${OWL}/full:1.2.0@${OTHER}\n`;
    const files = { "owl/Chart.yaml": CHART["owl/Chart.yaml"] + listed, "owl/values.yaml": values };
    const full = `sha256:${"d".repeat(64)}`;
    const { changed } = await bump(files, `${OWL}/*`, {
      [`${OWL}/slim`]: NEW,
      [`${OWL}/full`]: full,
    });
    expect(changed["owl/values.yaml"]).toBe(
      values.replace("1.2.0", "1.3.0").replace(OLD, NEW).replace(OTHER, full),
    );
    expectRefusal(await bump({ ...files, ...CHART }), "whose digest is in `slimSHA` is not known");
  });
});

describe("a reference", () => {
  it("names the other images that share its tag", async () => {
    const uses = await referencesIn({
      "a.yaml": `a: { image: ${OWL}, tag: &v 1.2.0 }\nb: { image: acme/fox, tag: *v }`,
    });
    expect(uses.map(({ sharedWith }) => sharedWith)).toEqual([["docker.io/acme/fox"], [OWL]]);
  });

  it.each([
    ["image: owl:latest", { tag: "latest", skipReason: undefined }],
    ["image: &a owl:17", { tag: "17" }],
    ["imageName: acme/owl:17.2", { tag: "17.2" }],
    ["env: [{ name: OWL_IMAGE, value: owl:1.2 }]", { tag: "1.2" }],
    ["image: { repository: acme/owl, tag: 1.2 }", { lacksRegistry: false }],
    [`image: ${OWL}@${OLD} # v1.2.0`, { tag: undefined, namedTag: "v1.2.0" }],
    [
      "image: $HUB/acme/owl:1.2",
      { repository: "", tag: "1.2", skipReason: expect.stringContaining("name is computed") },
    ],
    ["image: owl:$TAG", { skipReason: expect.stringContaining("computed") }],
    ["image: owl:1.2-$OS", { skipReason: expect.stringContaining("computed") }],
    [
      'image: { repository: owl, tag: "{{ .tag }}" }',
      { skipReason: expect.stringContaining("computed") },
    ],
    [`image: { tag: 1.2@${OLD} }`, { repository: "", skipReason: expect.stringContaining("only") }],
    [
      String.raw`values: "image:\n  repository: \x6fwl\n  tag: 1.2"`,
      { skipReason: expect.stringContaining("`|` block") },
    ],
  ])("is seen in %j", async (text, wanted) => {
    expect(await referencesIn({ "a.yaml": text })).toMatchObject([
      { isEvident: true, line: 1, ...wanted },
    ]);
  });
});

it("lists a tag whose image cannot be told, with no source", async () => {
  const run = await new Workspace({ "a.yaml": "image: { tag: 1.2.0 }\n" }, {}).run(
    "outdated",
    "--offline",
    "--json",
  );
  expect(JSON.parse(run.stdout).references).toMatchObject([
    { source: null, held: "1.2.0", state: "unfollowed" },
  ]);
});
