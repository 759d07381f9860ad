import { releaseMatch, repositoryPath, section } from "../model/schema.ts";
import { readText } from "../model/tree.ts";
import { tagInText, VERSION_IN_TEXT, type Version } from "../model/version.ts";
import { lineNumbers } from "../text/lines.ts";
import { findPattern } from "../text/pattern.ts";
import type { Upstream } from "../upstreams/upstream.ts";
import { type Site, type TargetKind, unmatched } from "./target.ts";

export const text: TargetKind = {
  key: "text",
  schema: section({ text: repositoryPath, match: releaseMatch }).transform(
    ({ text: file, match }) => ({
      label: `text ${file}`,
      async sites({ tree, upstream }): Promise<Site[]> {
        const content = await readText(tree, file);
        const lineAt = lineNumbers(content);
        const found = findVersions(content, match, upstream);
        if (found.length === 0)
          throw unmatched(file, `has no text that matches ${JSON.stringify(match)}.`);
        return found.map(({ version, start, end }) => ({
          file,
          line: lineAt(start),
          version,
          rewrite: async ({ spell }) => ({ edits: [{ start, end, text: spell(version) }] }),
        }));
      },
    }),
  ),
};

/** The versions that stand where a pattern has `{{tag}}` or `{{version}}`. */
export function findVersions(
  content: string,
  pattern: string,
  upstream: Upstream,
): { version: Version; start: number; end: number }[] {
  const shapes = { tag: tagInText(upstream.tagPattern), version: VERSION_IN_TEXT };
  return findPattern(content, pattern, shapes).flatMap(({ text: written, start }) => {
    const version = upstream.readVersion(written);
    return version ? [{ version, start, end: start + written.length }] : [];
  });
}
