import { createHash } from "node:crypto";
import type { After } from "../../config/policy.ts";
import { aftersOf, policyFor } from "../../config/upstream.ts";
import { utcMinute } from "../../messages/markdown.ts";
import { finding } from "../../model/finding.ts";
import type { Timeline } from "../../model/history.ts";
import { once } from "../../model/memo.ts";
import { originId, sourceOf } from "../../model/origin.ts";
import type { Release } from "../../model/release.ts";
import type { RuleName } from "../../model/rule-names.ts";
import { isSameVersion, levelBetween, lowest, type Version } from "../../model/version.ts";
import { placeKey } from "../../targets/target.ts";
import type { FollowedUpstream } from "../followed.ts";
import { arrivalOf } from "./arrival.ts";
import { circleFrom, heldEarlier, heldNow } from "./earlier.ts";
import {
  describeHolding,
  disagreement,
  type Holding,
  isHeldBy,
  lagsBehind,
  registryTagOf,
  unlikePins,
} from "./holdings.ts";
import type { Promotion, Standing } from "./standing.ts";

export function pathsText({ paths }: After): string {
  return paths.map((path) => `\`${path}\``).join(" and ");
}

/** An upstream that takes only what other paths hold. */
export class LaterEnvironment implements Promotion {
  constructor(
    private readonly followed: FollowedUpstream,
    private readonly ignore: readonly string[],
    private readonly timeline: Timeline | undefined,
  ) {}

  async standings(): Promise<Standing[]> {
    // A command may end a wait after the rest has been worked out.
    return (await this.#standings()).map((standing) =>
      ["waiting", "due"].includes(standing.state) && this.timeline?.waived.has(standing.key)
        ? { ...standing, state: "due", isWaived: true }
        : standing,
    );
  }

  async standingFor(version: Version): Promise<Standing | undefined> {
    const from = lowest((await this.#own()).map((one) => one.version));
    const { after } = policyFor(this.followed.config, levelBetween(from, version));
    return after ? (await this.standings()).find((one) => one.after === after) : undefined;
  }

  async obstacle(version: Version): Promise<string | undefined> {
    const standing = await this.standingFor(version);
    if (!standing) return undefined;
    const { after, earlier, state, until = 0 } = standing;
    const [own, { upstream }] = [await this.#own(), this.followed];
    // What every place has stays the one to take, since taking it changes nothing.
    if (own.length > 0 && !disagreement(own) && isHeldBy(own, version, upstream)) return undefined;
    if (state === "blocked") return `its promotion from ${pathsText(after)} is blocked`;
    if (!isHeldBy(earlier, version, upstream)) return `it is not in ${pathsText(after)}`;
    if (state !== "waiting") return undefined;
    return `it waits in ${pathsText(after)} until ${utcMinute(until)}`;
  }

  async versions({ version }: Release, image: string): Promise<Version[]> {
    const { earlier = [] } = (await this.standingFor(version)) ?? {};
    if (!isHeldBy(earlier, version, this.followed.upstream)) return [];
    return earlier.flatMap((one) =>
      one.image === image && isSameVersion(one.version, version) ? one.version : [],
    );
  }

  async digest({ version }: Release, image: string, tag: string): Promise<string | undefined> {
    const standing = await this.standingFor(version);
    if (!standing) return undefined;
    const among = (holdings: Holding[]): string | undefined =>
      holdings.find((one) => one.digest && one.image === image && registryTagOf(one) === tag)
        ?.digest;
    const [own, earlier] = [among(await this.#own()), among(standing.earlier)];
    return standing.state === "due" ? (earlier ?? own) : (own ?? earlier);
  }

  readonly #own = once(() => heldNow(this.followed));

  readonly #standings = once(() =>
    Promise.all(aftersOf(this.followed.config).map((after) => this.#standing(after))),
  );

  async #standing(after: After): Promise<Standing> {
    const { followed, timeline, ignore } = this;
    const { name, config } = followed;
    const earlier = await heldEarlier(followed, after, followed.tree);
    const known = { after, earlier, key: this.#keyOf(earlier) };
    const [place] = await followed.references();
    const blocked = (rule: RuleName, cause: string): Standing => ({
      ...known,
      state: "blocked",
      finding: finding(rule, "warning", `${name} stays as it is: ${cause}.`, {
        file: place?.file,
        line: place?.line || undefined,
      }),
    });
    const paths = pathsText(after);
    const circle = await circleFrom(followed, after);
    if (circle) return blocked("after-circle", this.#circleCause(circle));
    if (earlier.length === 0) {
      const cause = `it comes after ${paths}, where no version of ${sourceOf(config.origin)} is held; correct \`after.paths\`, or give it a rule with \`after: false\``;
      return blocked("after-unmatched", cause);
    }
    const placed = (one: Holding): string => `${describeHolding(one)} at ${placeKey(one)}`;
    const pair = disagreement(earlier)?.map(placed);
    if (pair) {
      const cause = `it comes after ${paths}, where the references disagree (${pair.join(", ")}); bring them into line, or narrow \`after.paths\``;
      return blocked("after-disagrees", cause);
    }
    if (!lagsBehind(await this.#own(), earlier)) return { ...known, state: "settled" };
    const unlike = unlikePins(await this.#own(), earlier, followed.upstream)?.map(placed);
    if (unlike) {
      const cause = `it cannot take the digest of ${paths}, since their tags differ in form (${unlike.join(", ")}); write both in the same form`;
      return blocked("after-disagrees", cause);
    }

    const history = (await timeline?.history()) ?? "it is not read for this";
    if (!timeline || typeof history === "string") {
      const lack = `there is no git history (${history})`;
      if (after.for > 0) {
        const cause = `${lack} to say how long ${paths} has held its version; run this in a clone`;
        return blocked("history-missing", cause);
      }
      const message = `${name} follows ${paths} as the files are now, since ${lack}.`;
      return { ...known, state: "due", finding: finding("history-missing", "note", message) };
    }
    const { now } = timeline;
    const arrival = await arrivalOf(followed, after, earlier, { history, now, ignore });
    if (!arrival) {
      const cause = `what ${paths} holds is not committed, and git's history is the record; commit it first`;
      return blocked("history-missing", cause);
    }
    const until = arrival.at + after.for;
    if (after.for === 0 || until <= now) return { ...known, state: "due", arrival };
    if (arrival.commit) return { ...known, state: "waiting", arrival, until };
    const cause = `the clone is shallow, and its history too short to say how long ${paths} has held its version; run \`git fetch --unshallow\``;
    return blocked("history-missing", cause);
  }

  #circleCause(circle: After[]): string {
    const { name, config } = this.followed;
    const isTied =
      !!config.pinnedBy ||
      [...this.followed.all()].some((other) => other.config.pinnedBy?.upstream === name);
    const advice = isTied
      ? "upstreams that a pin ties are not split by paths, so write one for each environment"
      : "leave the first environment out of the rules that set `after`";
    const way = circle.map(pathsText).join(", then ");
    return `\`after\` goes in a circle, by ${way} back to its own files; ${advice}`;
  }

  #keyOf(earlier: readonly Holding[]): string {
    const { name, config } = this.followed;
    const who = config.isDiscovered
      ? [originId(config.origin), config.scope, config.heldSeries]
      : name;
    const held = new Set(earlier.map((one) => `${registryTagOf(one)}@${one.digest}`));
    const text = JSON.stringify([who, [...held].sort()]);
    return createHash("sha256").update(text).digest("hex").slice(0, 20);
  }
}
