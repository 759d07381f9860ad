import type * as z from "zod";
import { type Finding, finding, findingOf, messageOf } from "../model/finding.ts";
import { type FileTree, readText } from "../model/tree.ts";
import { FileError } from "../text/file-error.ts";
import { isRecord } from "../text/yaml/data.ts";
import { YamlFile } from "../text/yaml/file.ts";
import { explain } from "./explain.ts";
import { BRANCH_KEYS, type Config, configSchema } from "./schema.ts";

export const CONFIG_PATH = ".github/chartwright.yml";
export const CONFIG_PATHS = [".github", ".gitea"].flatMap((folder) => [
  configPathIn(folder),
  `${folder}/chartwright.yaml`,
]);
export const MAX_CONFIG_LENGTH = 512 * 1024;

export function configPathIn(folder: string): string {
  return `${folder}/chartwright.yml`;
}

export class ConfigError extends Error {
  constructor(readonly findings: Finding[]) {
    super(findings.map(({ message }) => message).join("\n"));
  }
}

/** A config as it is written. */
export interface ConfigFile {
  path: string;
  text: string;
}

/** The repository's config laid over its organisation's, or nothing if it has none of its own. */
export function loadConfig(tree: FileTree, organisation?: ConfigFile): Promise<Config | undefined> {
  return withConfigErrors(async () => {
    const own = await findConfig(tree);
    if (!own) return undefined;
    const { data, config } = await withSchedules(validate(own));
    if (!organisation) return config;
    const defaults = await defaultsIn(organisation);
    const rules = [defaults.rules ?? [], data.rules ?? []].flat();
    return configSchema.parse(layOver(defaults, { ...data, rules }));
  });
}

/** For a repository with no file of its own, which has not asked for anything to be published. */
export function loadDefaults(organisation: ConfigFile): Promise<Config> {
  return withConfigErrors(async () =>
    configSchema.parse({ ...(await defaultsIn(organisation)), publish: undefined }),
  );
}

async function defaultsIn(organisation: ConfigFile): Promise<Record<string, unknown>> {
  const entries = Object.entries((await withSchedules(validate(organisation))).data);
  return Object.fromEntries(entries.filter(([key]) => !BRANCH_KEYS.includes(key)));
}

async function withConfigErrors<Value>(read: () => Promise<Value>): Promise<Value> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof ConfigError) throw error;
    throw new ConfigError([{ ...findingOf(error), rule: "config-invalid" }]);
  }
}

export function parseConfig(text: string, path = CONFIG_PATH): Config {
  return validate({ path, text }).config;
}

async function findConfig(tree: FileTree): Promise<ConfigFile | undefined> {
  const files = await Promise.all(CONFIG_PATHS.map((path) => tree.read(path)));
  const [path, twin] = CONFIG_PATHS.filter((_path, index) => files[index]);
  if (twin) throw new FileError(`stands beside ${path}; keep one of the two.`, twin);
  return path ? { path, text: await readText(tree, path) } : undefined;
}

interface Validated {
  file: YamlFile;
  data: Record<string, unknown>;
  config: Config;
}

function validate({ path, text }: ConfigFile): Validated {
  if (text.length > MAX_CONFIG_LENGTH)
    throw new FileError("is larger than 512 KiB, the most that a config may be.", path);
  const file = new YamlFile(path, text);
  const data = dataOf(file);
  const result = configSchema.safeParse(data, { reportInput: true });
  if (result.success) return { file, data, config: result.data };
  throw mistakesIn(file, result.error.issues);
}

/** Checks the cron patterns. Their library is loaded only where there is one. */
async function withSchedules(validated: Validated): Promise<Validated> {
  const { rules, upstreams } = validated.config;
  const patterns = [
    ...rules.map(({ schedule }, at) => ({ schedule, above: ["rules", at] })),
    ...[...upstreams].map(([name, { schedule }]) => ({ schedule, above: ["upstreams", name] })),
  ].flatMap(({ schedule, above }) =>
    (schedule ? schedule.cron : []).map((pattern, at, all) => ({
      pattern,
      path: [...above, "schedule", "cron", ...(all.length > 1 ? [at] : [])],
    })),
  );
  if (patterns.length === 0) return validated;
  const { cronFault } = await import("./windows.ts");
  const issues = patterns.flatMap(({ pattern, path }): z.core.$ZodIssue[] => {
    const message = cronFault(pattern);
    return message ? [{ code: "custom", path, message }] : [];
  });
  if (issues.length > 0) throw mistakesIn(validated.file, issues);
  return validated;
}

function mistakesIn(file: YamlFile, issues: readonly z.core.$ZodIssue[]): ConfigError {
  return new ConfigError(
    explain(issues, file)
      .slice(0, 20)
      .map(({ message, line }) =>
        finding("config-invalid", "error", message, { file: file.path, line }),
      ),
  );
}

/** Maps are laid key by key; a list or a scalar replaces what is under it. */
function layOver(under: unknown, over: unknown): unknown {
  if (!isRecord(under) || !isRecord(over)) return over ?? under;
  return Object.fromEntries(
    Object.keys({ ...under, ...over }).map((key) => [key, layOver(under[key], over[key])]),
  );
}

function dataOf(file: YamlFile): Record<string, unknown> {
  if (file.documents.length === 0) return {};
  for (const [node] of file.root.walk()) {
    const keys = new Set<string | undefined>();
    for (const key of node.keys) {
      if (keys.has(key.text))
        throw file.fault(`has the key ${key.text} twice; remove one.`, key.start);
      keys.add(key.text);
    }
  }
  try {
    // An empty key, as left by commenting out what was under it, counts as absent.
    const reviver = (_key: unknown, value: unknown): unknown => value ?? undefined;
    const [document] = file.compose({ merge: true, logLevel: "error" }, file.text);
    return document?.toJS({ reviver });
  } catch (error) {
    throw new FileError(`is not valid YAML: ${messageOf(error)}.`, file.path);
  }
}
