import { mkdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Incoming } from "../http/listener.ts";
import type { Reply } from "../http/reply.ts";
import { authorize, holds, identify, loginOf } from "../model/access.ts";
import type { HostedRepository } from "../model/hosted-repository.ts";
import { afterPush } from "../model/pushes.ts";
import { found, Refusal } from "../model/refusal.ts";
import type { Site } from "../model/site.ts";
import { ABSENT } from "./refs.ts";
import { spawnGit } from "./run.ts";

export interface GitRequest {
  fullName: string;
  endpoint: string;
  pushing: boolean;
  input: Buffer;
  updates: { ref: string; before: string; after: string }[];
}

const WORKFLOW_GUARD = `#!/bin/sh
while read -r before after ref; do
  [ "$after" = ${ABSENT} ] && continue
  if [ -n "$(git rev-list -1 "$after" --not --all -- .github/workflows)" ]; then
    echo 'refusing to allow a GitHub App to create or update workflow without \`workflows\` permission'
    exit 1
  fi
done
`;

export async function installWorkflowGuard(folder: string): Promise<void> {
  await mkdir(join(folder, "hooks"));
  await writeFile(join(folder, "hooks", "pre-receive"), WORKFLOW_GUARD, { mode: 0o755 });
}

export function parseGitRequest({ url, headers, bytes }: Incoming): GitRequest | undefined {
  const [, fullName, endpoint] =
    /^\/([^/]+\/[^/]+?)(?:\.git)?\/(info\/refs|git-(?:upload|receive)-pack)$/.exec(url.pathname) ??
    [];
  if (!fullName || !endpoint) return undefined;
  const input = headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes;
  const service = endpoint === "info/refs" ? url.searchParams.get("service") : endpoint;
  const pushing = service === "git-receive-pack";
  return { fullName, endpoint, pushing, input, updates: pushing ? parseUpdates(input) : [] };
}

function parseUpdates(input: Buffer): GitRequest["updates"] {
  const updates: GitRequest["updates"] = [];
  for (let start = 0; ; ) {
    const length = Number.parseInt(input.toString("latin1", start, start + 4), 16);
    if (!(length > 4)) return updates;
    const [before, after, ref] = input.toString("utf8", start + 4, start + length).split(/[ \0\n]/);
    if (before && after && ref && before !== "shallow") updates.push({ ref, before, after });
    start += length;
  }
}

export async function serveGit(
  site: Site,
  incoming: Incoming,
  request: GitRequest,
  token: string | undefined,
): Promise<Reply> {
  try {
    const caller = identify(site, token);
    const repo = found(site.names.get(request.fullName.toLowerCase()), "Repository not found.");
    authorize(caller, repo, "contents", request.pushing ? "write" : "read");
    const queued = repo.pulls.filter(({ state, queueRef }) => state === "open" && queueRef);
    if (queued.some(({ head }) => request.updates.some(({ ref }) => ref === `refs/heads/${head}`)))
      throw new Refusal(403, "GH006: Branches that are queued for merging cannot be updated.");
    const guarded = request.pushing && !holds(caller, repo, "workflows", "write");
    const { reply, output } = await runBackend(repo, incoming, request, guarded);
    for (const update of request.updates) {
      if (output.includes(`ok ${update.ref}\n`))
        afterPush(repo, { ...update, by: loginOf(caller) });
    }
    return reply;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Without credentials a missing repository looks the same as a private one.
    const status = token === undefined ? 401 : error.status;
    const challenge = status === 401 && { "www-authenticate": 'Basic realm="GitHub"' };
    return { status, headers: { "content-type": "text/plain", ...challenge }, body: error.message };
  }
}

async function runBackend(
  repo: HostedRepository,
  incoming: Incoming,
  request: GitRequest,
  guarded: boolean,
) {
  const { folder } = repo.site;
  const guard = guarded ? ["-c", `core.hooksPath=${join(folder, "hooks")}`] : [];
  const { stdout, stderr } = await spawnGit(folder, [...guard, "http-backend"], {
    input: request.input,
    env: {
      GIT_PROJECT_ROOT: folder,
      GIT_HTTP_EXPORT_ALL: "1",
      GIT_PROTOCOL: incoming.headers["git-protocol"]?.toString(),
      PATH_INFO: `/${basename(repo.gitDir)}/${request.endpoint}`,
      REQUEST_METHOD: incoming.method,
      QUERY_STRING: incoming.url.search.slice(1),
      CONTENT_TYPE: incoming.headers["content-type"],
      CONTENT_LENGTH: String(request.input.length),
    },
  });
  const end = stdout.indexOf("\r\n\r\n");
  if (end < 0) throw new Error(`git http-backend gave no answer: ${stderr}`);
  const lines = stdout.toString("latin1", 0, end).split("\r\n");
  const { Status = "200", ...headers }: Record<string, string> = Object.fromEntries(
    lines.map((line) => line.split(": ")),
  );
  const output = stdout.subarray(end + 4);
  return { reply: { status: Number.parseInt(Status, 10), headers, body: output }, output };
}
