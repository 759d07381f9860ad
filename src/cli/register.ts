import { listenOn } from "../server/app.ts";
import { registrationServer } from "../server/github/registration.ts";
import { githubApiUrl } from "../upstreams/network.ts";
import { type CliContext, type CommandResult, EXIT, UsageError } from "./context.ts";
import { addToDotEnv, withDotEnv } from "./dot-env.ts";

export async function register(
  cli: CliContext,
  { url, org }: { url: string; org?: string },
): Promise<CommandResult> {
  const env = withDotEnv(cli);
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? ""))
    throw new UsageError(`--url ${url} is not a web address, such as https://charts.example.org.`);
  if (env.APP_ID) throw new UsageError("APP_ID is already set; remove it to register another App.");
  // Shows now that the file can be written, and not after GitHub has given out the key.
  addToDotEnv(cli, {});
  const { server, done } = registrationServer({
    apiUrl: githubApiUrl(env),
    publicUrl: url,
    organisation: org,
    keep: (variables) => addToDotEnv(cli, variables),
  });
  const port = await listenOn(server, { HOST: "127.0.0.1", PORT: Number(env.PORT ?? 3000) });
  cli.stderr.write(`Open http://127.0.0.1:${port}/ in a browser.\n`);
  const installUrl = await done.finally(() => server.close());
  const text = `The App's keys are in .env. Install it at ${installUrl}, then run: chartwright serve\n`;
  return { exit: EXIT.done, json: { installUrl }, text, findings: [] };
}
