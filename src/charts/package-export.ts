import { Refusal } from "../model/finding.ts";
import { isWithin } from "../model/tree.ts";
import { readArchive } from "./archive.ts";
import { helmignore } from "./helmignore.ts";
import {
  bytesOf,
  type ChartBytes,
  type Fields,
  fieldsOf,
  filesWithin,
  helmDependencies,
  helmMetadata,
  helmYaml,
} from "./package-metadata.ts";

const BOM = Buffer.from("\uFEFF");
const MAX_DEPTH = 10;

/** The files that `helm package --version` puts in the archive of a chart. */
export async function helmPackage(
  chart: ChartBytes,
  version: string,
  label: string,
): Promise<ChartBytes> {
  const isIgnored = helmignore(`${chart.get(".helmignore") ?? ""}`, `${label}/.helmignore`);
  return saved(new Map([...chart].filter(([path]) => !isIgnored(path))), label, 0, version);
}

async function saved(
  chart: ChartBytes,
  label: string,
  depth: number,
  version?: string,
): Promise<ChartBytes> {
  const metadata = helmMetadata(chart, label);
  if (!chart.has("Chart.yaml") || depth > MAX_DEPTH)
    throw new Refusal("chart-invalid", `${label} is no chart that Helm loads; remove or mend it.`);
  const files: ChartBytes = new Map();
  for (const [path, bytes] of chart) {
    if (isWithin(path, "charts") && !path.endsWith(".prov")) continue;
    files.set(path, bytes.subarray(0, 3).equals(BOM) ? bytes.subarray(3) : bytes);
  }
  const isV1 = metadata.apiVersion === "v1";
  const { dependencies: _own, ...rest } = metadata;
  files.set("Chart.yaml", helmYaml({ ...(isV1 ? rest : metadata), ...(version && { version }) }));
  if (files.delete("Chart.lock") && !isV1) {
    const { dependencies, digest = "", generated = "" } = fieldsOf(chart, "Chart.lock", label);
    const lock = { dependencies: helmDependencies(dependencies), digest };
    files.set("Chart.lock", helmYaml({ ...lock, generated: goTime(`${generated}`) }));
  }
  const names = new Set<unknown>();
  for (const [entry, subchart] of await subchartsIn(chart, label)) {
    const own = `${label}/charts/${entry}`;
    const name = plainChartName(helmMetadata(subchart, own), own);
    names.add(name);
    for (const [path, bytes] of await saved(subchart, own, depth + 1))
      files.set(`charts/${name}/${path}`, bytes);
  }
  const missing = helmDependencies(metadata.dependencies).find(({ name }) => !names.has(name));
  if (!missing || depth > 0) return files;
  const reason = `${label} depends on ${missing.name}, which is not in its charts/; give it a dependency.yaml, as \`make prepare\` does.`;
  throw new Refusal("package-invalid", reason);
}

async function subchartsIn(chart: ChartBytes, label: string): Promise<Map<string, ChartBytes>> {
  const inside = filesWithin(chart, "charts");
  const subcharts = new Map<string, ChartBytes>();
  for (const entry of new Set([...inside.keys()].map((path) => path.replace(/\/.*/, "")))) {
    if (/^[._]|\.prov$/.test(entry)) continue;
    const archive = inside.get(entry);
    const files = archive && bytesOf(await readArchive(archive, `${label}/charts/${entry}`));
    subcharts.set(entry, files ?? filesWithin(inside, entry));
  }
  return subcharts;
}

/** A name goes into paths, and may be an upstream's text. */
export function plainChartName({ name }: Fields, label: string): string {
  if (typeof name === "string" && /^[A-Za-z0-9][\w.-]*$/.test(name)) return name;
  throw new Refusal("chart-invalid", `${label} has no Chart.yaml with a plain name; mend it.`);
}

/** Go writes no zero at the end of a fraction, and a rebuild must find nothing to change. */
export function goTime(time: string): string {
  return time.replace(/(?:(\.\d*[1-9])0*|\.0+)(?=Z|[-+]\d\d:\d\d$)/, "$1");
}
