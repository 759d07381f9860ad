import { Refusal } from "../model/finding.ts";
import { releaseMatch, repositoryPath, section } from "../model/schema.ts";
import { type FileTree, readText, readYaml } from "../model/tree.ts";
import { tagInText, VERSION_IN_TEXT, type Version } from "../model/version.ts";
import type { Edit } from "../text/edits.ts";
import { lineNumbers, shorten } from "../text/lines.ts";
import { findInsideName, findPattern } from "../text/pattern.ts";
import type { Upstream } from "../upstreams/upstream.ts";
import { isYamlPath } from "./image/references.ts";
import { type Reference, type TargetKind, unmatched } from "./target.ts";

export const text: TargetKind = {
  key: "text",
  schema: section({ text: repositoryPath, match: releaseMatch }).transform(
    ({ text: file, match }) => ({
      label: `text ${file}`,
      async references({ tree, upstream }): Promise<Reference[]> {
        const content = await readText(tree, file);
        const lineAt = lineNumbers(content);
        const found = findVersions(content, match, upstream);
        if (found.length === 0)
          throw unmatched(
            file,
            `has no text that matches ${JSON.stringify(match)}${nearMiss(content, match, upstream)}.`,
          );
        return found.map(({ version, start, end }) => ({
          file,
          line: lineAt(start),
          version,
          async rewrite({ formatLike }) {
            const edit = { start, end, text: formatLike(version) };
            await refuseMisreadNumber(tree, file, edit);
            return { edits: [edit] };
          },
        }));
      },
    }),
  ),
};

/** YAML reads a bare `2.10` as 2.1, and with quotes the pattern would not match again. */
async function refuseMisreadNumber(tree: FileTree, file: string, edit: Edit): Promise<void> {
  const number = Number(edit.text);
  if (!isYamlPath(file) || Number.isNaN(number) || String(number) === edit.text) return;
  const nodes = (await readYaml(tree, file)).documents.flatMap((root) => [...root.walk()]);
  const isBare = nodes.some(
    ([{ style, start, end }]) => style === "PLAIN" && start === edit.start && end === edit.end,
  );
  if (!isBare) return;
  throw new Refusal(
    "target-unmatched",
    `YAML would read ${edit.text} as the number ${number}; put the value in quotes, or use a \`value\` target.`,
  );
}

/** The versions that stand where a pattern has `{{tag}}` or `{{version}}`. */
export function findVersions(
  content: string,
  pattern: string,
  upstream: Upstream,
): { version: Version; start: number; end: number }[] {
  return findPattern(content, pattern, shapesFor(upstream)).flatMap(({ text: written, start }) => {
    const version = upstream.readVersion(written);
    return version ? [{ version, start, end: start + written.length }] : [];
  });
}

/** For a message on a pattern that found nothing: the longer name in which it would have. */
export function nearMiss(content: string, pattern: string, upstream: Upstream): string {
  const found = findInsideName(content, pattern, shapesFor(upstream));
  return found
    ? ` (it has ${JSON.stringify(shorten(found, 200))}, but a match never starts inside a longer name)`
    : "";
}

function shapesFor({ tagPattern }: Upstream): Record<string, string> {
  return { tag: tagInText(tagPattern), version: VERSION_IN_TEXT };
}
