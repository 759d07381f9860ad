import * as z from "zod";
import { type GiteaApi, TokenRefused, tokenApi } from "../../forge/gitea/api.ts";
import type { GiteaRepository } from "../../forge/gitea/shapes.ts";
import { type Finding, finding, messageOf } from "../../model/finding.ts";
import { Http } from "../../net/http.ts";
import { servedRepositories } from "../gitea/installations.ts";
import type { GiteaSettings } from "../settings.ts";
import { type Diagnosis, unusable } from "./diagnosis.ts";

const PATIENCE_MS = 30_000;
const MAX_NAMED = 10;

/** Asks Gitea whose token it is, and what that may do. It changes nothing there. */
export async function checkGitea(settings: GiteaSettings): Promise<Diagnosis[]> {
  const { GITEA_URL: url, GITEA_TOKEN: token } = settings;
  const root = tokenApi(url, new Http({ timeoutMs: PATIENCE_MS }), async () => token);
  try {
    const { version } = await root.get("/version", z.object({ version: z.string() }));
    const user = await root.get("/user", z.object({ login: z.string(), is_admin: z.boolean() }));
    const served = await servedRepositories(root, settings);
    return [
      { name: "token", found: `${user.login} at ${url}, version ${version}`, findings: [] },
      await checkScopes(root, served),
      checkRights(user, served),
    ];
  } catch (error) {
    const advice = `GITEA_URL does not answer as Gitea does: ${messageOf(error)}`;
    return [unusable("token", error instanceof TokenRefused ? error.message : advice)];
  }
}

/** No route lists a token's scopes. Gitea checks one before it looks for what has the id 0, which nothing has. */
async function checkScopes(root: GiteaApi, served: GiteaRepository[]): Promise<Diagnosis> {
  const [first] = served;
  if (!first) return { name: "scopes", found: "unchecked, with no repository", findings: [] };
  const findings: Finding[] = [];
  for (const route of ["/releases/0", "/issues/comments/0"])
    await root
      .of(first.full_name)
      .send("PATCH", route, {}, [403, 404, 422, 423])
      .catch((error) => {
        if (!(error instanceof TokenRefused)) throw error;
        findings.push(error.finding);
      });
  return { name: "scopes", found: findings.length > 0 ? "too few" : "all that it needs", findings };
}

function checkRights(
  { login, is_admin }: { login: string; is_admin: boolean },
  served: GiteaRepository[],
): Diagnosis {
  const plain = served.flatMap(({ permissions, full_name }) =>
    permissions?.admin ? [] : full_name,
  );
  const more = plain.length > MAX_NAMED ? ` and ${plain.length - MAX_NAMED} more` : "";
  const warnings = [
    served.length === 0 &&
      `${login} may push to no repository that is served; add it as a collaborator, or to a team.`,
    plain.length > 0 &&
      `${login} is no administrator of ${plain.slice(0, MAX_NAMED).join(", ")}${more}, so Gitea may not show who can give commands there; make it one.`,
    is_admin &&
      `${login} administers the whole site, so GITEA_TOKEN opens every repository; use a user of its own.`,
  ];
  const findings = warnings.flatMap((text) => (text ? finding("bot-lacks", "warning", text) : []));
  return { name: "repositories", found: `${served.length}`, findings };
}
