import * as z from "zod";
import { repositoryPath, section, yamlPath } from "../model/schema.ts";
import { readYaml } from "../model/tree.ts";
import { didYouMean } from "../text/nearest.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { formatYamlPath, type YamlPath } from "../text/yaml/path.ts";
import { scalarReference } from "./scalar-reference.ts";
import { type Reference, type TargetContext, type TargetKind, unmatched } from "./target.ts";

const schema = section({
  value: repositoryPath,
  path: yamlPath,
  kind: z.string().optional(),
  name: z.string().optional(),
  namespace: z.string().optional(),
  fill: z.enum(["always", "unless-pinned"]).default("always"),
});

export const value: TargetKind = {
  key: "value",
  schema: schema.transform((entry) => ({
    label: `value ${entry.value}`,
    references: (context) => references(entry, context),
  })),
};

async function references(
  { value: file, path, kind, name, namespace, fill }: z.infer<typeof schema>,
  context: TargetContext,
): Promise<Reference[]> {
  const documents = (await readYaml(context.tree, file)).documents.filter(
    (document) =>
      (!kind || document.textAt("kind") === kind) &&
      (!name || document.textAt("metadata", "name") === name) &&
      (!namespace || document.textAt("metadata", "namespace") === namespace),
  );
  const [first] = documents;
  if (!first) {
    throw unmatched(file, `has no ${kind ?? "YAML"} document${name ? ` named ${name}` : ""}.`);
  }
  const shown = formatYamlPath(path);
  const [node, another] = documents.flatMap((document) => document.get(...path) ?? []);
  if (!node) throw unmatched(file, `has no value at ${shown}.${nearestKey(first, path)}`);
  if (another) {
    throw unmatched(
      file,
      `has ${shown} in several documents (lines ${node.line} and ${another.line}); pick one with \`kind\` and \`name\`.`,
    );
  }
  const reference = scalarReference(node, shown, context.upstream);
  if (fill === "always" || node.text) return [reference];
  return [
    {
      ...reference,
      rewrite: async (input) => (input.isPinned ? { edits: [] } : reference.rewrite(input)),
    },
  ];
}

function nearestKey(document: YamlNode, path: YamlPath): string {
  const depth = path.findIndex((_step, index) => !document.get(...path.slice(0, index + 1)));
  const keys = document.get(...path.slice(0, depth))?.values.map(({ key }) => key?.text ?? "");
  return ` It ends before ${path[depth]}.${didYouMean(String(path[depth]), keys ?? [])}`;
}
