import type { Pull } from "../../forge/github/pulls.ts";
import { Refusal } from "../../model/finding.ts";
import type { Dashboard } from "../dashboard.ts";
import type { Publisher } from "../publish-on-merge.ts";
import type { Base, Visit } from "../repo/context.ts";
import type { Lane, Lanes } from "../updates/update-branch.ts";

/** The job that a command is part of. */
export interface Desk {
  visit: Visit;
  lanes: Lanes;
  dashboard: Dashboard;
  publisher: Publisher;
}

/** One command, where it was given. With no `pull`, that is the dashboard. */
export interface Call extends Desk {
  verb: string;
  args: string[];
  pull?: Pull;
  /** The lane of `pull`, if that is ours and open. */
  lane?: Lane;
  /** The releases that the pull request showed when the comment was made. */
  saw?: string;
  at: number;
}

/** What to answer once the pull requests have been tended. */
export interface Reply {
  /** The part of the `answer` template that words it. */
  says: string;
  view?: object;
  /** More of the view, which is known only once the job's work is done. */
  later?(): object;
  /** The lanes to report on. */
  lanes?: Lane[];
}

export type Verb = (call: Call) => Reply | Promise<Reply>;

export function refusal(reason: string): Refusal {
  return new Refusal("command-refused", reason);
}

export function ourLane({ lane, verb }: Call): Lane {
  if (lane) return lane;
  throw refusal(`\`${verb}\` works only on an open pull request that Chartwright opened.`);
}

export async function baseOf({ visit }: Desk, name: string): Promise<Base> {
  const base = visit.isUnreadable(name) ? undefined : await visit.base(name);
  if (base) return base;
  throw refusal(`The config of ${name} cannot be read; the dashboard shows why.`);
}

/** The one argument, which must be one of these. */
export function oneOf<Word extends string>({ verb, args }: Call, words: readonly Word[]): Word {
  const word = words.find((known) => args.length === 1 && known === args[0]?.toLowerCase());
  if (word) return word;
  throw refusal(`\`${verb}\` takes one of ${words.map((known) => `\`${known}\``).join(", ")}.`);
}

/** Words after a verb that takes none may be a condition, which we would not keep. */
export function plain(verb: Verb): Verb {
  return (call) => {
    if (call.args.length === 0) return verb(call);
    throw refusal(`\`${call.verb}\` takes nothing after it; put it on a line of its own.`);
  };
}
