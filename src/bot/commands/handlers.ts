import type { ReplyDetails } from "../../messages/views.ts";
import { finding, messageOf } from "../../model/finding.ts";
import { publishedView } from "../../publish/result.ts";
import { movesKey } from "../repo/markers.ts";
import { FOLLOW_UP } from "../updates/chores.ts";
import { hasOpenPull } from "../updates/update-branch.ts";
import { backport } from "./backport.ts";
import { bump, setLevel } from "./bump.ts";
import { type CommandHandler, ourUpdate, plain, refusal } from "./call.ts";
import { diff } from "./diff.ts";
import { fix } from "./fix.ts";
import { ignore, unignore } from "./ignore.ts";
import { promote } from "./promote.ts";

function order(verb: "rebase" | "recreate"): CommandHandler {
  return plain((call) => {
    const update = ourUpdate(call);
    call.updates.amend(update, { order: { verb, at: call.at } });
    return { says: verb, updates: [update] };
  });
}

function hold(isOn: boolean): CommandHandler {
  return plain((call) => {
    const update = ourUpdate(call);
    call.updates.amend(update, { state: { hold: isOn || undefined } });
    return { says: call.verb, updates: [update] };
  });
}

/** A word that holds only for the releases and findings that the person saw. */
function approval(field: "accepted" | "merge"): CommandHandler {
  return plain((call) => {
    const update = ourUpdate(call);
    if (call.saw !== movesKey(update.state))
      throw refusal("A newer release has changed this pull request since. Look again, and repeat.");
    const again = field === "merge" ? { queued: undefined } : {};
    const seen = { shown: update.state.shown ?? [], warnedSince: undefined };
    call.updates.amend(update, { state: { [field]: call.saw, ...again, ...seen } });
    return { says: call.verb, updates: [update] };
  });
}

const publish: CommandHandler = ({ repo, publisher, updates }) => {
  if (!repo.config.publish) throw refusal("Publishing is off, since the config has no `publish`.");
  publisher.isAsked = true;
  const followUps = [...repo.bases.keys()].map((base) => updates.get(base, FOLLOW_UP));
  for (const update of followUps) updates.amend(update, { isAsked: true });
  const later = (): ReplyDetails => ({
    charts: publisher.results.filter(({ state }) => state !== "present").map(publishedView),
    findings: [
      ...(publisher.results.length > 0 ? [] : publisher.failures).map((error) =>
        finding("failed", "error", messageOf(error)),
      ),
      ...publisher.warnings,
    ],
    isIncomplete: publisher.warnings.some(({ rule }) => rule !== "digest-stale"),
  });
  return { says: "publish", later, updates: followUps };
};

const status: CommandHandler = ({ update, updates }) => ({
  says: "status",
  updates: update ? [update] : updates.all().filter(hasOpenPull),
});

export const COMMAND_HANDLERS: ReadonlyMap<string, CommandHandler> = new Map<
  string,
  CommandHandler
>([
  ["bump", bump],
  ["fix", plain(fix)],
  ["diff", plain(diff)],
  ["level", setLevel],
  ["rebase", order("rebase")],
  ["recreate", order("recreate")],
  ["backport", backport],
  ["promote", promote],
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
