import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { parseDocument, visit } from "yaml";
import { write } from "./bump.ts";
import { git, inScratch, unpack } from "./clones.ts";
import { type Extracted, extract, imageSource } from "./extract.ts";
import { hasCrds, type PastBump, without } from "./past-bumps.ts";

// What each commit moved, and a mirror of it. Nothing here uses Chartwright's own discovery.

export type Held = Omit<Extracted, "file">;
export type Moved = Record<"before" | "after", Held[]>;
type Side = keyof Moved;

const WHOLE_IMAGE = /\b([\w-]+\.[\w.-]+\/[\w./-]+):(v?\d[\w.-]*)(?:@(sha256:[0-9a-f]{64}))?/g;
const GITHUB = /# renovate:.*(?:github(?:-releases)?=|github-\w+ depName=)([\w./-]+)/;
const IN_SUBJECT = /Update dependency ([\w-]+\/[\w.-]+) to /;
const DOCKER = /# renovate:.*(?:(?:docker|image)=|docker depName=)([\w./-]+)/;

/** One run of Renovate reads both sides of every commit. */
export function movedBy(name: string, clone: string, bumps: readonly PastBump[]): Moved[] {
  const extracted = inScratch((tree) => {
    for (const { commit, files } of bumps)
      for (const side of ["before", "after"] as const)
        write(
          join(tree, commit, side),
          Object.fromEntries(
            files.filter(({ after }) => !hasCrds(after)).map((one) => [one.path, one[side]]),
          ),
        );
    // A HelmRelease names its repository in another file.
    const paths = git(clone, "ls-tree", "-r", "--name-only", "HEAD").split("\n");
    const sources = paths.filter((path) => /(?<!oci)repositor.*\.ya?ml$/.test(path));
    if (sources.length > 0) unpack(clone, "HEAD", join(tree, "now"), ...sources);
    return extract(tree, `${name}-${bumps[0]?.commit}-${bumps.length}`);
  });
  return bumps.map((bump) => {
    const on = (side: Side): Extracted[] =>
      extracted
        .filter(
          ({ file, held }) =>
            file.startsWith(`${bump.commit}/${side}/`) && !held?.startsWith("sha256:"),
        )
        .map((one) => ({ ...one, file: one.file.replace(`${bump.commit}/${side}/`, "") }));
    const only = (side: Side, other: Side): Held[] => {
      const kept = new Set(on(other).map((one) => JSON.stringify(one)));
      const own = on(side).filter((one) => !kept.has(JSON.stringify(one)));
      return [...own, ...spelledOut(clone, bump, side, other)];
    };
    return { before: only("before", "after"), after: only("after", "before") };
  });
}

/** What the changed lines say themselves: a whole image, a comment's source, or an appVersion. */
function spelledOut(
  clone: string,
  { commit, subject, files }: PastBump,
  side: Side,
  other: Side,
): Held[] {
  return files.flatMap((file) => {
    const lines = /\.ya?ml$/.test(file.path) ? file[side].split("\n") : [];
    return without(lines, file[other].split("\n")).flatMap((line): Held[] => {
      const images = [...line.matchAll(WHOLE_IMAGE)].map(([, name = "", held, digest]) => ({
        source: imageSource(name),
        held,
        digest,
      }));
      const above = lines[lines.indexOf(line) - 1]?.trim() ?? "";
      const said = above.startsWith("#") ? `${line}\n${above}` : line;
      const isApplication = line.startsWith("appVersion:");
      const github = GITHUB.exec(said)?.[1] ?? (isApplication && IN_SUBJECT.exec(subject)?.[1]);
      const docker = DOCKER.exec(said)?.[1];
      const sources = [
        ...(github ? [`github:${github}`] : []),
        ...(docker ? [imageSource(docker)] : []),
        ...(isApplication ? untaggedImages(clone, commit, file.path) : []),
      ];
      const held = /v?\d+\.\d[\w.+-]*/.exec(line)?.[0];
      return [...sources.map((source) => ({ source, held, digest: undefined })), ...images];
    });
  });
}

function untaggedImages(clone: string, commit: string, chartFile: string): string[] {
  const path = posix.join(posix.dirname(chartFile), "values.yaml");
  if (!git(clone, "ls-tree", commit, path)) return [];
  const images: string[] = [];
  visit(parseDocument(git(clone, "show", `${commit}:${path}`)), {
    Map(_key, map): void {
      const name = [map.get("registry"), map.get("repository")].filter((part) => part).join("/");
      if (map.get("repository") && !map.get("tag") && !map.get("version"))
        images.push(imageSource(name));
    },
  });
  return images;
}

/** The releases on both sides. One whose repository is cloned in `upstreams` has its YAML files. */
export function writeMirror(root: string, { before, after }: Moved, upstreams: string): void {
  for (const { source, held = "latest", digest } of [...before, ...after]) {
    const [, kind, path = ""] = /^(\w+):(?:https?:\/\/)?(.*)/.exec(source) ?? [];
    const clone = join(upstreams, path.replace("/", "+"));
    const cloned = clonedTag({ source, held, digest }, upstreams);
    const tag = cloned ?? held;
    const folder = join(root, `@${kind}`, path, tag);
    if (cloned && !existsSync(folder))
      unpack(clone, tag, join(folder, "source"), "*.yaml", ...absent(clone, tag));
    if (digest || !existsSync(join(folder, "release.json")))
      write(folder, { "release.json": JSON.stringify({ images: digest && { [path]: digest } }) });
  }
}

/** The release's tag, if `upstreams` has a clone of its repository that reaches that far. */
export function clonedTag({ source, held = "" }: Held, upstreams: string): string | undefined {
  const clone = join(upstreams, source.replace("github:", "").replace("/", "+"));
  const isCloned = source.startsWith("github:") && existsSync(clone);
  return (isCloned && git(clone, "tag", "--list", held.replace(/^v?/, "v")).trim()) || undefined;
}

/** Leaves out the files that a partial clone lacks. */
function absent(clone: string, tag: string): string[] {
  const rows = git(clone, "ls-tree", "-r", "-l", tag).matchAll(/ BAD\t(.*)/g);
  return [...rows].map(([, path]) => `:(exclude)${path}`);
}
