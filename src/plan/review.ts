import { posix } from "node:path";
import { readArchive } from "../charts/archive.ts";
import { chartFile, chartsAround } from "../charts/chart.ts";
import { declaredDependencies, localFolder } from "../charts/dependencies.ts";
import { chartFiles } from "../charts/repack.ts";
import { committedArchives } from "../charts/subcharts.ts";
import { graded } from "../config/review.ts";
import { distinct, type Finding, finding, findingOf } from "../model/finding.ts";
import { VersionRange } from "../model/range.ts";
import { type FileTree, isWithin, requireFile, type TreeFile } from "../model/tree.ts";
import { orphanedOverrides } from "../review/override-orphaned.ts";
import { reviewCharts } from "../review/review.ts";
import type { ChartFiles, Review, ReviewOptions } from "../review/rule.ts";
import { removedValuePaths } from "../review/values-key-removed.ts";
import { nameMatcher } from "../text/glob.ts";
import { escapeBraces, isTemplatePath } from "../text/go-template.ts";
import { describeOrigin } from "../upstreams/source.ts";
import type { Upstream } from "../upstreams/upstream.ts";
import { type ChartUser, chartUsers } from "./chart-users.ts";
import type { Survey } from "./survey.ts";

const MAX_SUBJECTS = 50;
const RANK = { error: 0, warning: 1, note: 2 };

/** A change to a repository: the base with its config, the tree after it, and the paths that differ. */
export interface Change {
  base: Survey;
  after: FileTree;
  paths: readonly string[];
}

export interface ChangeReview extends Review {
  /** An upstream's chart could not be had just now, so the review is worth another try. */
  isIncomplete: boolean;
}

/** One thing to compare, by the name that its findings get when there are several. */
interface Subject {
  name: string;
  file?: string;
  review(): Promise<Review>;
}

/** What a change to a repository does to a cluster. */
export async function reviewChange(change: Change, helm: string): Promise<ChangeReview> {
  const { review, macros } = change.base.config;
  const options = { helm, macros, valuesFiles: review.values };
  const users = await chartUsers(change.after);
  const subjects = [
    ...(await ownCharts(change, users, options)),
    ...(await upstreamCharts(change, users, options)),
  ];
  const result: ChangeReview = { findings: [], images: [], isIncomplete: false };
  const skipped = (name: string, why: string, file?: string): Finding => ({
    ...finding("not-rendered", "warning", `${name} was not reviewed: ${why}`),
    file,
  });
  for (const { name, file, review: compare } of subjects.slice(0, MAX_SUBJECTS)) {
    try {
      const { findings, images } = await compare();
      const named = (found: Finding): Finding =>
        subjects.length > 1 && found.rule !== "override-orphaned"
          ? { ...found, message: `${name}: ${found.message}` }
          : found;
      result.findings.push(...findings.map(named));
      result.images.push(...images);
    } catch (error) {
      const { rule, message } = findingOf(error);
      result.isIncomplete ||= rule === "lookup-failed";
      result.findings.push(skipped(name, message, file));
    }
  }
  if (subjects.length > MAX_SUBJECTS)
    result.findings.push(
      skipped(
        `Each of ${subjects.length - MAX_SUBJECTS} more charts`,
        `one review takes ${MAX_SUBJECTS}.`,
      ),
    );
  const findings = graded(distinct(result.findings), review).sort(
    (a, b) => RANK[a.severity] - RANK[b.severity],
  );
  return { ...result, findings, images: [...new Set(result.images)].sort() };
}

/** A subchart is reviewed as part of the chart around it; manifests outside any, all together. */
async function ownCharts(
  { base, after, paths }: Change,
  users: ChartUser[],
  options: ReviewOptions,
): Promise<Subject[]> {
  const [outermost, touched, loose] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const path of paths) {
    const around = [...(await chartsAround(after, path)), ...(await chartsAround(base.tree, path))];
    const [top] = around.toSorted((a, b) => a.length - b.length);
    for (const folder of around) touched.add(folder);
    if (top) outermost.add(top);
    else if (/\.ya?ml$/.test(path) && !path.startsWith(".github/")) loose.add(path);
  }
  const subjects = [...outermost].sort().map((folder) => ({
    name: folder,
    file: chartFile(folder),
    async review(): Promise<Review> {
      const load = (tree: FileTree, at = folder): Promise<ChartFiles> =>
        loadChart(tree, at, options.valuesFiles);
      const { findings, images } = await reviewCharts(
        await load(base.tree),
        await load(after),
        options,
      );
      const placed: Finding[] = findings.map((found) => ({
        ...found,
        file: posix.join(folder, found.file ?? "Chart.yaml"),
      }));
      for (const user of users) {
        const used = [...touched].find(
          (own) => (own === folder || isWithin(own, folder)) && uses(user, own),
        );
        if (!used || !(await after.read(chartFile(used)))) continue;
        const removed = removedValuePaths(await load(base.tree, used), await load(after, used));
        placed.push(...orphanedOverrides(used, removed, await user.overrides()));
      }
      return { findings: placed, images };
    },
  }));
  const [before, next] = [await looseChart(base.tree, loose), await looseChart(after, loose)];
  if (before.size + next.size === 2) return subjects;
  const review = async (): Promise<Review> => {
    const { findings, images } = await reviewCharts(before, next, options);
    return {
      images,
      findings: findings.map((found) => ({
        ...found,
        file: found.file?.replace(/^templates\//, ""),
      })),
    };
  };
  return [...subjects, { name: "manifests", review }];
}

function uses({ folder, origin, chart }: ChartUser, own: string): boolean {
  return folder ? folder === own : !origin && chart === posix.basename(own);
}

/** With its values files, which `.helmignore` often leaves out, and its `file://` dependencies. */
async function loadChart(
  tree: FileTree,
  folder: string,
  valuesFiles: readonly string[],
  depth = 0,
): Promise<ChartFiles> {
  if (!(await tree.read(chartFile(folder)))) return new Map();
  const files = await chartFiles(tree, folder);
  const isValues = valuesFiles.length > 0 ? nameMatcher(valuesFiles) : () => false;
  for (const path of tree.paths().filter((own) => isWithin(own, folder))) {
    const inside = posix.relative(folder, path);
    if (isValues(inside)) files.set(inside, await requireFile(tree, path));
  }
  for (const { name, repository } of (await declaredDependencies(tree, folder)).dependencies) {
    const local = localFolder(folder, repository);
    const isThere =
      files.has(`charts/${name}/Chart.yaml`) || committedArchives(tree, folder, name).length > 0;
    if (
      !local ||
      local.startsWith("..") ||
      isThere ||
      isWithin(local, posix.join(folder, "charts")) ||
      depth >= 5
    )
      continue;
    for (const [path, file] of await loadChart(tree, local, [], depth + 1))
      files.set(`charts/${name}/${path}`, file);
  }
  return files;
}

async function looseChart(tree: FileTree, paths: ReadonlySet<string>): Promise<ChartFiles> {
  const plain = (text: string): TreeFile => ({ bytes: Buffer.from(text), executable: false });
  const files = new Map([
    ["Chart.yaml", plain("apiVersion: v2\nname: manifests\nversion: 0.0.0\n")],
  ]);
  for (const path of paths) {
    const text = (await tree.read(path))?.bytes.toString() ?? "";
    const isManifest = /^kind:/m.test(text) && /^metadata:/m.test(text);
    if (isManifest && !isTemplatePath(path))
      files.set(`templates/${path}`, plain(escapeBraces(text)));
  }
  return files;
}

/** Only what the base's config follows is fetched, so a pull request cannot name a host for us to ask. */
async function upstreamCharts(
  { base, after }: Change,
  users: ChartUser[],
  options: ReviewOptions,
): Promise<Subject[]> {
  const followed = new Map(
    [...base.followed.values()].map(({ upstream }) => [describeOrigin(upstream.origin), upstream]),
  );
  const remote = users.filter(({ origin }) => origin && followed.has(describeOrigin(origin)));
  const before = new Map(
    remote.length > 0 ? (await chartUsers(base.tree)).map((user) => [user.id, user]) : [],
  );
  return remote.flatMap((user) => {
    const [old, upstream] = [
      before.get(user.id),
      user.origin && followed.get(describeOrigin(user.origin)),
    ];
    const [from, to] = [old?.version, user.version];
    if (!old || !upstream || !from || !to || from === to) return [];
    const review = async (): Promise<Review> => {
      const [was, is] = [await old.overrides(), await user.overrides()];
      const [first, second] = await Promise.all([
        fetchChart(upstream, from),
        fetchChart(upstream, to),
      ]);
      const orphans = orphanedOverrides(upstream.name, removedValuePaths(first, second), is);
      // A committed archive has been rendered with the chart that holds it.
      const parent = posix.dirname(is.file);
      if (
        is.label.startsWith("Chart/") &&
        committedArchives(after, parent, user.chart ?? "").length > 0
      )
        return { findings: orphans, images: [] };
      const values = { before: JSON.stringify(was.values), after: JSON.stringify(is.values) };
      const { findings, images } = await reviewCharts(first, second, { ...options, values });
      return {
        images,
        findings: [
          ...orphans,
          ...findings.map((found) => ({ ...found, file: undefined, line: undefined })),
        ],
      };
    };
    return { name: upstream.name, review };
  });
}

/** A range is taken as Helm takes it: at its newest release. */
async function fetchChart(upstream: Upstream, pin: string): Promise<ChartFiles> {
  const range =
    upstream.readVersion(pin)?.numbers.length === 3 ? undefined : VersionRange.parse(pin);
  const newest =
    range && (await upstream.releases()).findLast(({ version }) => range.admits(version));
  const release = newest ?? (await upstream.require(pin));
  return readArchive(await upstream.requireChart(release), `${upstream.name} ${release.tag}`);
}
