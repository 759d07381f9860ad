import { simpleGit } from "simple-git";

const SILENCE_TIMEOUT_MS = 300_000;
/** A fetch's meters and totals, and the refs that it did update. */
const PROGRESS =
  /^(?:(?:remote: )?(?:[A-Z][a-z]+ (?:objects|deltas|connectivity): +\d|Total \d)|From | [ *+-] (?:\[(?:new|deleted)|branch |\w+\.\.)).*[\r\n]*/gm;
const PASSED_ON =
  /^(PATH|SystemRoot|(https?|no|all)_proxy|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH))$/i;

export interface GitOptions {
  input?: Buffer | string;
  token?: string;
  /** Paths are literal, unless this lets them carry git's `:(magic)`. */
  hasPathspecs?: boolean;
  /** Exit statuses that are an answer, not a failure. */
  tolerate?: number[];
}

/** git's environment: none of the operator's own settings, and nothing that could prompt. */
export function gitEnvironment(): Record<string, string> {
  const passed = Object.entries(process.env).flatMap(([name, value]) =>
    value && PASSED_ON.test(name) ? [[name, value]] : [],
  );
  return {
    ...Object.fromEntries(passed),
    ...proxySettings(),
    LC_ALL: "C",
    GIT_TERMINAL_PROMPT: "0",
    GIT_LITERAL_PATHSPECS: "1",
  };
}

/** So that git goes the way of our own requests: it would pass over HTTP_PROXY, and proxy loopback. */
function proxySettings(): Record<string, string> {
  const { env } = process;
  const [http_proxy, exempt] = [env.http_proxy || env.HTTP_PROXY, env.no_proxy || env.NO_PROXY];
  const loopback = "localhost,127.0.0.1,::1";
  return {
    ...(http_proxy && { http_proxy }),
    // `*` counts only where it stands alone.
    no_proxy: exempt === "*" ? exempt : `${exempt ? `${exempt},` : ""}${loopback}`,
  };
}

/** Runs git. The token goes by the environment, so it is in no URL, argument or file. */
export async function git(
  folder: string,
  args: string[],
  options: GitOptions = {},
): Promise<{ out: string; status: number }> {
  const basic = options.token && Buffer.from(`x-access-token:${options.token}`).toString("base64");
  const env = {
    ...gitEnvironment(),
    ...(options.hasPathspecs && { GIT_LITERAL_PATHSPECS: "0" }),
    ...(basic && {
      GIT_CONFIG_COUNT: "2",
      GIT_CONFIG_KEY_0: "http.extraHeader",
      GIT_CONFIG_VALUE_0: `Authorization: Basic ${basic}`,
      // After a redirect git would send that header to the new host too.
      GIT_CONFIG_KEY_1: "http.followRedirects",
      GIT_CONFIG_VALUE_1: "false",
    }),
  };
  let status = 0;
  const runner = simpleGit({
    baseDir: folder,
    allowEnvironment: Object.keys(env),
    allowConfig: ["http.extraHeader", "http.followRedirects"],
    unsafe: { allowUnsafeConfigEnvCount: true },
    timeout: { block: SILENCE_TIMEOUT_MS },
    // By default it also gives up on output that is unread 50 ms after the exit.
    completion: { onClose: true, onExit: false },
    input: () => options.input,
    // By default simple-git takes a failure that prints nothing for a success.
    errors(error, { exitCode, stdErr, stdOut }): Error | Buffer | undefined {
      status = exitCode;
      if (exitCode === 0 || options.tolerate?.includes(exitCode)) return undefined;
      const said = Buffer.concat([...stdErr, ...stdOut])
        .toString()
        .replace(PROGRESS, "")
        .trim();
      return said
        ? Buffer.from(`git ${args[0]} failed: ${said}`)
        : (error ?? Buffer.from(`git ${args[0]} failed`));
    },
  });
  // simple-git sleeps 50 ms after a command that printed nothing, which a fetch or a push is.
  runner.outputHandler((_command, stdout) => {
    stdout.once("end", () => stdout.emit("data", Buffer.alloc(0)));
  });
  return { out: await runner.env(env).raw(args), status };
}
