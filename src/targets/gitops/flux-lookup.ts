import { posix } from "node:path";
import type { Manifest } from "./manifests.ts";

/** How one resource names another. */
export interface ObjectRef {
  kind: string;
  name: string;
  namespace: string | undefined;
}

const ANY_NAMESPACE = "*";

/**
 * Resources by kind, name and namespace. Kustomize often sets the namespace later, and one
 * repository often serves several clusters, so a reference can fit more than one.
 */
export class ObjectLookup<Item extends { manifest: ObjectRef & { file: string } }> {
  readonly #byScope = new Map<string, Map<unknown, Item>>();

  /** Items with the same `meaning` are as good as each other. */
  constructor(items: readonly Item[], meaning: (item: Item) => unknown) {
    for (const item of items) {
      const { kind, name, namespace = "", file } = item.manifest;
      const meant = meaning(item);
      for (const scope of [...nearby(file, namespace), [namespace], [ANY_NAMESPACE]]) {
        const key = JSON.stringify([kind, name, scope]);
        const fits = this.#byScope.get(key) ?? new Map<unknown, Item>();
        if (!fits.has(meant)) this.#byScope.set(key, fits.set(meant, item));
      }
    }
  }

  /** The best fit, or two of several that fit equally. What is applied with `file` fits best. */
  find({ kind, name, namespace }: ObjectRef, file: string): Item[] {
    const anywhere = namespace ? [[namespace], [""]] : [[ANY_NAMESPACE]];
    const [first, second] =
      [...nearby(file, namespace ?? ""), ...anywhere]
        .map((scope) => this.#byScope.get(JSON.stringify([kind, name, scope])))
        .find((fits) => fits !== undefined)
        ?.values() ?? [];
    return [first, second].filter((item) => item !== undefined);
  }
}

function nearby(file: string, namespace: string): string[][] {
  return [file, posix.dirname(file)].map((place) => [namespace, place]);
}

/** Why a reference with no fit, or with several, cannot be followed. */
export function whyUnresolved(
  { kind, name, namespace }: ObjectRef,
  fits: readonly { manifest: Manifest }[],
): string {
  const places = fits.map(({ manifest: { file, line } }) => `${file}:${line}`);
  const named = `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
  if (name === "") return `its \`target\` has no \`name\` to tell which ${kind} it changes`;
  return places.length === 0
    ? `no file defines the ${named}`
    : `the ${named} could be the one in ${places.join(" or the one in ")}`;
}
