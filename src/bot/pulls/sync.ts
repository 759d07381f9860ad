import { finding, findingOf } from "../../model/finding.ts";
import { once } from "../../model/memo.ts";
import { failedPlan, hasFailed } from "../../model/plan.ts";
import { foldersAbove } from "../../model/tree.ts";
import { assemble } from "../../plan/assemble.ts";
import { type Choice, moves } from "../../plan/choose.ts";
import { RetryLater } from "../../queue/queue.ts";
import { planDigest } from "../branches/authorship.ts";
import { deliver, type Proposal } from "../branches/sync.ts";
import type { Base, Visit } from "../repo/context.ts";
import { laneChoices, presentChoices } from "../updates/choices.ts";
import { declinesChore, ENSURE, ONBOARDING, proposeChore } from "../updates/chores.ts";
import { findOffers, type Offers } from "../updates/find.ts";
import type { Gate } from "../updates/release-filter.ts";
import { overtakenCharts, VersionClaims } from "../updates/taken-versions.ts";
import type { Lane, Lanes } from "../updates/update-branch.ts";
import { pastSpentVersions } from "../updates/used-versions.ts";
import { mergeIfDue } from "./auto-merge.ts";
import { block, present, type Retirement, retire, save } from "./ensure.ts";

/** Makes every pull request of ours right. One that fails does not keep the others from it. */
export class Tender {
  readonly offers = new Map<string, Offers>();
  readonly #claims: VersionClaims;

  constructor(
    private readonly visit: Visit,
    private readonly lanes: Lanes,
    private readonly gate: Gate,
  ) {
    this.#claims = new VersionClaims(visit);
  }

  async tendAll(): Promise<void> {
    const { visit, lanes } = this;
    for (const base of visit.bases.values()) {
      const offers = await findOffers(base.survey, this.gate);
      this.offers.set(base.name, offers);
      for (const slug of offers.bySlug.keys()) lanes.get(base.name, slug);
      if (base.survey.config.ensure.length > 0) lanes.get(base.name, ENSURE);
      for (const lane of lanes.on(base.name))
        await guarded(lane, () => this.#tend(lane, base, offers));
    }
    const onboarding = await this.#onboard();
    for (const lane of lanes.open().filter(({ base }) => !visit.bases.has(base))) {
      if (lane === onboarding) continue;
      await guarded(lane, () =>
        visit.isUnreadable(lane.base) ? leave(visit, lane) : retire(visit, lane, "unfollowed"),
      );
    }
  }

  async #onboard(): Promise<Lane | undefined> {
    const { visit, lanes } = this;
    const isNew = !visit.isConfigured && !visit.access.repository.data.fork;
    const base = isNew && (await visit.base(visit.defaultBranch));
    if (!base) return undefined;
    const lane = lanes.get(base.name, ONBOARDING);
    await guarded(lane, () => this.#tend(lane, base));
    return lane;
  }

  async #tend(lane: Lane, base: Base, offers?: Offers): Promise<void> {
    const { visit, lanes } = this;
    const obstacle = !lane.pull && inTheWay(visit, lane);
    if (obstacle) return void lane.problems.push(finding("branch-taken", "warning", obstacle));
    const ended = once(async () =>
      (await visit.pulls.endedFrom(lane.branch)).filter((pull) => visit.isOurs(pull)),
    );
    const offered = offers?.bySlug.get(lane.slug) ?? [];
    const unknown = offers?.unknown.get(lane.slug);
    const isDeclined = async (subject: string): Promise<boolean> =>
      !lane.pull && !lane.isAsked && (await ended()).some((pull) => declinesChore(pull, subject));
    if (lane.slug === ONBOARDING && (await isDeclined(ONBOARDING))) return;
    let proposal: Proposal = unknown
      ? { base, choices: [], plan: failedPlan([unknown]) }
      : ((await proposeChore(visit, base, lane)) ??
        (await propose(visit, base, lane, () =>
          laneChoices(base.survey, lane, { offered, neighbours: lanes.on(base.name), ended }),
        )));
    if (hasFailed(proposal.plan)) {
      lane.problems.push(...proposal.plan.findings);
      // What it has now must still not ship a chart version that the base has taken since.
      proposal = await propose(visit, base, lane, () => presentChoices(base.survey, lane.state));
      if (proposal.plan.changes.length === 0) return leave(visit, lane);
    }
    if (proposal.plan.changes.length === 0) {
      // An update that only a person can make, as in a file that SOPS has encrypted.
      lane.problems.push(...proposal.plan.findings);
      return retire(visit, lane, await this.#whyNeedless(lane, base, offered));
    }
    if (proposal.chore && (await isDeclined(proposal.chore.subject))) return;
    const isUnasked = !lane.pull && !proposal.chore && lane.state.choices.length === 0;
    if (isUnasked && lanes.open().length >= visit.config.pullRequests.limit) {
      lane.limited = proposal.plan.moves.map(
        ({ upstream, release }) => `${upstream} ${release.tag}`,
      );
      return;
    }
    const clashes = await this.#claims.claim(base, proposal.plan);
    if (clashes.length > 0) return block(visit, lane, clashes);
    if (await this.#hasJustEnded(lane, proposal)) return;

    const { isShared, obstacles } = await deliver(visit, lane, proposal, ended);
    if (obstacles.length > 0) return block(visit, lane, obstacles);
    if (lane.slug !== ONBOARDING)
      proposal.review = await visit.access.reviews.of(
        visit,
        base,
        visit.tips.get(lane.branch) ?? "",
      );
    if (proposal.review?.isIncomplete)
      lane.problems.push(
        finding(
          "lookup-failed",
          "warning",
          `The review of ${lane.branch} lacks an upstream's chart, and will be tried again.`,
        ),
      );
    await present(visit, lane, proposal);
    if (isShared && lane.pull?.state === "open")
      await visit.sayOnce(lane.pull.number, "shared", "notice", { shared: true });
    // A merge moves the base, and so outdates every other plan of this job.
    if (!lanes.on(base.name).some(({ didMerge }) => didMerge))
      await mergeIfDue(visit, lane, proposal, isShared);
  }

  /** Before a push, asks once more: the list of open pull requests may lag behind. */
  async #hasJustEnded(lane: Lane, { plan }: Proposal): Promise<boolean> {
    if (!lane.pull || lane.state.plan === planDigest(plan)) return false;
    lane.pull = await this.visit.pulls.get(lane.pull.number);
    return lane.pull.state !== "open";
  }

  async #whyNeedless(lane: Lane, { survey }: Base, offered: Choice[]): Promise<Retirement> {
    if (lane.state.chore) return "done";
    if (lane.state.moves.every(({ name }) => !survey.followed.has(name))) return "unfollowed";
    const present = await presentChoices(survey, lane.state).catch(() => undefined);
    if (!present) return "withdrawn";
    if (!(await Promise.all(present.map(moves))).includes(true)) return "held";
    if (present.some(({ followed, release }) => this.gate.ignoring(followed, release)))
      return "ignored";
    return offered.length > 0 ? "carried" : "withdrawn";
  }
}

/** Why a lane with no pull request cannot have its branch. */
function inTheWay({ open, tips }: Visit, { branch }: Lane): string | undefined {
  // A person's pull request, or one that a later release looks after.
  const rival = open.find((pull) => !pull.isFromFork && pull.branch === branch);
  if (rival)
    return `Pull request ${rival.number} uses the branch \`${branch}\`, so it is left alone.`;
  const above = foldersAbove(branch).find((name) => tips.has(name));
  return (
    above && `git cannot make \`${branch}\` beside the branch \`${above}\`; rename or delete that.`
  );
}

/** Leaves a pull request that cannot be planned as it is, unless it would ship a version twice. */
async function leave(visit: Visit, lane: Lane): Promise<void> {
  const overtaken = lane.pull ? await overtakenCharts(visit, lane) : [];
  return overtaken.length > 0 ? block(visit, lane, overtaken) : save(visit, lane);
}

async function propose(
  visit: Visit,
  base: Base,
  lane: Lane,
  choose: () => Promise<Choice[]>,
): Promise<Proposal> {
  try {
    const choices = await choose();
    const time = await visit.lockTime(base, lane.branch);
    return {
      base,
      choices,
      plan: await pastSpentVersions(visit, base, ({ tree }) =>
        assemble(base.survey, choices, { level: lane.state.level, released: tree, time }),
      ),
    };
  } catch (error) {
    return { base, choices: [], plan: failedPlan([findingOf(error)]) };
  }
}

async function guarded(lane: Lane, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof RetryLater) throw error;
    lane.failure = error;
  }
}
