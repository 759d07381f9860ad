import { once } from "node:events";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { chart, crd, type Manifests, manifest, version } from "../support/manifests.ts";
import { HELMS, sharedClusters } from "./clusters.ts";

const rehearse = sharedClusters();
const pair = (old: Manifests, next: Manifests) => ({ ...chart("old", old), ...chart("new", next) });

const map = (meta = {}) => manifest("v1", "ConfigMap", {}, meta);
const containers = [{ name: "owl", image: "owl:1" }];
const pod = (namespace?: string) => manifest("v1", "Pod", { spec: { containers } }, { namespace });
const nest = manifest("v1", "Namespace", {}, { name: "nest" });
const claim = (storage: string, storageClassName?: string) =>
  manifest("v1", "PersistentVolumeClaim", {
    spec: {
      accessModes: ["ReadWriteOnce"],
      storageClassName,
      resources: { requests: { storage } },
    },
  });
const fixedClass = manifest("storage.k8s.io/v1", "StorageClass", { provisioner: "acme.io/disk" });
const nodePort = manifest("v1", "Service", {
  spec: { type: "NodePort", clusterIP: "10.96.7.7", ports: [{ port: 80, nodePort: 30_080 }] },
});
const job = (image: string) =>
  manifest("batch/v1", "Job", {
    spec: {
      ttlSecondsAfterFinished: 0,
      template: { spec: { restartPolicy: "Never", containers: [{ name: "owl", image }] } },
    },
  });
const owls = crd([version("v1", { type: "object" })]);
const owl = (at = "v1") => manifest(`acme.io/${at}`, "Owl");
const route = (at: string) => manifest(`gateway.networking.k8s.io/${at}`, "HTTPRoute");
const hook = map({ annotations: { "helm.sh/hook": "post-install" } });
const hookCrd = crd(
  [version("v1", { type: "object" })],
  {},
  { annotations: { "helm.sh/hook": "pre-install" } },
);

// biome-ignore format: a table
const ROWS: [about: string, old: Manifests, next: Manifests, verdicts: string, says?: RegExp][] = [
  ["a bare pod has its account", [pod()], [pod(), pod("elsewhere")], "accepted accepted"],
  ["so has one in the chart's own namespace", [nest, pod("nest")], [nest, pod("nest")], "accepted accepted"],
  ["a namespace that was only named is not the chart's", [pod("nest")], [nest, pod("nest")], "refused accepted", /Namespace "nest".* cannot be imported/],
  ["every namespace has its certificate", [map()], [map({ name: "kube-root-ca.crt" })], "refused refused", /cannot be imported/],
  ["another project's kind is there in any version", [route("v1beta1")], [route("v1"), owl()], "accepted accepted", /^note .* unchecked.*: HTTPRoute, Owl\.$/],
  ["a CRD that the cluster had is not the chart's", [owl()], [owls, owl()], "refused refused", /"owls.acme.io".* cannot be imported/],
  ["a removed API gets no stand-in", [map()], [manifest("networking.k8s.io/v1beta1", "Ingress")], "refused refused", /no matches for kind "Ingress"/],
  ["a new install has none of the old CRDs", [owls], [owls, owl()], "accepted refused", /^error A new install of 1.0.0 was refused/],
  ["an upgrade skips crds/", [map()], { "crds/a.yaml": [owls], "templates/a.yaml": [owl()] }, "refused accepted", /no matches for kind "Owl"/],
  ["a new install finds its port and address free", [nodePort], [nodePort], "accepted accepted"],
  ["a claim grows", [claim("1Gi", "fast")], [claim("2Gi", "fast")], "accepted accepted"],
  ["a claim of the default class grows", [claim("1Gi")], [claim("2Gi")], "accepted accepted"],
  ["a claim does not shrink", [claim("2Gi")], [claim("1Gi")], "refused accepted", /less than/],
  ["the chart's own class need not expand", [fixedClass, claim("1Gi", "owl")], [fixedClass, claim("2Gi", "owl")], "refused accepted", /resize/],
  ["a claim's other class is told in a sentence", [claim("1Gi", "a")], [claim("1Gi", "b")], "refused accepted", /for bound claims\.$/],
  ["a Job may have expired", [job("owl:1")], [job("owl:2")], "refused accepted", /"owl" is invalid: spec.template: field is immutable\. That holds only while/],
  ["a hook is left behind", [hook], [map()], "refused accepted", /cannot be imported/],
  ["so is a hook's CRD", [hookCrd, map()], [hookCrd, owl()], "accepted refused", /A new install/],
  ["a hook is not run", [hook], [hook], "accepted accepted", /^note Hooks were not run.*: ConfigMap\/owl\.$/],
  ["a broken old version teaches nothing", [map({ name: "O_" })], [map()], "untried accepted", /^warning The upgrade was not tried/],
];

describe.for(HELMS)("under %s", { timeout: 120_000 }, (helm) => {
  test.for(ROWS)("%s", async ([, old, next, verdicts, says], context) => {
    const { upgrade, install, findings } = await rehearse(context, helm, pair(old, next));
    const [first = ""] = findings.map(({ severity, message }) => `${severity} ${message}`);
    expect([`${upgrade} ${install}`, first]).toEqual([
      verdicts,
      says ? expect.stringMatching(says) : "",
    ]);
  });

  test("a chart cannot have an address called", async (context) => {
    let calls = 0;
    const listener = createServer((socket) => {
      calls += 1;
      socket.destroy();
    }).listen(0, "127.0.0.1");
    context.onTestFinished(() => void listener.close());
    await once(listener, "listening");
    const address = listener.address();
    const port = typeof address === "object" ? address?.port : 0;
    const url = `https://127.0.0.1:${port}/`;
    const service = { name: "owl", namespace: "release-namespace", port };
    const rules = [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"] }];
    const webhooks = [
      {
        name: "owl.acme.io",
        clientConfig: { url },
        rules,
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      },
    ];
    const callers = [
      manifest("v1", "Service", {
        spec: { type: "ExternalName", externalName: "localhost", ports: [{ port }] },
      }),
      manifest(
        "apiregistration.k8s.io/v1",
        "APIService",
        {
          spec: {
            group: "fox.acme.io",
            version: "v1",
            service,
            insecureSkipTLSVerify: true,
            groupPriorityMinimum: 1,
            versionPriority: 1,
          },
        },
        { name: "v1.fox.acme.io" },
      ),
      ...["Validating", "Mutating"].map((sort) =>
        manifest("admissionregistration.k8s.io/v1", `${sort}WebhookConfiguration`, { webhooks }),
      ),
    ];
    const schema = JSON.stringify({ $ref: `http://127.0.0.1:${port}/schema.json` });
    const files = {
      ...pair(callers, [...callers, map()]),
      "new/values.schema.json": schema,
      "new/charts/fox/Chart.yaml": "apiVersion: v2\nname: fox\nversion: 1.0.0\n",
      "new/charts/fox/values.schema.json": schema,
      "new/templates/host.yaml":
        '{{ if getHostByName "localhost" }}{{ fail "looked up" }}{{ end }}',
    };
    expect(await rehearse(context, helm, files)).toMatchObject({
      upgrade: "accepted",
      install: "accepted",
      findings: [/^Admission webhooks/, /schema/].map((words) => ({
        message: expect.stringMatching(words),
      })),
    });

    for (const clientConfig of [{ url }, { service }]) {
      const conversion = {
        strategy: "Webhook",
        webhook: { clientConfig, conversionReviewVersions: ["v1"] },
      };
      const converted = crd(
        ["v1", "v2"].map((name) => version(name, { type: "object" })),
        { conversion },
      );
      const holding = (at: string) => ({
        "crds/a.yaml": [converted],
        "templates/a.yaml": [...callers.slice(0, 1), owl(at)],
      });
      const { upgrade, findings } = await rehearse(
        context,
        helm,
        pair(holding("v1"), holding("v2")),
        { upgradeOnly: true },
      );
      expect([upgrade, findings[0]?.severity]).toEqual(["untried", "warning"]);
      expect(findings[0]?.message).toContain("no-network");
    }
    expect(calls).toBe(0);
  });
});

test.for(HELMS)(
  "a Secret that %s cannot send is refused with its data left out",
  async (helm, context) => {
    const secret = (pin: unknown) => [manifest("v1", "Secret", { stringData: { pin } })];
    const files = pair(secret("987654"), secret(987_654));
    const { upgrade, findings } = await rehearse(context, helm, files, { upgradeOnly: true });
    expect(upgrade).toBe("refused");
    expect(JSON.stringify(findings)).toMatch(/stringData/);
    expect(JSON.stringify(findings)).not.toMatch(/987654|OTg3NjU0/);
  },
);
