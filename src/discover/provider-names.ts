export const PROVIDER_TYPE =
  /^(bootstrap|control-plane|infrastructure|ipam|addon|runtime-extension)-/;
export const CORE_LABEL = "cluster-api";

/** The providers that one GitHub repository releases together, by their clusterctl labels. */
export interface KnownProvider {
  name: string;
  repository: string;
  labels: readonly string[];
}

const SIGS = "kubernetes-sigs/cluster-api";
const infrastructure = (name: string, repository = `${SIGS}-provider-${name}`): KnownProvider => ({
  name,
  repository,
  labels: [`infrastructure-${name}`],
});

/** From clusterctl's own list, and Turtles' for what that adds. */
const KNOWN: readonly KnownProvider[] = [
  {
    name: CORE_LABEL,
    repository: SIGS,
    labels: [CORE_LABEL, "bootstrap-kubeadm", "control-plane-kubeadm", "infrastructure-docker"],
  },
  {
    name: "rke2",
    repository: "rancher/cluster-api-provider-rke2",
    labels: ["bootstrap-rke2", "control-plane-rke2"],
  },
  {
    name: "fleet",
    repository: "rancher/cluster-api-addon-provider-fleet",
    labels: ["addon-fleet", "addon-rancher-fleet", "fleet", "rancher-fleet"],
  },
  {
    name: "talos-bootstrap",
    repository: "siderolabs/cluster-api-bootstrap-provider-talos",
    labels: ["bootstrap-talos"],
  },
  {
    name: "talos-control-plane",
    repository: "siderolabs/cluster-api-control-plane-provider-talos",
    labels: ["control-plane-talos"],
  },
  ...["aws", "azure", "cloudstack", "digitalocean", "gcp", "ibmcloud"].map((name) =>
    infrastructure(name),
  ),
  ...["kubevirt", "openstack", "packet", "vsphere"].map((name) => infrastructure(name)),
  infrastructure("byoh", "vmware-tanzu/cluster-api-provider-bringyourownhost"),
  infrastructure("hetzner", "syself/cluster-api-provider-hetzner"),
  infrastructure("maas", "spectrocloud/cluster-api-provider-maas"),
  infrastructure("metal3", "metal3-io/cluster-api-provider-metal3"),
  infrastructure("nutanix", "nutanix-cloud-native/cluster-api-provider-nutanix"),
  infrastructure("oci", "oracle/cluster-api-provider-oci"),
  infrastructure("sidero", "siderolabs/sidero"),
  infrastructure("vcd", "vmware/cluster-api-provider-cloud-director"),
  infrastructure("vcluster", "loft-sh/cluster-api-provider-vcluster"),
  infrastructure("virtink", "smartxworks/cluster-api-provider-virtink"),
];

export function knownProvider(label: string | undefined): KnownProvider | undefined {
  return KNOWN.find(({ labels }) => labels.includes(label ?? ""));
}

/** What the providers that are released together have in common. */
export function providerName(label: string): string {
  return knownProvider(label)?.name ?? label.replace(PROVIDER_TYPE, "");
}

/** clusterctl's contract names the asset after the provider's type. */
export function componentsAsset(label: string): string | undefined {
  if (label === CORE_LABEL) return "core-components.yaml";
  if (label === "infrastructure-docker") return "infrastructure-components-development.yaml";
  const type =
    PROVIDER_TYPE.exec(label) ?? PROVIDER_TYPE.exec(knownProvider(label)?.labels[0] ?? "");
  return type ? `${type[1]}-components.yaml` : undefined;
}
