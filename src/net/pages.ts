import { type Answer, lookupFailure } from "./http.ts";

const MAX_PAGES = 1000;

/** Follows `Link: rel="next"`, giving each answer with its URL. */
export async function* pages(
  first: string,
  get: (url: string) => Promise<Answer>,
): AsyncGenerator<[Answer, string]> {
  let url = first;
  for (let count = 0; count < MAX_PAGES; count += 1) {
    const answer = await get(url);
    yield [answer, url];
    const [, link] = /<([^>]+)>;\s*rel="?next/.exec(answer.headers.get("link") ?? "") ?? [];
    if (!link) return;
    const next = URL.parse(link, url);
    if (next?.origin !== new URL(first).origin) throw lookupFailure(url, "links to another host");
    url = next.href;
  }
  throw lookupFailure(first, `has more than ${MAX_PAGES} pages`);
}
