import { expect, test } from "vitest";
import { reviewView } from "../../src/messages/review-view.ts";
import { Templates } from "../../src/messages/templates.ts";
import {
  chart,
  crd,
  expectRow,
  findings,
  manifest,
  type Row,
  version,
} from "../support/manifests.ts";
import {
  budget,
  configMap,
  deployment,
  job,
  secret,
  service,
} from "../support/upgrades/objects.ts";
import { Workspace } from "../support/workspace.ts";

const secured = (securityContext: object, pod = {}) => deployment({}, { securityContext }, pod);
const hostPath = (readOnly: boolean) =>
  deployment(
    {},
    { volumeMounts: [{ name: "a", mountPath: "/a", readOnly }] },
    { volumes: [{ name: "a", hostPath: { path: "/etc" } }] },
  );
const many = (labels: object) =>
  ["a", "b", "c", "d"].flatMap((name) => configMap({}, { name, labels }));
const selecting = (peer: object) => [
  manifest("networking.k8s.io/v1", "NetworkPolicy", {
    spec: { ingress: [{ from: [{ podSelector: {}, ...peer }] }] },
  }),
];

// biome-ignore format: a table
test.each<Row>([
  ["becoming privileged", deployment(), secured({ privileged: true }), /^warning .*container owl is privileged/],
  ["the host's network", deployment(), deployment({}, {}, { hostNetwork: true }), /host's network/],
  ["a host's path", deployment(), hostPath(true), /mounts the host's \/etc\.$/],
  ["writing to it", hostPath(true), hostPath(false), /may write to \/etc/],
  ["root", secured({ runAsUser: 1000 }), secured({ runAsUser: 0 }), /runs as root/],
  ["no longer ruling root out", deployment({}, {}, { securityContext: { runAsNonRoot: true } }), deployment(), /may run as root/],
  ["a capability", deployment(), secured({ capabilities: { add: ["SYS_ADMIN"] } }), /capability SYS_ADMIN/],
  ["dropping fewer", secured({ capabilities: { drop: ["ALL"] } }), deployment(), /no longer drops ALL/],
  ["escalation", secured({ allowPrivilegeEscalation: false }), deployment(), /may escalate/],
  ["a new privileged workload", [], secured({ privileged: true }), /^warning .*is new/],
  ["a setting that moves to the pod is silent", secured({ runAsNonRoot: true }), deployment({}, {}, { securityContext: { runAsNonRoot: true } })],
  ["more hardening is silent", secured({ privileged: true }), secured({ runAsUser: 1000 })],
])("hardening-lost: %s", (...row) => expectRow("hardening-lost", ...row));

// biome-ignore format: a table
test.each<Row>([
  ["a field that no rule covers is named", deployment(), deployment({ replicas: 0 }), /^note Deployment\/owl changes spec\.replicas\.$/],
  ["a Service's type and port are named", service(), service({ type: "NodePort", ports: [{ port: 81 }] }), /spec\.ports\[0\]\.port; spec\.type/],
  ["an empty selector is a change", selecting({}), selecting({ namespaceSelector: {} }), /namespaceSelector/],
  ["a CRD's description is a change", [crd([version("v1", { type: "object" })])], [crd([version("v1", { type: "object", description: "A" })])], /description/],
  ["spelt-out defaults are none", [...deployment(), ...service()], [...deployment({ replicas: 1, strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: "25%" } } }), ...service({ type: "ClusterIP", ports: [{ port: 80, targetPort: 80, protocol: "TCP" }] })]],
  ["a Secret's bytes in another spelling are none", secret({ data: { a: "b25l" } }), secret({ stringData: { a: "one" } })],
  ["what another rule told is not told again", deployment(), deployment({}, { image: "owl:2" })],
  ["one cause in many resources is one finding", many({}), many({ team: "owls" }), /^note ConfigMap\/a changes metadata\.labels\.team\. The same goes for 3 more resources\.$/],
  ["the version's labels take one line", many({ "helm.sh/chart": "owl-1.0.0" }), many({ "helm.sh/chart": "owl-1.1.0" }), /^note The labels that carry the version/],
  ["one invalid label is one finding", many({}), many({ a: "1+1" }), /^error .*labels\.a must be.* 3 more resources/],
])("all that changes is told, once: %s", (...row) => expectRow("resource-", ...row));

test("the rendered diff has the changed lines of a file", async () => {
  const [found] = await findings(
    "resource-changed",
    configMap({ data: { a: "x\ny\nz\n" } }),
    configMap({ data: { a: "x\nw\nz\n" } }),
  );
  expect(found?.detail).toBe("data.a\n- y\n+ w");
});

test("a Secret's data is never shown", async () => {
  const holding = (word: string) =>
    secret(
      { immutable: word === "hunter", stringData: { a: word }, data: { b: `${word}!` } },
      { annotations: { copy: word } },
    );
  const all = await findings("", holding("hunter"), holding("gatherer"));
  expect(JSON.stringify(all)).toContain("data.a");
  expect(JSON.stringify(all)).not.toMatch(/hunter|gatherer|aHVudGVy|Z2F0aGVyZXI/);
});

test("a mode in octal is the same mode", async () => {
  const mounting = (defaultMode: number) =>
    job({}, {}, { volumes: [{ name: "a", secret: { secretName: "a", defaultMode } }] });
  const files = { ...chart("old", mounting(493)), ...chart("new", mounting(493)) };
  files["new/templates/all.yaml"] = String(files["new/templates/all.yaml"]).replace("493", "0755");
  expect((await new Workspace(files).json("diff", "old", "new")).json.findings).toEqual([]);
});

test("a removed API is no error in a chart that is only for clusters which serve it", async () => {
  const head = 'apiVersion: v2\nname: owl\nversion: 1.0.0\nkubeVersion: "<1.25.0-0"\n';
  const files = {
    ...chart("old", []),
    ...chart("new", budget({}, "policy/v1beta1")),
    "new/Chart.yaml": head,
  };
  const { json } = await new Workspace(files).json("diff", "old", "new");
  expect(json.findings.map(({ rule }) => rule)).toEqual(["resource-added"]);
});

test("a CRD's pattern that would run for ever is passed over", async () => {
  const owls = crd([version("v1", { type: "string", pattern: "^(a+)+$" })]);
  const owl = manifest("acme.io/v1", "Owl", { spec: `${"a".repeat(60)}!` });
  expect(await findings("resource-invalid", [owls], [owls, owl])).toEqual([]);
});

test("only equal resources get the sentence that nothing changes", () => {
  const verdict = (isEqual: boolean) =>
    new Templates().markdown("check-run", {
      review: reviewView({ findings: [], images: [], isEqual }),
      isMendable: false,
    });
  expect(verdict(true)).toContain("Nothing found");
  expect(verdict(false)).not.toContain("Nothing found");
});

test("a changed field is shown as the chart writes it, a default and a quantity too", async () => {
  const sized = (replicas: number, memory: string) =>
    deployment({ replicas }, { resources: { limits: { memory } } });
  const [found] = await findings("resource-changed", sized(2, "512Mi"), sized(1, "1Gi"));
  expect(found?.detail).toMatch(/- 512Mi\n\+ 1Gi/);
  expect(found?.detail).toContain("spec.replicas\n- 2\n+ 1");
});
