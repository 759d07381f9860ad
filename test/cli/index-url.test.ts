import { expect, test } from "vitest";
import { owlInIndex } from "../support/helm-repository.ts";
import { Workspace } from "../support/workspace.ts";

const argo = (url: string) =>
  `apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: { name: owl }\nspec:\n  source:\n    repoURL: ${url}\n    chart: owl\n    targetRevision: 1.0.0\n`;
const flux = (url: string) =>
  `apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: { name: acme }\nspec:\n  url: ${url}\n---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: { name: owl }\nspec:\n  chart:\n    spec:\n      chart: owl\n      version: 1.0.0\n      sourceRef: { kind: HelmRepository, name: acme }\n`;

test.each([
  ["an Argo CD Application", "/index.yaml", argo],
  ["an Argo CD Application", "//", argo],
  ["a Flux HelmRepository", "/index.yaml", flux],
  ["a Flux HelmRepository", "//index.yaml", flux],
  ["a Flux HelmRepository", "/index.yaml/", flux],
])("`bump` takes what `init` writes for %s whose URL ends in %s", async (_, end, manifest) => {
  const { url } = await owlInIndex(["1.0.0", "1.1.0"]);
  const workspace = new Workspace({ "apps/owl.yaml": manifest(`${url}${end}`) });
  expect((await workspace.runWithoutMirror("init")).exit).toBe(0);
  const { exit, files } = await workspace.runWithoutMirror("bump");
  expect([exit, files["apps/owl.yaml"]]).toEqual([0, expect.stringContaining(": 1.1.0\n")]);
});
