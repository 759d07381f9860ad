import { packArchive } from "../../src/charts/archive.ts";
import { writePatch } from "../../src/text/unified-diff.ts";
import type { Files, MirroredRelease } from "./workspace.ts";

export type Texts = Record<string, string>;

export const OWL = "packages/owl";
export const OWL_FILE = `${OWL}/package.yaml`;
export const OWL_PATCHES = `${OWL}/generated-changes/patch`;
export const OWL_SOURCE = "@github/acme/owl";
export const HARDENED = "@oci/docker.io/rancher/hardened-owl";

export const scripts = (version: string): Files => ({
  "scripts/version": `#!/bin/bash\nCHARTS_BUILD_SCRIPT_VERSION=${version}\n`,
});

export const assetUrl = (version: string, name = "owl") =>
  `url: https://github.com/acme/${name}/releases/download/v${version}/${name}-${version}.tgz\n`;

export const chartYaml = (name: string, version: string, appVersion?: string) =>
  `apiVersion: v2\n${appVersion ? `appVersion: ${appVersion}\n` : ""}name: ${name}\nversion: ${version}\n`;

export const imageValues = (repository: string, tag: string) =>
  `image:\n  repository: ${repository}\n  tag: ${tag}\nreplicas: 1\n`;

export const patchOf = (path: string, from: string, to: string) =>
  `${writePatch([`charts-original/${path}`, `charts/${path}`], Buffer.from(from), Buffer.from(to))}`;

export const under = (folder: string, files: Texts): Texts =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));

/** A chart as both an archive and the folder `chart` of its source. */
export function chartRelease(version: string, own: Texts = {}, name = "owl"): MirroredRelease {
  const files = { "Chart.yaml": chartYaml(name, version), ...own };
  const packed = Object.entries(files).map(
    ([path, text]) => [path, { bytes: Buffer.from(text), executable: false }] as const,
  );
  return {
    assets: { [`${name}-${version}.tgz`]: packArchive(name, new Map(packed)) },
    source: under("chart", files),
  };
}

export const localPackage = (name: string, rest: string, chart: Texts): Texts =>
  under(`packages/${name}`, { "package.yaml": `url: local\n${rest}`, ...under("charts", chart) });

export const dependsOn = (
  parent: string,
  name: string,
  url = `url: packages/${name}\n`,
): Texts => ({
  [`packages/${parent}/generated-changes/dependencies/${name}/dependency.yaml`]: url,
});
