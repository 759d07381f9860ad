const DEFAULT_PAUSE_MS = 60_000;

/** How long GitHub wants to be left alone, if this answer is that of a rate limit. */
export function pauseAfter(
  status: number,
  header: (name: string) => string | number | undefined,
  message: string,
): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  if (header("retry-after")) return Number(header("retry-after")) * 1000 || DEFAULT_PAUSE_MS;
  if (header("x-ratelimit-remaining") === "0") {
    const untilReset = Number(header("x-ratelimit-reset")) * 1000 - Date.now();
    return Math.max(untilReset, 1000) || DEFAULT_PAUSE_MS;
  }
  return status === 429 || /rate limit/i.test(message) ? DEFAULT_PAUSE_MS : undefined;
}
