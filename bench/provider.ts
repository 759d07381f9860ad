export type Files = Record<string, string>;

export const [HELD, NEXT] = ["v0.14.0", "v0.15.1"];

/** Fields of each CRD, to match the RKE2 provider's assets: 143 kB and 257 kB. */
const FIELDS = { bootstrap: 335, "control-plane": 602 };

export function assets(tag: string): Files {
  const entries = Object.entries(FIELDS).map(([part, fields]) => [
    `${part}-components.yaml`,
    components(part, tag, tag === HELD ? fields - 8 : fields),
  ]);
  return { ...Object.fromEntries(entries), "metadata.yaml": metadata(tag) };
}

/** An air-gap chart of five providers, two of them ours, and a chart that pins their version. */
export function repository(): Files {
  const ours = Object.keys(FIELDS);
  const held = assets(HELD);
  const updates = [
    ...ours.map((part) => ({
      provider: `airgap/templates/${part}.yaml`,
      asset: `${part}-components.yaml`,
    })),
    { value: "operator/values.yaml", path: "providers.owl.version" },
  ];
  const settings = times(
    50,
    (n) =>
      `# Turns feature ${n} on, for every cluster that the operator manages.\nfeature${n}:\n  enabled: false\n`,
  );
  return {
    ".github/chartwright.yml": JSON.stringify(
      { discover: true, upstreams: { owl: { github: "acme/owl", updates } } },
      null,
      2,
    ),
    "airgap/Chart.yaml": chart("airgap"),
    "airgap/README.md": "# airgap\n\nProviders for clusters with no network.\n",
    ...Object.fromEntries(
      ours.map((part) => [
        `airgap/templates/${part}.yaml`,
        configMap(part, held[`${part}-components.yaml`] ?? ""),
      ]),
    ),
    "airgap/templates/core.yaml": configMap("core", components("core", HELD, 225)),
    "airgap/templates/metal.yaml": configMap("metal", components("metal", HELD, 430)),
    "airgap/templates/addon.yaml": configMap("addon", components("addon", HELD, 80)),
    "operator/Chart.yaml": chart("operator"),
    "operator/values.yaml": `${settings}providers:\n  owl:\n    version: "${HELD}"\n`,
  };
}

function chart(name: string): string {
  return `#!BuildTag: ${name}:0.3.0\napiVersion: v2\nname: ${name}\nversion: 0.3.0\n`;
}

export function configMap(part: string, manifests: string): string {
  const block = (text: string): string => text.replace(/^(?=.)/gm, "    ");
  return `apiVersion: v1
kind: ConfigMap
metadata:
  name: ${HELD}
  namespace: owl-${part}-system
data:
  components: |
${block(manifests)}  metadata: |
${block(metadata(HELD))}`;
}

export function metadata(tag: string): string {
  const series = (minor: number): string => `- major: 0\n  minor: ${minor}\n  contract: v1beta1\n`;
  const count = Number(tag.split(".")[1]) + 1;
  return `apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nreleaseSeries:\n${times(count, series)}`;
}

export function components(part: string, tag: string, fields: number): string {
  const field = (n: number): string => `              setting${n}:
                description: |-
                  Setting${n} tunes how each machine of a cluster joins it, and is copied as it stands to the node's own
                  configuration. It applies only to machines that are made after it has been changed, and never to those that already run.
                items:
                  minLength: 1
                  type: string
                type: array
`;
  return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: owls.${part}.cluster.x-k8s.io
spec:
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
${times(fields, field)}---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: owl-${part}
spec:
  template:
    spec:
      containers:
      - image: registry.example.com/owl-${part}:${tag}
`;
}

export function times(count: number, make: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => make(index)).join("");
}
