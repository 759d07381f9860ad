import { type FileTree, memoryTree } from "../../src/model/tree.ts";
import { config, type Files, type JsonRun, Workspace } from "./workspace.ts";

export const INDEX = "https://charts.example.com";
export const HELM = { helm: INDEX, chart: "owl" };
export const OCI = { oci: "ghcr.io/acme/owl" };
export const [OLD_DIGEST, NEW_DIGEST] = ["a", "b"].map((digit) => `sha256:${digit.repeat(64)}`);

export interface Bumping {
  origin?: object;
  glob?: string;
  tag?: string;
  /** Whether the mirror knows the release's digest. */
  hasDigest?: boolean;
}

/** Bumps the chart owl, by default to 2.10.0 of a Helm repository. */
export function bumpOwl(key: string, files: Files, options: Bumping = {}): Promise<JsonRun> {
  const { origin = HELM, glob = ".", tag = "2.10.0", hasDigest = true } = options;
  const images = hasDigest ? { [OCI.oci]: `${NEW_DIGEST}` } : {};
  return new Workspace(
    { ...files, ...config({ owl: { ...origin, updates: [{ [key]: glob }] } }) },
    { owl: { [tag]: { images } } },
  ).json("bump", `owl@${tag}`);
}

export function treeOf(files: Files): FileTree {
  return memoryTree(
    new Map(
      Object.entries(files).map(([path, text]) => [
        path,
        { bytes: Buffer.from(text), executable: false },
      ]),
    ),
  );
}
