import { finding, Refusal } from "../../model/finding.ts";
import { describeOrigin, isOnForge, type Origin } from "../../model/origin.ts";
import { isTemplatePath } from "../../text/go-template.ts";
import type { Upstream } from "../../upstreams/upstream.ts";
import type { Reference, TargetContext } from "../target.ts";
import { gitReference } from "./git-reference.ts";
import { type Movable, pinReference, readPin } from "./pin.ts";
import { type Scope, scopeOf } from "./scope.ts";
import { type ChartUse, type ChartUses, chartName, pinKey } from "./use.ts";

/** An entry of `updates` that a chart reader serves. */
export interface GitOpsEntry {
  key: string;
  glob: string;
  /** The kinds of resource that it reads, for a person. */
  resources: string;
}

/** The pins of the resources in the entry's files that use the upstream's chart. */
export function gitOpsReferences(
  entry: GitOpsEntry,
  uses: ChartUses,
  { upstream, files }: TargetContext,
): Reference[] {
  const { origin } = upstream;
  if (isOnForge(origin) && uses.of(origin).length === 0) {
    const reason = `The \`${entry.key}\` target of ${upstream.name} finds no tag of ${describeOrigin(origin)}. If it follows a chart, give the upstream \`helm\` and \`chart\`, or \`oci\`, in place of \`${origin.kind}\`.`;
    throw new Refusal("target-unmatched", reason);
  }
  const scope = scopeOf(entry.glob);
  // Where only certain places are wanted, discovery has told of the others.
  const obstacle = files ? undefined : obstacleTo(origin, uses, scope);
  if (obstacle) throw obstacle;
  // Several releases can share one pin, through `chartRef` or an alias.
  const pins = new Map<string | undefined, { use: ChartUse; reading: Movable }>();
  const tags = new Map<string | undefined, Reference>();
  let left: Refusal | undefined;
  for (const use of scope.among(uses.of(origin))) {
    const reading = readPin(use.pin, (text) => upstream.readVersion(text));
    if (reading.form === "git") {
      const reference = gitReference(reading.node, reading.ref, upstream);
      if (reference) tags.set(pinKey(use.pin), reference);
      else
        left ??= refusal(
          use,
          `is at ${reading.ref.name}, which does not fit the upstream's \`tag\` pattern.`,
        );
    } else if ("node" in reading) {
      pins.set(pinKey(use.pin), { use, reading });
    } else if (reading.form === "invalid" && !files) {
      throw refusal(use, `cannot be moved: ${reading.reason}; correct it.`);
    } else {
      left ??= refusal(
        use,
        `has no version to move: ${reading.reason}. Write a version there, or point a \`value\` target at the place that holds it.`,
      );
    }
  }
  if (pins.size + tags.size === 0 && !files) throw left ?? nothingFound(entry, uses, origin);
  return [...tags.values(), ...chartReferences([...pins.values()], uses, upstream)];
}

function chartReferences(
  pins: readonly { use: ChartUse; reading: Movable }[],
  uses: ChartUses,
  upstream: Upstream,
): Reference[] {
  const [exact] = pins.flatMap(({ reading }) =>
    reading.form === "exact" ? (reading.version ?? []) : [],
  );
  return pins.map(({ use, reading }) => {
    const reference = withWarning(pinReference(use.pin, reading, upstream), uses.sharing(use));
    // A range does not lag behind a version that it admits.
    const agrees = exact && reading.form === "range" && reading.range.admits(exact);
    return agrees ? { ...reference, isAdvisory: true } : reference;
  });
}

/** A shared version is how the files are meant to work, but the other chart may lack the release. */
function withWarning(reference: Reference, other: ChartUse | undefined): Reference {
  if (!other) return reference;
  const message = `this is also the version of the chart ${other.chart ?? other.name} in ${other.file}:${other.line}; make sure that it has the same release.`;
  const warning = finding("version-shared", "warning", message, {
    file: reference.file,
    line: reference.line,
  });
  return {
    ...reference,
    async rewrite(input) {
      const { edits } = await reference.rewrite(input);
      return { edits, findings: edits.length > 0 ? [warning] : [] };
    },
  };
}

/** Something in these files that may use the chart, although that cannot be told. */
export function obstacleTo(origin: Origin, uses: ChartUses, scope: Scope): Refusal | undefined {
  const broken = scope
    .among(uses.unreadable)
    .find(({ text }) => text?.includes(chartName(origin)) ?? true);
  if (broken) {
    const { rule, message, file, line } = broken.fault;
    const reason = message.slice(`${file}${line ? `:${line}` : ""}: `.length);
    const advice = isTemplatePath(broken.file)
      ? " If the template is YAML only once it is rendered, use a `text` target."
      : "";
    return new Refusal(rule, reason + advice, { file, line });
  }
  // Whichever object a `chartRef` means, it moves by itself if all of them are within.
  const skipped = scope
    .among(isOnForge(origin) ? [] : uses.perhapsOf(origin))
    .find(({ ambiguousWith }) => !ambiguousWith?.every(scope.has));
  if (skipped) {
    return refusal(
      skipped,
      `may or may not use ${describeOrigin(origin)}: ${skipped.skipReason}. Make that plain, leave the file out of the target, or use a \`value\` target.`,
    );
  }
  return undefined;
}

function refusal({ kind, name, file, line }: ChartUse, reason: string): Refusal {
  return new Refusal("target-unmatched", `the ${kind} ${name} ${reason}`, { file, line });
}

function nothingFound(entry: GitOpsEntry, uses: ChartUses, origin: Origin): Refusal {
  const near = uses.of(origin)[0] ?? uses.all.find(({ chart }) => chart === chartName(origin));
  const hint = near?.origin
    ? ` ${near.file} uses ${describeOrigin(near.origin)}.`
    : " A resource is read only if its keys, and any `apiVersion` and `kind`, are spelled exactly.";
  return new Refusal(
    "target-unmatched",
    `No ${entry.resources} in ${entry.glob} uses the chart ${describeOrigin(origin)}; correct the \`${entry.key}\` target or the upstream.${hint}`,
  );
}
