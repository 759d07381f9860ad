import { describe, expect, it } from "vitest";
import { config, expectRefusal, type Files, type Run, Workspace } from "../support/workspace.ts";

const OWL = "ghcr.io/acme/owl";
const [OLD, NEW] = ["a".repeat(64), "b".repeat(64)];

function bump(files: Files, target: object = {}, tag = "v1.3.0"): Promise<Run> {
  const settings = config({ owl: { updates: [{ image: OWL, ...target }] } });
  const releases = { owl: { [tag]: { images: { [OWL]: `sha256:${NEW}` } } } };
  return new Workspace({ ...settings, ...files }, releases).run("bump");
}

/** In these tests, all that should move is written 1.2.0 or with the old digest. */
function moved(text: string): string {
  return text.replaceAll("1.2.0", "1.3.0").replaceAll(OLD, NEW);
}

describe("the image target", () => {
  it.each([
    ["a whole reference", `image: "${OWL}:v1.2.0"`],
    ["arguments, blocks and comments", `# ${OWL}:1.2.0.\na: |\n  run --image=${OWL}:1.2.0  \n`],
    ["variants", `a: ${OWL}:1.2.0-alpine\nb: ${OWL}:1.2.0-debug\n`],
    ["repository and tag", `image:\n  repository: ${OWL}\n  tag: 1.2.0\n`],
    ["three keys", "a: { registry: ghcr.io, repository: acme, image: owl, version: '1.2.0' }"],
    ["image and imageVersion", `image: ${OWL}\nimageVersion: 1.2.0\nversion: 1.0.0\n`],
    ["an image's name and tag", `image: { name: ${OWL}, tag: 1.2.0 }`],
    ["a global registry", "global: { imageRegistry: ghcr.io }\na: { image: acme/owl, tag: 1.2.0 }"],
    ["Kustomize's tag", `images:\n- name: app\n  newName: ${OWL}\n  newTag: 1.2.0\n`],
    ["Kustomize's digest", `images:\n- name: ${OWL}\n  digest: sha256:${OLD}\n`],
    ["an anchor", `a: { repository: ${OWL}, tag: &v 1.2.0 }\nb: { repository: ${OWL}, tag: *v }`],
    ["a tag with its digest", `image: ${OWL}:1.2.0@sha256:${OLD}`],
    ["a digest in the tag's key", `repository: ${OWL}\ntag: "1.2.0@sha256:${OLD}"\n`],
    ["a digest key", `repository: ${OWL}\ntag: 1.2.0\ndigest: sha256:${OLD} # 1.2.0\n`],
    ["a digest key with an @", `repository: ${OWL}\ntag: 1.2.0\ndigest: "@sha256:${OLD}"\n`],
    ["a digest key beside a whole reference", `image: ${OWL}:1.2.0\ndigest: sha256:${OLD}\n`],
    ["a digest with no algorithm", `repository: ${OWL}\ntag: 1.2.0\nsha: ${OLD}\n`],
    ["an empty digest", `repository: ${OWL}\ntag: 1.2.0\ndigest: ""\n`],
    ["a digest and its comment", `image: ${OWL}@sha256:${OLD} # v1.2.0\n`],
    ["a comment above a digest", `repository: ${OWL}\n# v1.2.0\nversion: sha256:${OLD}\n`],
  ])("moves %s", async (_what, values) => {
    expect((await bump({ "values.yaml": values })).changed).toEqual({
      "values.yaml": moved(values),
    });
  });

  it.each([
    ["another image", "b: { repository: ghcr.io/acme/lark, tag: 1.2.0 }"],
    ["longer names", `b: [${OWL}-ui:1.2.0, ${OWL}/ui:1.2.0, my.${OWL}:1.2.0, x.io/${OWL}:1.2.0]`],
    ["another registry", "b: { registry: quay.io, repository: acme/owl, tag: 1.2.0 }"],
    ["a floating tag", `b: ${OWL}:latest\nc: { repository: ${OWL}, tag: stable }`],
    ["a reference with no tag", `b: ${OWL}\nc: { repository: ${OWL}, tag: "" }`],
    ["a computed tag", `b: ${OWL}:1.$MINOR`],
    ["a newer version", `b: ${OWL}:1.4.0`],
  ])("leaves %s", async (_what, rest) => {
    const { changed } = await bump({ "values.yaml": `a: ${OWL}:1.2.0\n${rest}\n` });
    expect(changed).toEqual({ "values.yaml": `a: ${OWL}:1.3.0\n${rest}\n` });
  });

  it.each([
    ["localhost:5000/owl", "a: localhost:5000/owl\nb: localhost:5000/owl:1.2.0\n"],
    ["r.test:5000/owl", "a: { registry: 'r.test:5000', repository: owl, tag: 1.2.0 }"],
    ["redis", "host: redis:1\na: redis:1.2.0\nb: docker.io/library/redis:1.2.0\n"],
    [
      "redis",
      "a: redis:1.2.0\nb: $(NAME)x-redis:1.1.0\nc: x{name}-redis:1.1.0\nd: x{a}redis:1.1.0\n",
    ],
    ["ghcr.io/acme/*", `a: ${OWL}:1.2.0\nb: ${OWL}-ui:1.2.0\nc: ghcr.io/other/owl:1.1.0\n`],
  ])("reads the name %s in %j", async (image, values) => {
    const { changed } = await bump({ "values.yaml": values }, { image });
    expect(changed).toEqual({ "values.yaml": moved(values) });
  });

  it("quotes a tag that YAML would read as a number", async () => {
    const { changed } = await bump({ "a.yaml": `repository: ${OWL}\ntag: 2.9\n` }, {}, "2.10");
    expect(changed).toEqual({ "a.yaml": `repository: ${OWL}\ntag: "2.10"\n` });
  });

  it("edits templates and Dockerfiles, but no workflow, prose or provider ConfigMap", async () => {
    const edited = {
      Dockerfile: `FROM ${OWL}:1.2.0 AS build\n`,
      "templates/_image.tpl": `{{- define "image" }}${OWL}:1.2.0{{ end }}`,
      "templates/pod.yaml": `{{- if .Values.on }}\nname: {{ .Release.Name }}\nimage: ${OWL}:1.2.0\n{{- end }}\n`,
    };
    const { changed } = await bump({
      ...edited,
      ".github/workflows/ci.yml": `container: ${OWL}:1.2.0\n`,
      "CHANGELOG.md": `Now with ${OWL}:1.2.0\n`,
      "provider.yaml": `kind: ConfigMap\ndata:\n  components: |\n    image: ${OWL}:1.2.0\n  metadata: x\n`,
    });
    expect(changed).toEqual(
      Object.fromEntries(Object.entries(edited).map(([path, text]) => [path, moved(text)])),
    );
  });

  it("looks only where `in` says", async () => {
    const values = `image: ${OWL}:1.2.0\n`;
    const { changed } = await bump({ "a/v.yaml": values, "b/v.yaml": values }, { in: "a" });
    expect(changed).toEqual({ "a/v.yaml": moved(values) });
  });

  it.each([
    [`image: ${OWL}\n`, `No file in the repository names the image ${OWL}`],
    [`image: ${OWL}:1.2.0-alpine@sha256:${OLD}\n`, `no digest for ${OWL}:1.3.0-alpine`],
    [`repository: ${OWL}\ntag: 1.2.0\ndigest: sha256:abc\n`, "values.yaml:3: has a digest that"],
    [`image: ${OWL}:1.2.0\n  tag: [\n`, "values.yaml:1: is not valid YAML"],
  ])("refuses %j", async (values, cause) => {
    expectRefusal(await bump({ "values.yaml": values }), cause);
  });

  it("moves neither tag nor digest when no digest is to be had", async () => {
    const files = {
      ...config({ owl: { updates: [{ image: OWL }] } }),
      "a.yaml": `image: ${OWL}:1.2.0\n`,
      "b.yaml": `repository: ${OWL}\ntag: 1.2.0\ndigest: sha256:${OLD}\n`,
    };
    const run = await new Workspace(files, { owl: ["1.3.0"] }).run("bump");
    expectRefusal(run, `b.yaml:2: the mirror has no digest for ${OWL}:1.3.0`);
  });
});
