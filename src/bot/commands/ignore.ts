import { parseRequest } from "../../plan/choose.ts";
import { entryFor, entryOf, isAbout, nameNow } from "../repo/entries.ts";
import {
  entryKey,
  IGNORE_SCOPES,
  type Ignore,
  type MarkerEntry,
  type StoredMove,
  stateOf,
} from "../repo/markers.ts";
import { baseOf, type CommandCall, type Reply, refusal } from "./call.ts";
import { requestsOf } from "./requests.ts";

/** `ignore [NAME[@TAG]…] [SCOPE]`. With no name, it means the releases of the pull request. */
export async function ignore(call: CommandCall): Promise<Reply> {
  const { dashboard, updates, update } = call;
  const given = IGNORE_SCOPES.find((word) => word === call.args.at(-1)?.toLowerCase());
  const scope = given ?? "version";
  const releases = await releasesMeant(call, given ? call.args.slice(0, -1) : call.args);
  const added = [
    ...new Map(
      releases.map(({ name, id, tag }) => [`${id ?? name}@${tag}`, { name, id, tag, scope }]),
    ).values(),
  ];
  const isReplaced = (old: StoredMove): boolean =>
    added.some((other) => isSameUpstream(other, old) && other.tag === old.tag);
  const before = dashboard.state.ignores;
  dashboard.state.ignores = [...before.filter((old) => !isReplaced(old)), ...added];
  await dashboard.saveState();
  if (!dashboard.issue) {
    dashboard.state.ignores = before;
    throw refusal("What is ignored is kept on the dashboard, so turn this repository's issues on.");
  }
  // A person's later word outweighs their earlier one.
  for (const other of updates.all()) {
    const hit = other.state.moves.filter(isReplaced);
    const choices = other.state.choices.filter(
      (choice) => !hit.some((move) => entryKey(move) === entryKey(choice)),
    );
    if (hit.length > 0) updates.amend(other, { state: { choices, hold: undefined } });
  }
  return { says: "ignored", view: { ignores: added }, updates: update && [update] };
}

async function releasesMeant(call: CommandCall, args: string[]): Promise<StoredMove[]> {
  const shown = shownMoves(call);
  if (args.length === 0) {
    const roots = shown.filter(({ pinnedBy }) => !shown.some(({ name }) => name === pinnedBy));
    if (roots.length > 0) return roots;
    throw refusal("Name what to ignore, as in `/chartwright ignore NAME@TAG minor`.");
  }
  const { planContext } = await baseOf(call, call.pull?.base ?? call.repo.defaultBranch);
  const parts = requestsOf(call, args, planContext).flatMap(({ name, tag }) => {
    const all = planContext.named(name, tag !== undefined);
    const here = all.filter((followed) => entryFor(shown, followed));
    return (here.length > 0 ? here : all).map((followed) => ({ followed, tag }));
  });
  return Promise.all(
    parts.map(async ({ followed, tag }) => {
      const meant = tag ?? entryFor(shown, followed)?.tag;
      const release = meant
        ? await followed.upstream.require(meant)
        : (await followed.candidates()).at(-1);
      if (release) return { ...entryOf(followed), tag: release.tag };
      throw refusal(`${followed.name} has no release to ignore.`);
    }),
  );
}

/** What the person saw, which a newer release may have replaced since. */
function shownMoves({ pull, repo, saw }: CommandCall): StoredMove[] {
  if (!pull || !repo.isOurs(pull)) return [];
  const seen = (saw?.split(" ") ?? []).map((release) => release.split("@"));
  return stateOf(pull.body).moves.map((move) => ({
    ...move,
    tag: seen.find(([key]) => key === entryKey(move))?.[1] ?? move.tag,
  }));
}

/** `unignore [NAME…]`. With no name: the pull request's upstreams or, on the dashboard, all. */
export async function unignore(call: CommandCall): Promise<Reply> {
  const { dashboard, args, pull } = call;
  const isMeant = (old: Ignore): boolean =>
    args.length > 0
      ? args
          .map(parseRequest)
          .some(({ name, tag }) => isCalled(call, old, name) && (tag ?? old.tag) === old.tag)
      : !pull || shownMoves(call).some((move) => isSameUpstream(move, old));
  const lifted = dashboard.state.ignores.filter(isMeant);
  // No refusal: a job that is run again finds its own work done, and must go on to the next command.
  if (lifted.length === 0) return { says: "unignored" };
  dashboard.state.ignores = dashboard.state.ignores.filter((old) => !lifted.includes(old));
  await dashboard.saveState();
  return {
    says: "unignored",
    view: { ignores: lifted.map((old) => ({ ...old, name: nameNow(call.repo, old) })) },
  };
}

function isSameUpstream(a: MarkerEntry, b: MarkerEntry): boolean {
  return (a.id ?? a.name) === (b.id ?? b.name);
}

/** A name that several origins want is refused with the choices. */
function isCalled({ repo }: CommandCall, old: Ignore, name: string): boolean {
  if (nameNow(repo, old) === name) return true;
  return [...repo.bases.values()].some(
    ({ planContext }) =>
      [...planContext.followed.values()].some((one) =>
        [one.name, one.config.shortName].includes(name),
      ) && planContext.named(name).some((followed) => isAbout(old, followed)),
  );
}
