import type { Pull } from "../../forge/pulls.ts";
import type { ReplyDetails } from "../../messages/views.ts";
import { Refusal } from "../../model/finding.ts";
import type { Dashboard } from "../dashboard.ts";
import type { Publisher } from "../publish-on-merge.ts";
import type { BaseBranch, RepoContext } from "../repo/context.ts";
import type { UpdateBranch, UpdateBranches } from "../updates/update-branch.ts";

/** The job that a command is part of. */
export interface CommandContext {
  repo: RepoContext;
  updates: UpdateBranches;
  dashboard: Dashboard;
  publisher: Publisher;
}

/** One command, where it was given. With no `pull`, that is the dashboard. */
export interface CommandCall extends CommandContext {
  verb: string;
  args: string[];
  pull?: Pull;
  /** The update branch of `pull`, if that is ours and open. */
  update?: UpdateBranch;
  /** The releases that the pull request showed when the comment was made. */
  saw?: string;
  at: number;
}

/** What to answer once the pull requests have been synced. */
export interface Reply {
  /** The part of the `answer` template that words it. */
  says: string;
  view?: ReplyDetails;
  /** More of the view, which is known only once the job's work is done. */
  later?(): ReplyDetails;
  /** The update branches to report on. */
  updates?: UpdateBranch[];
}

export type CommandHandler = (call: CommandCall) => Reply | Promise<Reply>;

export function refusal(reason: string): Refusal {
  return new Refusal("command-refused", reason);
}

export function ourUpdate({ update, verb }: CommandCall): UpdateBranch {
  if (update) return update;
  throw refusal(`\`${verb}\` works only on an open pull request that Chartwright opened.`);
}

export async function baseOf({ repo }: CommandContext, name: string): Promise<BaseBranch> {
  const base = repo.isUnreadable(name) ? undefined : await repo.base(name);
  if (base) return base;
  throw refusal(`The config of ${name} cannot be read; the dashboard shows why.`);
}

/** The one argument, which must be one of these. */
export function oneOf<Word extends string>(
  { verb, args }: CommandCall,
  words: readonly Word[],
): Word {
  const word = words.find((known) => args.length === 1 && known === args[0]?.toLowerCase());
  if (word) return word;
  throw refusal(`\`${verb}\` takes one of ${words.map((known) => `\`${known}\``).join(", ")}.`);
}

/** Words after a verb that takes none may be a condition, which we would not keep. */
export function plain(handler: CommandHandler): CommandHandler {
  return (call) => {
    if (call.args.length === 0) return handler(call);
    throw refusal(`\`${call.verb}\` takes nothing after it; put it on a line of its own.`);
  };
}
