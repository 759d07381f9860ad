import * as z from "zod";
import { Refusal } from "../../model/finding.ts";
import { sameLogin } from "../forge.ts";
import { type GiteaApi, listOrNull, TokenRefused } from "./api.ts";
import { type GiteaRepository, giteaUser } from "./shapes.ts";

const PUSHING = ["write", "admin", "owner"];

const team = z.object({
  id: z.number(),
  name: z.string(),
  permission: z.string(),
  units_map: z.record(z.string(), z.string()).nullish(),
});
type Team = z.infer<typeof team>;

/**
 * Whether someone is shown to have the right to push. No one route says so: a level is told only to
 * the repository's admins, and leaves out the rights that a team has by unit.
 */
export async function mayPush(
  api: GiteaApi,
  { owner }: GiteaRepository,
  login: string,
  bot: string,
): Promise<boolean> {
  if (sameLogin(owner.login, login)) return true;
  const name = encodeURIComponent(login);
  const shown = z.object({ permission: z.string() });
  const level = (await api.find(`/collaborators/${name}/permission`, shown, [403, 404]))
    ?.permission;
  if (level === "admin" || level === "owner") return true;
  // A person's repository has no teams, and answers 405.
  const teams = (await api.find("/teams", listOrNull(team), [405])) ?? [];
  // A team with a level of its own gives its members that level, even if its units leave out the code.
  const writesLess = teams.filter((one) => one.permission === "write" && !pushes(one));
  if (level === "write" && (await teamsOf(api, name, writesLess)).every(({ is }) => is === false))
    return true;
  const pushing = await teamsOf(api, name, teams.filter(pushes));
  if (pushing.some(({ is }) => is)) return true;
  // These may write something, if only issues. So whoever is missing may not push.
  const writers = await api.get("/assignees", listOrNull(giteaUser));
  if (!writers.some((writer) => sameLogin(writer.login, login))) return false;
  // An owner would have been told by the level.
  const hidden = pushing.filter(({ is, permission }) => is === undefined && permission !== "owner");
  if (level && level !== "write" && hidden.length === 0) return false;
  const remedy = level
    ? `add ${bot} to the teams that may write here, and give GITEA_TOKEN the scope read:organization`
    : `make ${bot} an administrator of this repository`;
  const reason = `Gitea does not show whether ${login} may push here. Chartwright's operator must ${remedy}.`;
  throw new Refusal("permission-unknown", reason);
}

function pushes({ permission, units_map }: Team): boolean {
  return (
    ["admin", "owner"].includes(permission) || PUSHING.includes(units_map?.["repo.code"] ?? "")
  );
}

/** Whether someone `is` in each team, where its members are shown to us. */
function teamsOf(api: GiteaApi, name: string, teams: Team[]): Promise<(Team & { is?: boolean })[]> {
  const statusOf = (route: string): Promise<number> =>
    api.root.ask(route).then(
      ({ status }) => status,
      (error) => {
        if (error instanceof TokenRefused) return 403;
        throw error;
      },
    );
  return Promise.all(
    teams.map(async (one) => {
      const status = await statusOf(`/teams/${one.id}/members/${name}`);
      if (status >= 500) throw new Error(`Gitea answered ${status} about the team ${one.name}`);
      if (status === 200) return { ...one, is: true };
      // A team that is hidden from us answers 404 too.
      const isShown = status === 404 && (await statusOf(`/teams/${one.id}`)) === 200;
      return { ...one, is: isShown ? false : undefined };
    }),
  );
}
