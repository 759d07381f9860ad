import { embeddedYaml } from "../text/yaml/embedded.ts";
import { YamlFile } from "../text/yaml/file.ts";
import type { YamlNode } from "../text/yaml/node.ts";

/** An entry of clusterctl's `providers`. */
export interface ClusterctlEntry {
  label: string;
  url: YamlNode;
}

/** clusterctl's one word for a name and a type, which may be spelt `controlPlane` or `ControlPlaneProvider`. */
export function providerLabel(name: string, type: string): string {
  const kind = type
    .replace(/Provider$/, "")
    .replace(/([a-z])([A-Z])/g, "$1-$2")
    .toLowerCase();
  return kind === "core" ? name : `${kind}-${name}`;
}

export function clusterctlEntries(providers: YamlNode | undefined): ClusterctlEntry[] {
  return (providers?.items ?? []).flatMap((item) => {
    const [name, type, url] = [item.textAt("name"), item.textAt("type"), item.get("url")];
    return name && type && url ? { label: providerLabel(name, type), url } : [];
  });
}

/** The entries of a clusterctl.yaml, by itself or in a ConfigMap. */
export function clusterctlPins(path: string, text: string): ClusterctlEntry[] {
  return new YamlFile(path, text).documents.flatMap((document) => {
    const inner = document.get("data", "clusterctl.yaml");
    const [root] = inner ? (embeddedYaml(inner)?.documents ?? []) : [document];
    return clusterctlEntries(root?.get("providers"));
  });
}

/** clusterctl writes a release's URL with no `download/`, and the operator takes both. */
export function releaseInUrl(url: string): { repository: string; tag: string } | undefined {
  const form =
    /^https:\/\/github\.com\/([\w.-]+\/[\w.-]+)\/releases(?:\/(?:download\/|tag\/)?([^/]*)|$)/;
  const [, repository, tag = ""] = form.exec(url) ?? [];
  return repository ? { repository, tag } : undefined;
}
