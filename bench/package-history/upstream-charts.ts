import { posix } from "node:path";
import { packArchive, readArchive } from "../../src/charts/archive.ts";
import {
  containedPackage,
  crdCharts,
  type Package,
  packageSubcharts,
  readPackage,
} from "../../src/charts/package-file.ts";
import { buildScripts } from "../../src/charts/package-layout.ts";
import {
  bytesOf,
  type ChartBytes,
  filesWithin,
  plainFiles,
} from "../../src/charts/package-metadata.ts";
import { COMMIT_ID, packageAddress, sharesRelease } from "../../src/charts/package-url.ts";
import { builtVersion } from "../../src/charts/package-version.ts";
import { describeOrigin } from "../../src/model/origin.ts";
import { readTag } from "../../src/model/read-tag.ts";
import type { FileTree } from "../../src/model/tree.ts";
import { readChanges } from "../../src/targets/package/changes.ts";
import { applyPatch, type Patch } from "../../src/text/unified-diff.ts";
import type { ReadClone } from "./git.ts";

/** Makes the mirror's charts: from a clone of the upstream, or from a released chart with its patches reversed. */
export class UpstreamCharts {
  readonly #archives: string[];

  constructor(
    private readonly history: ReadClone,
    /** The branch that has `assets/`. */
    private readonly built: string,
    private readonly clones: ReadonlyMap<string, ReadClone>,
  ) {
    this.#archives = history.lines("ls-tree", "-r", "--name-only", built, "assets");
  }

  /** The mirror's files for the chart that a package holds in `tree`, and for its subcharts. */
  async mirrored(tree: FileTree, found: Package, released?: ChartBytes): Promise<ChartBytes> {
    const inner = containedPackage(found.url);
    if (inner) return this.mirrored(tree, await readPackage(tree, inner), released);
    if (found.isLocal) return new Map();
    const isGit = found.url.endsWith(".git");
    const built = isGit ? undefined : (released ?? (await this.#released(tree, found)));
    const chart = built && (found.part ? built : await unpatched(tree, found, built));
    const files = isGit ? this.#source(found) : chart ? archived(found, chart) : new Map();
    for (const [name, subchart] of found.part ? [] : await packageSubcharts(tree, found)) {
      if (sharesRelease(subchart, found)) continue;
      const own = chart && filesWithin(chart, `charts/${name}`);
      for (const [path, bytes] of await this.mirrored(tree, subchart, own)) files.set(path, bytes);
    }
    return files;
  }

  /** Whether a package holds a `commit` at which the upstream's clone has no tag. */
  isUntagged(found: Package): boolean {
    if (!found.url.endsWith(".git")) return false;
    const { origins, node } = packageAddress(found);
    const refs = this.clones
      .get(origins[0].repository)
      ?.lines("for-each-ref", "--format=%(objectname) %(*objectname)", "refs/tags");
    return COMMIT_ID.test(node.text ?? "") && !refs?.some((ref) => ref.includes(`${node.text}`));
  }

  #source(found: Package): ChartBytes {
    const { origins, node } = packageAddress(found);
    const { repository } = origins[0];
    const [clone, commit = ""] = [this.clones.get(repository), node.text];
    const known = clone?.run(["cat-file", "--batch-check"], `${commit}^{commit}\n`);
    if (!clone || known?.includes("missing")) return new Map();
    const tags = clone.lines("tag", "--points-at", commit);
    const source = clone.files(commit, found.root.textAt("subdirectory") ?? ".");
    return new Map(
      (tags.length > 0 ? tags : [commit]).flatMap((tag): [string, Buffer][] => {
        const home = `@github/${repository}/${tag}`;
        return [
          [`${home}/release.json`, Buffer.from(JSON.stringify({ commit }))],
          ...[...source].map(([path, bytes]): [string, Buffer] => [
            `${home}/source/${path}`,
            bytes,
          ]),
        ];
      }),
    );
  }

  /** What the repository released of this very state of the package, with its CRDs put back. */
  async #released(tree: FileTree, found: Package): Promise<ChartBytes | undefined> {
    const up = readTag(packageAddress(found).held ?? "").version?.core ?? "";
    const version = builtVersion(found, up, await buildScripts(tree));
    const ends = [`-${version}.tgz`, `-v${version}.tgz`, `-${version}+up${up}.tgz`];
    const all = this.#archives
      .filter((path) => ends.some((end) => path.endsWith(end)))
      .sort((a, b) => a.length - b.length);
    const home = `assets/${posix.basename(found.folder)}/`;
    const own = all.find((path) => path.startsWith(home));
    if (!own) return undefined;
    const chart = await this.#unpacked(own);
    chart.set(
      "Chart.yaml",
      Buffer.from(`${chart.get("Chart.yaml")}`.replace(/^(version: v?).*/m, `$1${up}`)),
    );
    const crds = crdCharts(found).length > 0 && all.find((path) => path.includes("-crd-"));
    chart.delete("templates/validate-install-crd.yaml");
    for (const [path, bytes] of crds ? filesWithin(await this.#unpacked(crds), "templates") : [])
      chart.set(`crds/${path}`, bytes);
    return chart;
  }

  async #unpacked(path: string): Promise<ChartBytes> {
    return bytesOf(await readArchive(this.history.run(["show", `${this.built}:${path}`]), path));
  }
}

async function unpatched(
  tree: FileTree,
  found: Package,
  built: ChartBytes,
): Promise<ChartBytes | undefined> {
  const { patches, excluded, overlay } = await readChanges(tree, found);
  const chart = new Map(
    [...built].filter(([path]) => !overlay.has(path) && !path.endsWith(".orig")),
  );
  for (const [path, { bytes }] of excluded) chart.set(path, bytes);
  for (const [path, { target, hunks }] of patches) {
    let shift = 0;
    const reversed = hunks.map((hunk) => {
      const at = hunk.at + shift;
      shift += hunk.after.length - hunk.before.length;
      return { ...hunk, at, before: hunk.after, after: hunk.before };
    });
    const patched = built.get(path) ?? Buffer.alloc(0);
    const original =
      built.get(`${path}.orig`) ??
      applyPatch(patched, { target, hunks: reversed })?.bytes ??
      (path.endsWith("Chart.yaml") ? withHunksPutBack(patched, hunks) : undefined);
    if (!original) return undefined;
    chart.set(path, original);
  }
  return chart;
}

/** Helm sorts and quotes a Chart.yaml anew as it packs, so each hunk is found by its outer lines. */
function withHunksPutBack(patched: Buffer, hunks: Patch["hunks"]): Buffer | undefined {
  const added = hunks.flatMap(({ before, after }) =>
    after.filter((line) => !before.includes(line)),
  );
  const lines = patched
    .toString("latin1")
    .split(/(?<=\n)/)
    .filter((line) => !added.includes(line));
  for (const { before, leading, trailing } of hunks) {
    const first = leading > 0 ? lines.indexOf(before[0] ?? "") : 0;
    const last = trailing > 0 ? lines.indexOf(before.at(-1) ?? "", first) : lines.length - 1;
    if (first === -1 || last === -1) return undefined;
    lines.splice(first, last - first + 1, ...before);
  }
  return Buffer.from(lines.join(""), "latin1");
}

function archived(found: Package, chart: ChartBytes): ChartBytes {
  const { origins, held } = packageAddress(found);
  const [origin] = origins;
  const name = origin.kind === "oci" ? "chart.tgz" : posix.basename(found.url);
  const home = `@${origin.kind}/${describeOrigin(origin).replace(/^https?:\/\//, "")}/${held}`;
  return new Map([[`${home}/assets/${name}`, packArchive("chart", plainFiles(chart))]]);
}
