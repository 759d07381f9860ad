import { type FileTree, readYaml } from "../../model/tree.ts";
import { configMapEntry } from "../../targets/gitops/config-maps.ts";
import type { ChartUse, ValuesLayer } from "../../targets/gitops/use.ts";
import { ACTION } from "../../text/go-template.ts";
import { isRecord, loadDocuments } from "../../text/yaml/data.ts";
import { embeddedYaml } from "../../text/yaml/embedded.ts";
import { MAX_DEPTH, TOO_DEEP } from "../../text/yaml/limits.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { Overrides } from "../rules/override-orphaned.ts";

type Values = Record<string, unknown>;

interface Given {
  values: Values;
  /** The node that sets a path, or that holds the text which does. */
  nodeAt(path: readonly string[]): YamlNode | undefined;
}

/** What a release gives its chart, from all the places that it names. A missing file gives nothing. */
export async function overridesOf(tree: FileTree, use: ChartUse): Promise<Overrides> {
  const layers: Given[] = [];
  for (const layer of use.values) layers.push(await readLayer(tree, layer, use.file));
  const setter = (path: readonly string[]): YamlNode | undefined =>
    layers.findLast(({ values }) => isGiven(values, path))?.nodeAt(path);
  return {
    label: `${use.kind}/${use.name}`,
    file: use.file,
    values: layers.reduce((all, { values }) => merged(all, values), {}),
    fileOf: (path) => setter(path)?.file.path,
    lineOf: (path) => setter(path)?.line ?? use.line,
  };
}

async function readLayer(tree: FileTree, layer: ValuesLayer, from: string): Promise<Given> {
  if ("map" in layer) return ofMap(layer.map);
  if ("text" in layer) return ofText(layer.text);
  if ("file" in layer) return ofFile(tree, layer.file);
  if ("setting" in layer) return ofSetting(layer.setting.key?.text, layer.setting);
  if ("parameter" in layer)
    return ofSetting(layer.parameter.textAt("name"), layer.parameter.get("value"));
  const entry = await configMapEntry(tree, layer.configMap, layer.key, from);
  if (typeof entry === "string") return layer.targetPath ? ofMap(undefined) : ofFile(tree, entry);
  return layer.targetPath ? ofSetting(layer.targetPath, entry) : ofText(entry);
}

function ofMap(node: YamlNode | undefined): Given {
  return { values: dataOf(node), nodeAt: (path) => node?.get(...path)?.key ?? node };
}

function ofText(node: YamlNode | undefined): Given {
  const [root] = (node && embeddedYaml(node)?.documents) ?? [];
  if (root || !node) return ofMap(root);
  return { values: parsed(node.text ?? "", node.file.path), nodeAt: () => node };
}

async function ofFile(tree: FileTree, file: string): Promise<Given> {
  return ofMap((await tree.read(file)) && (await readYaml(tree, file)).documents[0]);
}

function ofSetting(name: string | undefined, node: YamlNode | undefined): Given {
  const values = {};
  const steps = (name ?? "").split(/(?<!\\)\./);
  if (node && steps.length > MAX_DEPTH) throw node.file.fault(TOO_DEEP, node.start);
  if (name && node?.text !== undefined) setValue(values, steps, node.text);
  return { values, nodeAt: () => node };
}

function isGiven(values: Values, path: readonly string[]): boolean {
  return (
    path.reduce<unknown>((at, key) => (isRecord(at) ? at[key] : undefined), values) !== undefined
  );
}

/** As Helm joins files of values: maps key by key, and all else whole. What a template computes is left out. */
function merged(below: Values, above: Values): Values {
  const entries = Object.entries(above).flatMap(([key, value]): [string, unknown][] => {
    if (typeof value === "string" && value.includes(ACTION)) return [];
    const old = Object.hasOwn(below, key) ? below[key] : undefined;
    return [[key, isRecord(value) ? merged(isRecord(old) ? old : {}, value) : value]];
  });
  return { ...below, ...Object.fromEntries(entries) };
}

function setValue(
  data: Record<string, unknown>,
  [step = "", ...rest]: string[],
  value: string,
): void {
  const key = step.replaceAll("\\.", ".");
  if (key === "__proto__" || key.includes("[")) return;
  const inner = Object.hasOwn(data, key) && isRecord(data[key]) ? data[key] : {};
  data[key] = rest.length > 0 ? inner : ({ true: true, false: false }[value] ?? value);
  if (rest.length > 0) setValue(inner, rest, value);
}

/** A map as typed data. The file is read again, since its nodes hold every scalar as a string. */
export function dataOf(node: YamlNode | undefined): Record<string, unknown> {
  if (!node?.isMap) return {};
  const { documents, masked, path, embedding } = node.file;
  const all = loadDocuments(embedding?.source ?? masked, path);
  for (const [index, document] of documents.entries()) {
    if (node.start < document.start || node.start > document.end) continue;
    const [, at = []] =
      [...document.walk()].find(([other]) => other.isMap && other.start === node.start) ?? [];
    const found = at.reduce<unknown>((data, step) => Object(data)[step], all[index]);
    return isRecord(found) ? structuredClone(found) : {};
  }
  return {};
}

function parsed(text: string, file: string): Record<string, unknown> {
  const [data] = loadDocuments(text, file);
  return isRecord(data) ? data : {};
}
