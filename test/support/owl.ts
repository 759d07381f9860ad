import { onTestFinished } from "vitest";
import { startGitHub } from "../stand-in/github.ts";
import { type Registry, type RegistryOptions, startRegistry } from "../stand-in/registry.ts";
import { config, type Files, type Run, Workspace } from "./workspace.ts";

/** A repository whose values.yaml holds one version of the upstream `owl`. */
export class Follower extends Workspace {
  constructor(held: string, upstream: object = {}, files: Files = {}) {
    const updates = [{ value: "values.yaml", path: "owl" }];
    super({
      ...config({ owl: { updates, ...upstream } }),
      "values.yaml": `owl: ${held}\n`,
      ...files,
    });
  }

  bump(...args: string[]): Promise<Run> {
    return this.runWithoutMirror("bump", ...args);
  }

  /** The version held after a bump that must succeed. */
  async bumped(...args: string[]): Promise<string | undefined> {
    const { exit, stderr, files } = await this.bump(...args);
    if (exit !== 0) throw new Error(stderr);
    return /^owl: (.*)$/m.exec(files["values.yaml"] ?? "")?.[1];
  }
}

/** A GitHub on which `acme/owl` has these releases. */
export async function owlOnGitHub(tags: string[] = [], options: { private?: boolean } = {}) {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const owl = await github.createRepository("acme/owl", { files: { README: "" }, ...options });
  for (const tag of tags) await owl.release(tag);
  const follow = (held: string, upstream?: object, files?: Files): Follower => {
    const follower = new Follower(held, upstream, files);
    follower.env = { GITHUB_API_URL: github.apiUrl };
    return follower;
  };
  return { github, owl, follow };
}

/** A registry in which `acme/owl` has these tags. */
export async function owlInRegistry(
  tags: string[],
  options?: RegistryOptions,
): Promise<{ registry: Registry; oci: string }> {
  const registry = await startRegistry(options);
  onTestFinished(registry.close);
  for (const tag of tags) registry.addImage("acme/owl", tag);
  return { registry, oci: `${registry.host}/acme/owl` };
}

export function patches(count: number): string[] {
  return Array.from({ length: count }, (_, patch) => `v1.0.${patch}`);
}
