import { posix } from "node:path";
import { groupBy } from "../../model/group-by.ts";
import { perObject } from "../../model/memo.ts";
import { type FileTree, readText } from "../../model/tree.ts";
import { lineNumbers } from "../../text/lines.ts";
import type { PlacedText } from "./service.ts";

/** What an RPM spec says of its version. */
export interface RpmSpec {
  file: string;
  /** The packages that it builds. */
  packages: string[];
  /** `Version:`, or the definition of the macro that it is. */
  version: PlacedText | undefined;
  release: PlacedText | undefined;
}

const byFolder = perObject((paths: readonly string[]) =>
  groupBy(paths, (path) => posix.dirname(path)),
);

export function filesIn(tree: FileTree, folder: string): string[] {
  return byFolder(tree.paths()).get(folder) ?? [];
}

export function specsIn(tree: FileTree, folder: string): Promise<RpmSpec[]> {
  const files = filesIn(tree, folder).filter((file) => file.endsWith(".spec"));
  return Promise.all(files.map(async (file) => readSpec(file, await readText(tree, file))));
}

function readSpec(file: string, text: string): RpmSpec {
  const lineAt = lineNumbers(text);
  const after = (head: string): PlacedText | undefined => {
    const match = new RegExp(String.raw`^[ \t\uFEFF]*${head}[ \t]*(\S+)`, "dim").exec(text);
    const [start, end] = match?.indices?.[1] ?? [];
    return start && end
      ? { text: text.slice(start, end), start, end, line: lineAt(start) }
      : undefined;
  };
  const version = after(String.raw`Version[ \t]*:`);
  const [, macro] = /^%\{?(\w+)\}?$/.exec(version?.text ?? "") ?? [];
  const name = after(String.raw`Name[ \t]*:`)?.text ?? "";
  const others = Array.from(
    text.matchAll(/^%package[ \t]+(-n[ \t]+)?(\S+)/gm),
    ([, isWhole, own = ""]) => (isWhole ? own.replace("%{name}", name) : `${name}-${own}`),
  );
  return {
    file,
    packages: [name, ...others],
    version: (macro && after(String.raw`%(?:define|global)[ \t]+${macro}[ \t]`)) || version,
    release: after(String.raw`Release[ \t]*:`),
  };
}

/** `Version: 0` is left for the `set_version` service to fill in at each build. */
export function holdsVersion(spec: RpmSpec): spec is RpmSpec & { version: PlacedText } {
  return !!spec.version && !/^0(\.0)*$/.test(spec.version.text);
}
