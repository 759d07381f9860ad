import { buildTags } from "../charts/build-tags.ts";
import type { Config } from "../config/schema.ts";
import { ifReadable } from "../model/finding.ts";
import { groupBy } from "../model/group-by.ts";
import { lastPart } from "../model/image.ts";
import { type FileTree, readYaml } from "../model/tree.ts";
import type { RepeatedVersion } from "../targets/repeated-version.ts";
import type { Discovery } from "../targets/target.ts";
import { formatYamlPath, type YamlPath } from "../text/yaml/path.ts";
import { listedCharts } from "./charts.ts";
import { whyLeftAlone } from "./left-alone.ts";

const MANIFEST = /release[-_]?manifest[^/]*\.ya?ml$/i;
const BUILT_HERE = /^%%\w+%%\/(.+)$/;

/** A chart that SUSE Edge's ReleaseManifest names. */
interface ManifestEntry {
  name: string;
  file: string;
  path: YamlPath;
  line: number;
  held: string;
  /** The chart of this repository that is published under that name, if exactly one is. */
  chart: string | undefined;
}

async function manifestEntries(tree: FileTree): Promise<ManifestEntry[]> {
  const entries: ManifestEntry[] = [];
  for (const file of tree.paths().filter((path) => MANIFEST.test(path))) {
    await ifReadable(async () => {
      if (await whyLeftAlone(tree, file)) return;
      const [root, another] = (await readYaml(tree, file)).documents;
      if (another || root?.textAt("kind") !== "ReleaseManifest") return;
      const published = await chartsByBuildTag(tree);
      for (const [node, path] of root.walk()) {
        const [named, version] = [node.textAt("chart"), node.get("version")];
        if (!named || !version?.text) continue;
        const [chart, rival] = new Set(
          published.get(BUILT_HERE.exec(named)?.[1] ?? "")?.map(({ folder }) => folder),
        );
        const place = { file, path: [...path, "version"], line: version.line, held: version.text };
        entries.push({ ...place, name: lastPart(named), chart: rival ? undefined : chart });
      }
    });
  }
  return entries;
}

async function chartsByBuildTag(tree: FileTree): Promise<Map<string, { folder: string }[]>> {
  const tags: { name: string; folder: string }[] = [];
  for (const { folder, file, root, isCopy } of (await listedCharts(tree)).values()) {
    const own = buildTags(root.file.text);
    if (own.length > 0 && !isCopy && !(await whyLeftAlone(tree, file)))
      tags.push(...own.map(({ name }) => ({ name, folder })));
  }
  return groupBy(tags, ({ name }) => name);
}

/** The repeats that the config lists and, with `discover`, those of release manifests. */
export async function repeatedVersions(tree: FileTree, config: Config): Promise<RepeatedVersion[]> {
  const written = config.chartVersions;
  const found = (config.discover ? await manifestEntries(tree) : []).flatMap(
    ({ chart, file, path }) =>
      chart && !written.some((one) => one.chart === chart && one.file === file)
        ? { chart, file, path }
        : [],
  );
  return [...written, ...found];
}

/** For the list of references: no entry of a release manifest has an upstream of its own. */
export async function discoverReleaseManifests(tree: FileTree): Promise<Discovery[]> {
  return (await manifestEntries(tree)).map(({ chart, path, ...place }) => ({
    ...place,
    update: { value: place.file, path: formatYamlPath(path) },
    ignoreReason:
      chart &&
      `it repeats the version of the chart ${chart}, and moves with that under \`discover\``,
    skipReason: chart
      ? undefined
      : "no one chart here is published under this name; write an upstream with a `value` target, or an entry of `chartVersions`",
  }));
}
