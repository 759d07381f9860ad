import { posix } from "node:path";
import { ifReadable } from "../../model/finding.ts";
import { groupBy } from "../../model/group-by.ts";
import { type FileTree, insidePath, perTree, readYaml } from "../../model/tree.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { ImagePlace } from "./places.ts";
import { type ImageReference, parseImage } from "./reference.ts";
import { unedited } from "./value-files.ts";

interface Kustomization {
  file: string;
  /** Files, and the folders of other kustomizations. */
  includes: string[];
  components: string[];
  images: { name: string; newName: string | undefined; setsVersion: boolean }[];
}

const kustomizationsOf = perTree(async (tree) => {
  const byFolder = new Map<string, Kustomization>();
  for (const file of tree
    .paths()
    .filter((path) => /(^|\/)(kustomization\.ya?ml|Kustomization)$/.test(path))) {
    const read = await ifReadable(async () =>
      readKustomization(file, (await readYaml(tree, file)).root),
    );
    if (read) byFolder.set(posix.dirname(file), read);
  }
  const edges = [...byFolder.values()].flatMap((user) =>
    user.includes.map((path) => ({ path, user })),
  );
  return { byFolder, users: groupBy(edges, ({ path }) => path) };
});

function readKustomization(file: string, root: YamlNode): Kustomization {
  const paths = (...keys: string[]): string[] =>
    keys
      .flatMap((key) => root.get(key)?.items ?? [])
      .flatMap(
        (item) =>
          insidePath(posix.join(posix.dirname(file), item.text ?? item.textAt("path") ?? "\0")) ??
          [],
      );
  return {
    file,
    includes: paths("resources", "bases", "components", "patches", "patchesStrategicMerge"),
    components: paths("components"),
    images: (root.get("images")?.items ?? []).map((image) => ({
      name: image.textAt("name") ?? "",
      newName: image.textAt("newName"),
      setsVersion: !!(image.textAt("newTag") || image.textAt("digest")),
    })),
  };
}

/** Marks the containers' images whose tag is replaced by every kustomization that ends up with them. */
export async function withOverrides(
  tree: FileTree,
  path: string,
  uses: ImageReference[],
  places: ReadonlyMap<number, ImagePlace>,
): Promise<ImageReference[]> {
  if (!uses.some(({ end }) => places.get(end) === "container")) return uses;
  const { byFolder, users } = await kustomizationsOf(unedited(tree));
  const known = new Map<string, string | undefined>();
  const overrider = (
    included: string,
    name: string,
    tag: string | undefined,
  ): string | undefined => {
    const key = `${included} ${name} ${tag}`;
    if (known.has(key)) return known.get(key);
    // A circle ends here.
    known.set(key, undefined);
    const files = (users.get(included) ?? []).map(({ user }) => {
      const entry = [user, ...user.components.flatMap((folder) => byFolder.get(folder) ?? [])]
        .flatMap(({ images }) => images)
        .find((image) => image.name === name || image.name === `${name}:${tag}`);
      return entry?.setsVersion
        ? user.file
        : overrider(posix.dirname(user.file), entry?.newName ?? name, tag);
    });
    known.set(key, files.every((file) => file) ? files[0] : undefined);
    return known.get(key);
  };
  return uses.map((use) => {
    if (places.get(use.end) !== "container") return use;
    // Kustomize compares names as they are written.
    const [written = ""] = use.text
      .slice(Math.max(use.end - 500, 0), use.end)
      .split(/[\s"']/)
      .slice(-1);
    const file = overrider(path, parseImage(written).name, use.tag);
    return file ? { ...use, ignoreReason: `${file} replaces this tag` } : use;
  });
}
