import {
  distinct,
  type Finding,
  finding,
  findingOf,
  isWaiting,
  messageOf,
  Refusal,
} from "../model/finding.ts";
import { RetryLater } from "../model/retry-later.ts";
import { FileError } from "../text/file-error.ts";
import { shellWord } from "../text/sops.ts";
import type { Destination, Readable } from "./destinations/destination.ts";
import type { CommittedVersion, ReleaseBranch } from "./history.ts";
import { releaseNotes } from "./notes.ts";
import { type Packing, packageChart } from "./package.ts";
import { agreedArchive, faultsOf } from "./prepare.ts";
import type { PublishResult } from "./result.ts";
import type { PublishServices } from "./services.ts";
import { agreedProvenance } from "./signature.ts";

export interface PublishRun {
  services: PublishServices;
  branch: ReleaseBranch;
  destinations: Destination[];
  /** Those that could not say which older versions they have, and why. */
  unread: Failures;
  fetch: Packing["fetch"];
  dryRun: boolean | undefined;
}

export type Failures = Map<Destination, unknown>;

/** What `step` gives, or nothing if the destination fails it or has failed before. */
export async function attemptAt<Value>(
  place: Destination,
  failures: Failures,
  step: () => Promise<Value>,
): Promise<Value | undefined> {
  try {
    return failures.has(place) ? undefined : await step();
  } catch (error) {
    if (error instanceof RetryLater) throw error;
    failures.set(place, error);
    return undefined;
  }
}

/** Fills each destination that lacks a version. One that fails holds up only what points at it. */
export async function publishVersion(
  run: PublishRun,
  chart: CommittedVersion,
): Promise<PublishResult> {
  const result: PublishResult = {
    chart,
    state: "present",
    added: [],
    lacking: [],
    install: [],
    origins: run.destinations.flatMap((place) => place.origin(chart.name) ?? []),
    findings: [],
  };
  const failures = new Map(run.unread);
  const errors: unknown[] = [];
  try {
    await fill(run, result, failures);
    const isOut = failures.size === 0 && result.findings.length === 0;
    for (const place of isOut ? run.destinations.toReversed() : []) {
      const words = await place.installArguments(chart);
      if (words)
        result.install.push(["helm", "install", chart.name, ...words].map(quoted).join(" "));
    }
  } catch (error) {
    if (error instanceof RetryLater) throw error;
    errors.push(error);
  }
  result.findings.push(...distinct([...failures.values(), ...errors].map(asFinding)));
  if (result.findings.length > 0)
    result.state = result.findings.some(isWorthRetrying) ? "failed" : "refused";
  return result;
}

function asFinding(error: unknown): Finding {
  const isExpected = error instanceof Refusal || error instanceof FileError;
  return isExpected ? findingOf(error) : finding("failed", "error", messageOf(error));
}

function isWorthRetrying(found: Finding): boolean {
  return found.rule === "failed" || found.rule === "lookup-failed" || isWaiting(found);
}

async function fill(run: PublishRun, result: PublishResult, failures: Failures): Promise<void> {
  const { services, branch, destinations, fetch, dryRun } = run;
  const { chart } = result;
  const missing = new Set<Destination>();
  for (const place of destinations)
    if (!(await attemptAt(place, failures, () => place.has(chart)))) missing.add(place);
  const isDue = missing.size > failures.size;
  // An old version that is everywhere is not packed again only to be compared.
  if (isDue || (missing.size === 0 && chart.isCurrent && !chart.predates)) {
    // What `ignore` hides is not checked, but is still part of the chart.
    const whole = await branch.clone.tree(chart.commit);
    if (isDue) result.findings.push(...(await faultsOf(chart, whole, branch.config)));
    if (result.findings.length > 0) return;
    const packed = await packageChart(
      { tree: whole, links: whole.links(), macros: chart.macros, fetch },
      chart.folder,
    );
    const readable = destinations.map((place) => readingOf(place, failures));
    const held = await agreedArchive(packed, chart, readable);
    // A place that cannot be read has it, or may have it as another tool packed it.
    if (!held && [...failures.keys()].some((place) => chart.predates || !missing.has(place)))
      return;
    const archive = held ?? packed;
    const isSigned = isDue && branch.config.publish?.sign;
    const artifact = {
      ...chart,
      archive,
      provenance: isSigned
        ? await agreedProvenance({ sign: services.sign, chart, archive, packed, missing, readable })
        : undefined,
      isDefaultBranch: branch.isDefaultBranch,
      committedAt: () => branch.clone.committedAt(chart.commit),
      notes: () => releaseNotes(services, branch, chart),
    };
    for (const place of missing) {
      const { pointsAt } = place;
      if (pointsAt && (missing.has(pointsAt) || failures.has(pointsAt))) continue;
      if (!dryRun) await attemptAt(place, failures, () => place.put(artifact));
      if (failures.has(place)) continue;
      missing.delete(place);
      result.added.push(place.label);
      result.state = dryRun ? "due" : "published";
    }
  }
  if (missing.size < destinations.length) result.lacking = [...missing].map(({ label }) => label);
}

/** A download that fails is that destination's failure alone. */
function readingOf(place: Destination, failures: Failures): Readable {
  return {
    label: place.label,
    fetch: (chart, same) => attemptAt(place, failures, () => place.fetch(chart, same)),
    provenance: (chart) => attemptAt(place, failures, () => place.provenance(chart)),
  };
}

function quoted(word: string): string {
  return /^[\w%+:./-]+$/.test(word) ? word : shellWord(word);
}
