import { finding, messageOf } from "../../model/finding.ts";
import { shippedView } from "../publish-on-merge.ts";
import { movesKey } from "../repo/markers.ts";
import { addCommit, backport, bump } from "./bump.ts";
import { type Call, oneOf, ourLane, plain, type Reply, refusal, type Verb } from "./call.ts";
import { diff } from "./diff.ts";
import { fix } from "./fix.ts";
import { ignore, unignore } from "./ignore.ts";

function level(call: Call): Reply | Promise<Reply> {
  const chosen = oneOf(call, ["patch", "minor", "major"]);
  if (call.pull && !call.lane) return addCommit(call, call.pull, [], chosen);
  const lane = ourLane(call);
  lane.state.level = chosen;
  return { says: "level", view: { level: chosen }, lanes: [lane] };
}

function order(verb: "rebase" | "recreate"): Verb {
  return plain((call) => {
    const lane = ourLane(call);
    lane.order = { verb, at: call.at };
    return { says: verb, lanes: [lane] };
  });
}

function hold(isOn: boolean): Verb {
  return plain((call) => {
    const lane = ourLane(call);
    lane.state.hold = isOn || undefined;
    return { says: call.verb, lanes: [lane] };
  });
}

/** A word that holds only for the releases that the person saw. */
function approval(field: "accepted" | "merge"): Verb {
  return plain((call) => {
    const lane = ourLane(call);
    if (call.saw !== movesKey(lane.state))
      throw refusal("A newer release has changed this pull request since. Look again, and repeat.");
    lane.state[field] = call.saw;
    return { says: call.verb, lanes: [lane] };
  });
}

const publish: Verb = ({ visit, publisher }) => {
  if (!visit.config.publish) throw refusal("Publishing is off, since the config has no `publish`.");
  publisher.isAsked = true;
  const later = (): object => ({
    charts: publisher.shipped.filter(({ state }) => state !== "present").map(shippedView),
    findings:
      publisher.shipped.length > 0
        ? []
        : publisher.failures.map((error) => finding("failed", "error", messageOf(error))),
  });
  return { says: "publish", later };
};

const status: Verb = ({ lane, lanes }) => ({
  says: "status",
  lanes: lane ? [lane] : lanes.open(),
});

export const VERBS: ReadonlyMap<string, Verb> = new Map<string, Verb>([
  ["bump", bump],
  ["fix", plain(fix)],
  ["diff", plain(diff)],
  ["level", level],
  ["rebase", order("rebase")],
  ["recreate", order("recreate")],
  ["backport", backport],
  ["ignore", ignore],
  ["unignore", unignore],
  ["hold", hold(true)],
  ["unhold", hold(false)],
  ["accept", approval("accepted")],
  ["merge", approval("merge")],
  ["publish", plain(publish)],
  ["status", status],
  ["help", () => ({ says: "help" })],
]);
