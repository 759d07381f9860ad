import { Refusal } from "../model/finding.ts";

/** The URL without its query, which may hold a signature. */
export function shown(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

export function lookupFailure(
  url: string,
  what: string,
  advice = "check the address, or try again later",
): Refusal {
  return new Refusal("lookup-failed", `${shown(url)} ${what}; ${advice}.`);
}

/** The server says that there is no such thing, which another try will not change. */
export class NotFound extends Refusal {
  constructor(url: string, advice: string) {
    super("lookup-failed", `${shown(url)} answered 404; ${advice}.`);
  }
}
