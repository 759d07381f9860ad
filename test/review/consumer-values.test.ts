import { expect, it } from "vitest";
import { chartConsumers } from "../../src/review/repository/chart-consumers.ts";
import { INDEX, treeOf } from "../support/gitops.ts";

const LOW = "owl: { size: 1, night: true }\n";
const HIGH = "{ owl: { size: 2 } }";
const resource = (apiVersion, kind, rest, name = "night") =>
  `---\n{ apiVersion: ${apiVersion}, kind: ${kind}, metadata: { name: ${name} }, ${rest} }\n`;
const flux = (from) =>
  resource("source.toolkit.fluxcd.io/v1", "HelmRepository", `spec: { url: "${INDEX}" }`) +
  resource(
    "helm.toolkit.fluxcd.io/v2",
    "HelmRelease",
    `spec: { chart: { spec: { chart: owl, version: 1.0.0, sourceRef: { name: night } } }, valuesFrom: [${from}], values: ${HIGH} }`,
  );
const CHART = `repo: "${INDEX}", version: 1.0.0`;

it.each([
  [
    "Flux's ConfigMap",
    "a/low.yaml",
    {
      "a/owl.yaml": flux("{ kind: ConfigMap, name: low, valuesKey: own }"),
      "a/low.yaml": `kind: ConfigMap\nmetadata: { name: low }\ndata:\n  own: |\n    ${LOW}`,
    },
  ],
  [
    "a generated ConfigMap",
    "a/low.yaml",
    {
      "a/owl.yaml": flux("{ kind: ConfigMap, name: low }"),
      "a/kustomization.yaml": "configMapGenerator: [{ name: low, files: [values.yaml=low.yaml] }]",
    },
  ],
  [
    "Argo CD's valueFiles",
    "a/low.yaml",
    {
      "owl.yaml": resource(
        "argoproj.io/v1alpha1",
        "Application",
        `spec: { sources: [{ ref: own, repoURL: "https://github.com/acme/live", targetRevision: main }, { repoURL: "${INDEX}", chart: owl, targetRevision: 1.0.0, helm: { valueFiles: [$own/a/low.yaml], values: "${HIGH}" } }] }`,
      ),
    },
  ],
  [
    "a helmfile's values",
    "a/low.yaml",
    {
      "a/helmfile.yaml": `repositories: [{ name: acme, url: "${INDEX}" }]\nreleases: [{ name: night, chart: acme/owl, version: 1.0.0, values: [low.yaml, ${HIGH}] }]`,
    },
  ],
  [
    "Fleet's values",
    "a/fleet.yaml",
    {
      "a/fleet.yaml": `helm: { ${CHART}, chart: owl, values: { ${LOW.trim()} }, valuesFiles: [high.yaml] }`,
      "a/high.yaml": HIGH,
    },
  ],
  [
    "Kustomize's valuesFile",
    "a/low.yaml",
    {
      "a/kustomization.yaml": `helmCharts: [{ ${CHART}, name: owl, valuesFile: low.yaml, valuesInline: ${HIGH} }]`,
    },
  ],
  [
    "a HelmChartConfig",
    "owl.yaml",
    {
      "owl.yaml": resource(
        "helm.cattle.io/v1",
        "HelmChart",
        `spec: { ${CHART}, chart: owl, valuesContent: "${LOW.trim()}" }`,
      ),
      "config.yaml": resource(
        "helm.cattle.io/v1",
        "HelmChartConfig",
        `spec: { valuesContent: "${HIGH}" }`,
      ),
    },
  ],
])("the review joins %s with the other values, in their order", async (_form, file, files) => {
  const [consumer, ...others] = await chartConsumers(treeOf({ "a/low.yaml": LOW, ...files }));
  const { values, fileOf } = await consumer.overrides();
  expect(others).toEqual([]);
  expect(values).toEqual({ owl: { size: 2, night: true } });
  expect(fileOf(["owl", "night"])).toBe(file);
});

it.each([
  {
    "helmfile.yaml":
      "releases: [{ name: night, chart: oci://ghcr.io/acme/owl, version: 1.0.0, set: [{ name: owl.night, value: true }] }]",
  },
  {
    "owl.yaml": resource(
      "helm.cattle.io/v1",
      "HelmChart",
      `spec: { ${CHART}, chart: owl, set: { owl.night: "true" } }`,
    ),
  },
])("the review reads `set` as Helm reads --set: %#", async (files) => {
  const [consumer] = await chartConsumers(treeOf(files));
  expect((await consumer.overrides()).values).toEqual({ owl: { night: true } });
});
