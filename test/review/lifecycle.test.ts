import { expect, test } from "vitest";
import {
  chart,
  crd,
  expectRow,
  inProvider,
  manifest,
  type Row,
  version,
} from "../support/manifests.ts";
import { needProgram } from "../support/programs.ts";
import { Workspace } from "../support/workspace.ts";

const claim = (policy?: string, meta = {}): object[] => [
  manifest(
    "v1",
    "PersistentVolumeClaim",
    {},
    { annotations: { "helm.sh/resource-policy": policy }, ...meta },
  ),
];
const owned = { ownerReferences: [{ kind: "Owl", name: "owl" }] };

test.each<Row>([
  ["gaining it is a note", claim(), claim("keep"), /^note .*gains/],
  ["losing it is a warning", claim("keep"), claim(), /^warning .*loses/],
  ["a kept resource that leaves is orphaned", claim("keep"), [], /^warning .*orphaned/],
  ["a misspelt one is deleted", claim("Keep"), [], /upgrade deletes it/],
  ["one that was not kept is silent", claim(), []],
  ["a new kept resource is silent", [], claim("keep")],
  ["an owner defeats it", claim("keep"), claim("keep", owned), /^warning .*garbage collector/],
  ["an owner alone is silent", claim(), claim(undefined, owned)],
  [
    "a spelling that upgrade ignores is a warning",
    claim("keep"),
    claim("Keep "),
    /^warning .*"Keep "/,
  ],
  [
    "Helm does not apply a provider's components",
    inProvider(...claim("keep")),
    inProvider(...claim()),
  ],
])("keep-policy: %s", (...row) => expectRow("keep-policy", ...row));

const workload = (kind: string, spec: object): object[] => [manifest("apps/v1", kind, { spec })];
const selecting = (matchLabels: object): object[] =>
  workload("Deployment", { selector: { matchLabels } });
const storing = (storage: string, spec = {}, rest = {}): object[] =>
  workload("StatefulSet", {
    volumeClaimTemplates: [{ ...rest, spec: { resources: { requests: { storage } }, ...spec } }],
  });
const job = (image: string, meta = {}, spec = {}): object[] => [
  manifest(
    "batch/v1",
    "Job",
    { spec: { template: { spec: { containers: [{ name: "owl", image }] } }, ...spec } },
    meta,
  ),
];
const running = (container: object): object[] =>
  job("", {}, { template: { spec: { containers: [{ image: "owl:1", ...container }] } } });
const bumped = (annotations: object, spec = {}): [object[], object[]] => [
  job("owl:1", { annotations }, spec),
  job("owl:2", { annotations }, spec),
];
const hook = (policy?: string, event = "pre-install, pre-upgrade"): object => ({
  "helm.sh/hook": event,
  "helm.sh/hook-delete-policy": policy,
});
const argoHook = (policy?: string): object => ({
  "argocd.argoproj.io/hook": "PreSync",
  "argocd.argoproj.io/hook-delete-policy": policy,
});

test.each<Row>([
  [
    "a selector is an error",
    selecting({ v: "1" }),
    selecting({ v: "2" }),
    /^error .*spec\.selector\.matchLabels\.v\./,
  ],
  ["a reordered selector is silent", selecting({ a: "1", b: "2" }), selecting({ b: "2", a: "1" })],
  ["a claim is an error", storing("1Gi"), storing("2Gi"), /^error .*requests\.storage/],
  [
    "a claim's defaults are silent",
    storing("1Gi"),
    storing("1Gi", { volumeMode: "Filesystem", selector: null }, { kind: "PersistentVolumeClaim" }),
  ],
  [
    "a StatefulSet's service is an error",
    workload("StatefulSet", { serviceName: "a" }),
    workload("StatefulSet", { serviceName: "b" }),
    /serviceName/,
  ],
  [
    "its replicas are silent",
    workload("StatefulSet", { replicas: 1 }),
    workload("StatefulSet", { replicas: 2 }),
  ],
  ["another unit is silent", storing("1024Mi"), storing("1Gi")],
  ["but a gigabyte is no gibibyte", storing("1G"), storing("1Gi"), /^error/],
  [
    "a Job's defaults and units are silent",
    running({ resources: { limits: { cpu: 0.5 } } }),
    running({
      resources: { limits: { cpu: "500m" } },
      imagePullPolicy: "IfNotPresent",
      tty: false,
    }),
  ],
  [
    "another pull policy is an error",
    running({}),
    running({ imagePullPolicy: "Always" }),
    /^error/,
  ],
  ["a Job's image is an error", ...bumped({}), /^error .*containers\[owl\]\.image/],
  ["a Job that expires is a warning", ...bumped({}, { ttlSecondsAfterFinished: 60 }), /^warning/],
  ["a renamed Job is silent", job("owl:1"), job("owl:2", { name: "owl-2" })],
  ["a hook is deleted first by default", ...bumped(hook())],
  ["a hook deleted on success is gone", ...bumped(hook("hook-succeeded"))],
  ["a hook deleted only on failure stays", ...bumped(hook("hook-failed")), /^error/],
  ["an install hook does not run again", ...bumped(hook("hook-failed", "post-install"))],
  ["an Argo CD hook is deleted first by default", ...bumped(argoHook())],
  ["but not with another policy", ...bumped(argoHook("HookFailed")), /^error/],
  [
    "the operator recreates a provider's workloads",
    inProvider(...selecting({ v: "1" })),
    inProvider(...selecting({ v: "2" })),
  ],
])("immutable-field: %s", (...row) => expectRow("immutable-field", ...row));

test("immutable-field: a Job named after the revision is a new Job each time", async (context) => {
  const named = { name: "owl-{{ .Release.Revision }}" };
  const workspace = new Workspace({
    ...chart("old", job("owl:1", named)),
    ...chart("new", job("owl:2", named)),
  });
  workspace.env = { CHARTWRIGHT_HELM: await needProgram(context, "helm3"), PATH: process.env.PATH };
  const { json } = await workspace.json("diff", "old", "new");
  expect(json.findings.map(({ rule }) => rule)).toStrictEqual(["image-changed"]);
});

const frozenSecret = (password: string): object[] => [
  manifest("v1", "Secret", { immutable: true, stringData: { password } }),
];
const KEPT = "{{ with lookup `v1` `Secret` `a` `owl` }}{{ .data.password }}{{ else }}";
test.for([
  [
    "a Job that holds the revision",
    job("owl:{{ .Release.Revision }}"),
    job("owl:{{ $.Release.Revision }}"),
    1,
  ],
  [
    "random text in an immutable Secret",
    frozenSecret("{{ uuidv4 }}"),
    frozenSecret("{{uuidv4}}"),
    1,
  ],
  [
    "random text that is looked up first",
    frozenSecret(`${KEPT}{{ randAlpha 8 }}{{ end }}`),
    frozenSecret(`${KEPT}{{ randAlpha 9 }}{{ end }}`),
    0,
  ],
] as const)(
  "immutable-field: what is left to chance, as %s",
  async ([, old, next, errors], context) => {
    const workspace = new Workspace({ ...chart("old", old), ...chart("new", next) });
    workspace.env = {
      CHARTWRIGHT_HELM: await needProgram(context, "helm3"),
      PATH: process.env.PATH,
    };
    const { json } = await workspace.json("diff", "old", "new");
    expect(json.findings.filter(({ rule }) => rule === "not-rendered")).toStrictEqual([]);
    expect(json.findings.filter(({ rule }) => rule === "immutable-field")).toHaveLength(errors);
  },
);

const wave = (value?: string, rest = {}): object => ({
  annotations: { "argocd.argoproj.io/sync-wave": value, ...rest },
});
const owl = (value?: string, rest = {}): object =>
  manifest("acme.io/v1", "Owl", {}, wave(value, rest));
const owls = (value?: string): object => crd([version("v1")], {}, wave(value));

test.each<Row>([
  ["a changed wave is a note", [owl("1")], [owl("-2")], /^note .*wave 1 to -2/],
  ["spelling out wave 0 is silent", [owl()], [owl("0")]],
  [
    "moving before the CRD is a warning",
    [owls(), owl()],
    [owls(), owl("-1")],
    /^warning .*before its CRD/,
  ],
  ["so is a new resource there", [owls("10")], [owls("10"), owl("9")], /^warning/],
  ["the CRD's own wave is silent", [owls("1")], [owls("1"), owl("1")]],
  [
    "a later phase is silent",
    [owls()],
    [owls(), owl("-1", { "argocd.argoproj.io/hook": "PostSync" })],
  ],
  ["Argo CD does not see a provider's components", inProvider(owl("1")), inProvider(owl("2"))],
])("sync-wave: %s", (...row) => expectRow("sync-wave", ...row));
