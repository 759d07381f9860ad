import { posix } from "node:path";
import { type Chart, chartFolders, readChart } from "../charts/chart.ts";
import { upSuffix } from "../charts/chart-version.ts";
import { isForeignChart } from "../charts/foreign.ts";
import { helmignore } from "../charts/helmignore.ts";
import { withoutBuilt } from "../charts/package-layout.ts";
import { UPSTREAM_VERSION } from "../charts/vendored.ts";
import type { Config } from "../config/schema.ts";
import { type Finding, findingOf } from "../model/finding.ts";
import { memo, once } from "../model/memo.ts";
import { type FileTree, foldersAbove, readText, withoutPaths } from "../model/tree.ts";
import { PlanContext } from "../plan/context.ts";
import { vendoredCharts } from "../plan/copies-first.ts";
import { NO_UPSTREAMS, OFFLINE } from "../upstreams/offline.ts";

export interface CheckOptions {
  /** The tree that the change is laid on. */
  base?: FileTree;
  /** The paths that the change touched, where `base` has also moved on since it began. */
  changed?: readonly string[];
  /** Only these chart folders and files. */
  within?: readonly string[];
}

export type Check = (context: CheckContext) => Promise<Finding[]>;

/** A tree as the checks see it: with no upstream to ask, and read past any broken file. */
export class CheckContext {
  readonly planContext: PlanContext;
  readonly tree: FileTree;
  readonly base: FileTree | undefined;
  readonly changed: readonly string[] | undefined;
  /** What could not be read so far. */
  readonly faults: Finding[] = [];
  readonly #within: ReadonlySet<string> | undefined;
  readonly #folders: ReadonlySet<string>;
  readonly #vendored: ReadonlySet<string>;

  constructor(
    tree: FileTree,
    readonly config: Config,
    { base, changed, within }: CheckOptions = {},
  ) {
    // A discovered upstream is bound to the places of its own tree, which a change may well remove.
    const upstreams = new Map([...config.upstreams].filter(([, one]) => !one.isDiscovered));
    this.planContext = new PlanContext(tree, { ...config, upstreams }, NO_UPSTREAMS);
    this.tree = withoutBuilt(this.planContext.tree);
    this.base = base && withoutBuilt(withoutPaths(base, config.ignore));
    this.changed = changed;
    this.#within = within && new Set(within);
    this.#folders = new Set(chartFolders(this.tree));
    this.#vendored = new Set(vendoredCharts(this.planContext).keys());
  }

  covers(path: string): boolean {
    const within = this.#within;
    return !within || [path, ...foldersAbove(path)].some((part) => within.has(part));
  }

  /** Nothing, where the work needs an upstream or meets a fault, which is then kept. */
  async attempt<Value>(file: string, work: () => Promise<Value>): Promise<Value | undefined> {
    try {
      return await work();
    } catch (error) {
      const fault = findingOf(error, { file });
      if (error !== OFFLINE && this.covers(fault.file ?? file)) this.faults.push(fault);
      return undefined;
    }
  }

  readonly chart = memo(async (folder): Promise<Chart | undefined> => {
    if (!this.#folders.has(folder)) return undefined;
    return this.attempt(posix.join(folder, "Chart.yaml"), () => readChart(this.tree, folder));
  });

  /** The readable charts that are to be checked, without those that are another's to keep. */
  readonly charts = once(async (): Promise<Chart[]> => {
    const charts: Chart[] = [];
    for (const folder of this.#folders) {
      if (!this.covers(posix.join(folder, "Chart.yaml"))) continue;
      const chart = await this.chart(folder);
      if (chart && !(await this.isForeign(folder))) charts.push(chart);
    }
    return charts;
  });

  /** The findings for each chart. A fault in one leaves the others' standing. */
  async eachChart(check: (chart: Chart) => Promise<Finding | undefined>): Promise<Finding[]> {
    const findings: Finding[] = [];
    for (const chart of await this.charts()) {
      const found = await this.attempt(chart.file, () => check(chart));
      if (found) findings.push(found);
    }
    return findings;
  }

  /** The folders of the charts that hold a path, nearest first. */
  chartsAround(path: string): string[] {
    return foldersAbove(path).filter((folder) => this.#folders.has(folder));
  }

  /** With no upstreams in the config, a `+up` is the only sign of a copy. */
  isVendored({ folder, root, version }: Chart): boolean {
    if (this.#vendored.has(folder) || root.textAt("annotations", UPSTREAM_VERSION)) return true;
    return this.planContext.followed.size === 0 && upSuffix(version) !== undefined;
  }

  /** A subchart that came with a vendored chart, or that was fetched from a repository. */
  readonly isForeign = memo((folder) =>
    isForeignChart(this.tree, folder, (chart) => this.isVendored(chart)),
  );

  /** Whether `helm package` takes a path into the archive of the chart in `folder`. */
  async isPackaged(path: string, folder: string): Promise<boolean> {
    const isLeftOut = await this.#helmignore(folder);
    return !isLeftOut?.(folder === "." ? path : path.slice(folder.length + 1));
  }

  readonly #helmignore = memo((folder) => {
    const file = posix.join(folder, ".helmignore");
    return this.attempt(file, async () =>
      helmignore((await this.tree.read(file)) ? await readText(this.tree, file) : "", file),
    );
  });
}
