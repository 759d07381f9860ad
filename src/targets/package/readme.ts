import { posix } from "node:path";
import { valueRowEditor } from "../../charts/helm-docs.ts";
import type { Package } from "../../charts/package-file.ts";
import { type ChartBytes, plainFiles } from "../../charts/package-metadata.ts";
import type { Draft } from "../../model/draft.ts";
import { type FileTree, isWithin, memoryTree, readText } from "../../model/tree.ts";
import { tagChanges } from "./follow.ts";

/**
 * The rows of a table of values that a README's patch adds follow the tags that the patch beside it
 * sets. A hunk does not show a value's whole key, so that is read in the patched chart.
 */
export async function followInReadmes(
  draft: Draft,
  { changes }: Package,
  files: readonly string[],
  chartIn: (tree: FileTree) => Promise<ChartBytes>,
): Promise<void> {
  const home = posix.join(changes, "patch");
  const patched = async (tree: FileTree): Promise<FileTree> =>
    memoryTree(plainFiles(await chartIn(tree)));
  for (const file of new Set(files)) {
    if (!isWithin(file, home) || !file.endsWith("/values.yaml.patch")) continue;
    const readme = posix.join(posix.dirname(file), "README.md.patch");
    if (!(await draft.read(readme))?.bytes.includes("\n+|")) continue;
    const [before, after] = [draft.base, draft.snapshot()];
    const tags = await tagChanges(before, after, [file]);
    if (tags.length === 0) continue;
    const path = posix.relative(home, file).replace(/\.patch$/, "");
    const edit = await valueRowEditor(await patched(before), await patched(after), path, (json) =>
      tags.some(({ to }) => to && json.includes(to)),
    );
    const text = await readText(draft, readme);
    await draft.write(readme, text.replace(/(?<=^\+)\|.*/gm, edit));
  }
}
