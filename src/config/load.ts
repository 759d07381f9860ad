import { parseDocument } from "yaml";
import { type Finding, finding, findingOf, messageOf } from "../model/finding.ts";
import { type FileTree, readText } from "../model/tree.ts";
import { TextFault } from "../text/fault.ts";
import { YamlFile } from "../text/yaml-file.ts";
import { explain } from "./explain.ts";
import { type Config, configSchema } from "./schema.ts";

export const CONFIG_PATH = ".github/chartwright.yml";
export const CONFIG_PATHS = [CONFIG_PATH, ".github/chartwright.yaml"];
const MAX_CONFIG_BYTES = 512 * 1024;

export class ConfigError extends Error {
  constructor(readonly findings: Finding[]) {
    super(findings.map(({ message }) => message).join("\n"));
  }
}

/** The repository's config, or nothing if it has none. */
export async function loadConfig(tree: FileTree): Promise<Config | undefined> {
  try {
    const sizes = await Promise.all(
      CONFIG_PATHS.map(async (path) => (await tree.read(path))?.bytes.length),
    );
    const [path, twin] = CONFIG_PATHS.filter((_path, index) => sizes[index] !== undefined);
    if (!path) return undefined;
    if (twin) throw new TextFault(`stands beside ${path}; keep one of the two.`, twin);
    if (sizes.some((size = 0) => size > MAX_CONFIG_BYTES)) {
      throw new TextFault("is larger than 512 KiB, the most that a config may be.", path);
    }
    return parseConfig(await readText(tree, path), path);
  } catch (error) {
    if (error instanceof ConfigError) throw error;
    throw new ConfigError([{ ...findingOf(error), rule: "config-invalid" }]);
  }
}

export function parseConfig(text: string, path = CONFIG_PATH): Config {
  const file = new YamlFile(path, text);
  const result = configSchema.safeParse(dataOf(file), { reportInput: true });
  if (result.success) return result.data;
  const mistakes = explain(result.error.issues, file).slice(0, 20);
  throw new ConfigError(
    mistakes.map(({ message, line }) =>
      finding("config-invalid", "error", message, { file: path, line }),
    ),
  );
}

function dataOf(file: YamlFile): unknown {
  if (file.documents.length === 0) return {};
  for (const [node] of file.root.walk()) {
    const keys = new Set<string | undefined>();
    for (const { key } of node.values) {
      if (key && keys.has(key.text))
        throw file.fault(`has the key ${key.text} twice; remove one.`, key.start);
      keys.add(key?.text);
    }
  }
  try {
    // An empty key, as left by commenting out what was under it, counts as absent.
    const reviver = (_key: unknown, value: unknown): unknown => value ?? undefined;
    return parseDocument(file.text, { merge: true, uniqueKeys: false, logLevel: "error" }).toJS({
      reviver,
    });
  } catch (error) {
    throw new TextFault(`is not valid YAML: ${messageOf(error)}.`, file.path);
  }
}
