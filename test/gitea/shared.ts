import { afterAll, type TestContext } from "vitest";
import { needProgram } from "../support/programs.ts";
import { BOT_SCOPES, type Gitea, startGitea } from "./server.ts";

/** So that a few of anything fill several pages. */
export const SMALL_PAGES =
  "[api]\nMAX_RESPONSE_ITEMS = 3\nDEFAULT_PAGING_NUM = 3\nDEFAULT_GIT_TREES_PER_PAGE = 3\n";

/** One server for all of a file's tests, with the organisation `acme` and the user `chartwright`. */
export function sharedGitea(appIni = "") {
  let gitea: Gitea | undefined;
  let started: ReturnType<typeof start> | undefined;
  const start = async () => {
    gitea = await startGitea(appIni);
    await gitea.organisation("acme");
    return { gitea, bot: await gitea.user("chartwright", BOT_SCOPES) };
  };
  afterAll(() => gitea?.close());
  return async (context: TestContext) => {
    await needProgram(context, "gitea");
    started ??= start();
    return started;
  };
}
