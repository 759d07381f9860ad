import { clonesIn, git, inScratch, type Listed, listReferences, unpack } from "./clones.ts";
import { type Extracted, extract } from "./extract.ts";

// Compares what Renovate extracts from each clone with `outdated --offline`, and prints every
// entry that is not simply followed by both, for a person to judge.

const STATES = ["followed", "ignored", "unfollowed", "missing", "extra"] as const;

interface Entry {
  state: (typeof STATES)[number];
  key: string;
  note: string;
}

function keyOf({ file, source, held }: Listed | Extracted): string {
  return `${file} ${source} ${held?.replace(/@?sha256:.*/, "") || "-"}`;
}

/** Renovate takes an image for Docker Hub's where its registry stands elsewhere in the values. */
function withRegistry(one: Extracted, ours: readonly Listed[]): Extracted {
  const path = /^oci:docker\.io(?:\/library)?(\/.*)/.exec(one.source)?.[1];
  const alike = ours.filter(({ file, held }) => file === one.file && held === one.held);
  if (!path || alike.some(({ source }) => source === one.source)) return one;
  return {
    ...one,
    source: alike.find(({ source }) => source?.endsWith(path))?.source ?? one.source,
  };
}

function compare(theirs: readonly Extracted[], ours: readonly Listed[]): Entry[] {
  const charted = theirs.filter(({ source }) => !source.startsWith("github:"));
  const wanted = new Set(charted.map((one) => keyOf(withRegistry(one, ours))));
  const entries = [...wanted].map((key): Entry => {
    const same = ours.filter((one) => keyOf(one) === key);
    const one = ["unfollowed", "unknown", "ignored"]
      .map((state) => same.find((listed) => listed.state === state))
      .find((listed) => listed);
    const state = STATES.find((name) => name === one?.state) ?? (one ? "followed" : "missing");
    return { state, key, note: one?.reason ?? "" };
  });
  const followed = ours.filter(({ state }) => state === "unknown");
  const extra = [...new Map(followed.map((one) => [keyOf(one), one.line]))]
    .filter(([key]) => !wanted.has(key))
    .map(([key, line]): Entry => ({ state: "extra", key, note: `line ${line}` }));
  return [...entries, ...extra];
}

function counts(entries: readonly Entry[]): string {
  return STATES.map(
    (name) => `${entries.filter(({ state }) => state === name).length} ${name}`,
  ).join(", ");
}

const all = clonesIn(process.argv[2] ?? ".").flatMap(({ name, clone }) =>
  inScratch((tree) => {
    const commit = git(clone, "rev-parse", "--short", "HEAD").trim();
    unpack(clone, commit, tree);
    const entries = compare(extract(tree, `${name}-${commit}`), listReferences(tree));
    console.log(`${name} ${commit}: ${counts(entries)}`);
    for (const { state, key, note } of entries)
      if (state !== "followed") console.log(`  ${state}\t${key}\t${note}`);
    return entries;
  }),
);
console.log(`All: ${counts(all)}`);
