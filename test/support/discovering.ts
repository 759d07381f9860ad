import { onTestFinished } from "vitest";
import { startRegistry } from "../stand-in/registry.ts";
import { CONFIG } from "./workspace.ts";

/** A registry with these tags of each image, and manifests that name its images. */
export async function images(tags: Record<string, string[]>) {
  const registry = await startRegistry();
  onTestFinished(() => registry.close());
  for (const [name, own] of Object.entries(tags))
    for (const tag of own) registry.addImage(name, tag);
  const pod = (image: string) =>
    `apiVersion: v1\nkind: Pod\nmetadata:\n  name: app\nspec:\n  containers:\n    - name: app\n      image: ${registry.host}/${image}\n`;
  return { registry, pod };
}

export const discovering = (rest: object = {}) => ({
  [CONFIG]: JSON.stringify({ discover: true, ...rest }),
});
