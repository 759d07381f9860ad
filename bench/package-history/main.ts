import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { packageFile, readPackage } from "../../src/charts/package-file.ts";
import { packageFolders, parentPackages } from "../../src/charts/package-layout.ts";
import { type ChartBytes, plainFiles } from "../../src/charts/package-metadata.ts";
import { ifReadable } from "../../src/model/finding.ts";
import { groupBy } from "../../src/model/group-by.ts";
import { isWithin, memoryTree } from "../../src/model/tree.ts";
import { write } from "../bump.ts";
import { CHARTWRIGHT } from "../measure.ts";
import { ReadClone } from "./git.ts";
import { mechanicalBumps, type Sample } from "./sample.ts";
import { UpstreamCharts } from "./upstream-charts.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    count: { type: "string", default: "40" },
    built: { type: "string", default: "HEAD" },
    upstream: { type: "string", multiple: true, default: [] },
    only: { type: "string", multiple: true },
  },
});
const [gitDir] = positionals;
if (!gitDir)
  throw new Error(
    "Usage: GIT_DIR [--count N] [--built BRANCH] [--upstream OWNER/REPO=GIT_DIR]… [--only COMMIT]",
  );
const history = new ReadClone(gitDir);
const clones = values.upstream.map((pair) => pair.split("="));
const charts = new UpstreamCharts(
  history,
  values.built,
  new Map(clones.map(([name = "", path = ""]) => [name, new ReadClone(path)])),
);

const output = z.object({
  findings: z.array(z.object({ severity: z.string(), message: z.string() })),
  references: z
    .array(
      z.object({ source: z.string().nullable(), held: z.string().nullable(), file: z.string() }),
    )
    .default([]),
});

function chartwright(cwd: string, ...args: string[]): z.infer<typeof output> {
  return output.parse(
    JSON.parse(
      `${spawnSync(process.execPath, [CHARTWRIGHT, ...args, "--json"], { cwd, env: {} }).stdout}`,
    ),
  );
}

/** The commit's packages, with those around and within them. Others would take the same releases. */
async function checkout(commit: string, folders: readonly string[]): Promise<ChartBytes> {
  const all = history.files(commit, "packages", "scripts/version", "configuration.yaml");
  const tree = memoryTree(plainFiles(all));
  const kept = new Set(folders);
  for (const folder of folders)
    for (const parent of await parentPackages(tree, folder)) kept.add(parent);
  for (const folder of await packageFolders(tree))
    if ((await parentPackages(tree, folder)).some((parent) => kept.has(parent))) kept.add(folder);
  return new Map(
    [...all].filter(
      ([path]) => !isWithin(path, "packages") || kept.has(path.split("/", 2).join("/")),
    ),
  );
}

/** A commit's own build may never have been released. The next packaging has the same upstream chart. */
async function fromNextPackaging(
  { commit, folders }: Sample,
  state: ChartBytes,
): Promise<ChartBytes> {
  const tree = memoryTree(plainFiles(state));
  const mirror: ChartBytes = new Map();
  for (const folder of folders) {
    await ifReadable(async () => {
      const found = await readPackage(tree, folder);
      if (
        found.isLocal ||
        found.url.endsWith(".git") ||
        (await charts.mirrored(tree, found)).size > 0
      )
        return;
      const [next] = history.lines("rev-list", "--reverse", `${commit}..HEAD`, "--", found.file);
      if (!next) return;
      const later = memoryTree(plainFiles(await checkout(next, [folder])));
      const again = await readPackage(later, folder);
      if (again.url !== found.url) return;
      for (const [path, bytes] of await charts.mirrored(later, again)) mirror.set(path, bytes);
    });
  }
  return mirror;
}

async function movesToRelease({ commit, folders }: Sample): Promise<boolean> {
  const tree = memoryTree(plainFiles(history.files(commit, ...folders.map(packageFile))));
  const isUntagged = (folder: string): Promise<boolean | undefined> =>
    ifReadable(async () => charts.isUntagged(await readPackage(tree, folder)));
  return !(await Promise.all(folders.map(isUntagged))).includes(true);
}

/** The charts of both states, and the tags that the commit brings. */
async function mirrorOf(states: ChartBytes[], roots: string[]): Promise<ChartBytes> {
  const mirror: ChartBytes = new Map();
  // The earlier state comes last, so that it is what a release of both is made from.
  for (const files of states.toReversed()) {
    const tree = memoryTree(plainFiles(files));
    for (const folder of await packageFolders(tree)) {
      const own = await ifReadable(async () =>
        charts.mirrored(tree, await readPackage(tree, folder)),
      );
      for (const [path, bytes] of own ?? []) mirror.set(path, bytes);
    }
  }
  const [before = [], after = []] = roots.map((root) =>
    chartwright(root, "outdated", "--offline")
      .references.filter(
        ({ source, file }) => source?.startsWith("oci:") && !file.endsWith("/package.yaml"),
      )
      .map(({ source, held, file }) => ({
        image: source?.slice(4),
        held,
        place: `${source} ${held} ${file}`,
      })),
  );
  const moved = after.filter(({ place }) => !before.some((old) => old.place === place));
  for (const { image, held } of [...before, ...after])
    if (moved.some((one) => one.image === image))
      mirror.set(`@oci/${image}/${held}/release.json`, Buffer.from("{}"));
  return mirror;
}

/** Patches that add and remove the same lines are the same, wherever `diff` has cut their hunks. */
function isSame(path: string, ours: Buffer | undefined, theirs: Buffer): boolean {
  const essence = (bytes: Buffer | undefined): string =>
    `${`${bytes}`.match(/^[-+](?![-+]{2} ).*/gm)?.sort()}`;
  return !!ours?.equals(theirs) || (path.endsWith(".patch") && essence(ours) === essence(theirs));
}

/** The charts that were built of this commit: in it, or just after it with `packages/` unchanged. */
function builtOf(commit: string): ChartBytes {
  const later = history.lines("rev-list", "--reverse", "--ancestry-path", `${commit}..HEAD`);
  for (const other of [commit, ...later.slice(0, 3)]) {
    const changed = (from: string, ...rest: string[]): string[] =>
      history.lines("diff", "--name-only", "--no-renames", from, other, ...rest);
    if (changed(commit, "--", "packages").length > 0) break;
    const added = changed(`${commit}^`, "--diff-filter=A", "--", "charts");
    if (added.length > 0) return history.files(other, ...added);
  }
  return new Map();
}

async function replay(sample: Sample, folder: string): Promise<[string, string]> {
  const { commit, folders } = sample;
  const [before, after] = [await checkout(`${commit}^`, folders), await checkout(commit, folders)];
  const [root, theirs, mirror] = [
    join(folder, "ours"),
    join(folder, "theirs"),
    join(folder, "mirror"),
  ];
  write(root, Object.fromEntries(before));
  write(theirs, Object.fromEntries(after));
  write(mirror, {
    empty: "",
    ...Object.fromEntries(await fromNextPackaging(sample, after)),
    ...Object.fromEntries(await mirrorOf([before, after], [root, theirs])),
  });
  const released = history.lines("ls-tree", "-r", "--name-only", `${commit}^`, "assets", "charts");
  const needed = released.filter((path) => /\.tgz$|validate-install-crd/.test(path));
  if (needed.length > 0)
    write(root, Object.fromEntries(history.files(`${commit}^`, "index.yaml", ...needed)));
  const { findings } = chartwright(root, "bump", "--mirror", mirror);
  const ours = (path: string): Buffer | undefined =>
    existsSync(join(root, path)) ? readFileSync(join(root, path)) : undefined;
  const built = builtOf(commit);
  const differing = [...after, ...built]
    .filter(([path, bytes]) => !isSame(path, ours(path), bytes))
    .map(([path]) => path);
  const [problem] = findings.filter(({ severity }) => severity !== "note");
  if (differing.length === 0)
    return ["reproduced", `${built.size} built files. ${problem?.message ?? ""}`];
  const isUntouched = [...before].every(([path, bytes]) => ours(path)?.equals(bytes));
  return [
    isUntouched ? "left alone" : "differs",
    [problem?.message, ...differing.slice(0, 4)].join(" "),
  ];
}

const samples = mechanicalBumps(history, Number(values.count));
const verdicts: string[] = [];
const toReleases: string[] = [];
for (const sample of samples.filter(({ commit }) => values.only?.includes(commit) ?? true)) {
  const folder = mkdtempSync(join(tmpdir(), "chartwright-history-"));
  const [verdict, detail] = await replay(sample, folder);
  verdicts.push(verdict);
  if (await movesToRelease(sample)) toReleases.push(verdict);
  console.log(`${sample.commit}  ${verdict.padEnd(10)}  ${sample.subject.slice(0, 60)}  ${detail}`);
  if (values.only) console.log(`The files are in ${folder}.`);
  else rmSync(folder, { recursive: true });
}
for (const [verdict, { length }] of groupBy(verdicts, (own) => own))
  console.log(`${verdict}: ${length} of ${verdicts.length}`);

const reproduced = toReleases.filter((verdict) => verdict === "reproduced");
console.log(
  `reproduced, of those that move to a release: ${reproduced.length} of ${toReleases.length}`,
);
