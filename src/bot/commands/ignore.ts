import { parseRequest } from "../../plan/choose.ts";
import { IGNORE_SCOPES, type Ignore, stateOf } from "../repo/markers.ts";
import { baseOf, type CommandCall, type Reply, refusal } from "./call.ts";

/** `ignore [NAME[@TAG]…] [SCOPE]`. With no name, it means the releases of the pull request. */
export async function ignore(call: CommandCall): Promise<Reply> {
  const { dashboard, updates, update } = call;
  const given = IGNORE_SCOPES.find((word) => word === call.args.at(-1)?.toLowerCase());
  const scope = given ?? "version";
  const releases = await releasesMeant(call, given ? call.args.slice(0, -1) : call.args);
  const added = releases.map((release): Ignore => ({ ...release, scope }));
  const isReplaced = ({ name, tag }: Ignore): boolean =>
    added.some((other) => other.name === name && other.tag === tag);
  const before = dashboard.state.ignores;
  dashboard.state.ignores = [...before.filter((old) => !isReplaced(old)), ...added];
  await dashboard.saveState();
  if (!dashboard.issue) {
    dashboard.state.ignores = before;
    throw refusal("What is ignored is kept on the dashboard, so turn this repository's issues on.");
  }
  // A person's later word outweighs their earlier one.
  for (const other of updates.all()) {
    const hit = other.state.moves.filter((move) => isReplaced({ ...move, scope }));
    const choices = other.state.choices.filter(
      ({ name }) => !hit.some((move) => move.name === name),
    );
    if (hit.length > 0) updates.amend(other, { state: { choices, hold: undefined } });
  }
  return { says: "ignored", view: { ignores: added }, updates: update && [update] };
}

async function releasesMeant(
  call: CommandCall,
  args: string[],
): Promise<{ name: string; tag: string }[]> {
  const shown = shownMoves(call);
  if (args.length === 0) {
    const roots = shown.filter(({ pinnedBy }) => !shown.some(({ name }) => name === pinnedBy));
    if (roots.length > 0) return roots.map(({ name, tag }) => ({ name, tag }));
    throw refusal("Name what to ignore, as in `/chartwright ignore NAME@TAG minor`.");
  }
  const { planContext } = await baseOf(call, call.pull?.base ?? call.repo.defaultBranch);
  return Promise.all(
    args.map(parseRequest).map(async ({ name, tag }) => {
      const followed = planContext.get(name);
      const meant = tag ?? shown.find((move) => move.name === name)?.tag;
      const release = meant
        ? await followed.upstream.require(meant)
        : (await followed.candidates()).at(-1);
      if (release) return { name, tag: release.tag };
      throw refusal(`${name} has no release to ignore.`);
    }),
  );
}

/** What the person saw, which a newer release may have replaced since. */
function shownMoves({
  pull,
  repo,
  saw,
}: CommandCall): { name: string; tag: string; pinnedBy?: string }[] {
  if (!pull || !repo.isOurs(pull)) return [];
  const seen = (saw?.split(" ") ?? []).map(parseRequest);
  return stateOf(pull.body).moves.map((move) => ({
    ...move,
    tag: seen.find(({ name }) => name === move.name)?.tag ?? move.tag,
  }));
}

/** `unignore [NAME…]`. With no name: the pull request's upstreams or, on the dashboard, all. */
export async function unignore(call: CommandCall): Promise<Reply> {
  const { dashboard, args, pull } = call;
  const meant =
    args.length > 0
      ? args.map(parseRequest)
      : pull && shownMoves(call).map(({ name }) => ({ name, tag: undefined }));
  const lifted = dashboard.state.ignores.filter(
    (old) =>
      meant?.some(({ name, tag }) => name === old.name && (tag ?? old.tag) === old.tag) ?? true,
  );
  // No refusal: a job that is run again finds its own work done, and must go on to the next command.
  if (lifted.length === 0) return { says: "unignored" };
  dashboard.state.ignores = dashboard.state.ignores.filter((old) => !lifted.includes(old));
  await dashboard.saveState();
  return { says: "unignored", view: { ignores: lifted } };
}
