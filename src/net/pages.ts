import { lookupFailure } from "./failure.ts";
import type { HttpResponse } from "./http.ts";

const MAX_PAGES = 1000;
const MAX_ITEMS = 1_000_000;

export interface Page<Item> {
  items: Item[];
  /** The next page's address, which may be relative to this one's. */
  next: string | undefined;
}

/** The items of every page. A page that fails throws, so a list is never short. */
export async function allPages<Item>(
  first: string,
  read: (url: string) => Promise<Page<Item>>,
): Promise<Item[]> {
  const pages = new Map<string, Item[]>();
  let count = 0;
  for (let url = first; pages.size < MAX_PAGES; ) {
    const { items, next } = await read(url);
    pages.set(url, items);
    count += items.length;
    if (count > MAX_ITEMS) throw lookupFailure(first, "lists more than a million entries");
    if (!next) return [...pages.values()].flat();
    const target = URL.parse(next, url);
    if (target?.origin !== new URL(first).origin) throw lookupFailure(url, "links to another host");
    if (pages.has(target.href)) throw lookupFailure(url, "links back to an earlier page");
    url = target.href;
  }
  throw lookupFailure(first, `has more than ${MAX_PAGES} pages`);
}

/** The address in `Link: rel="next"`. */
export function nextLink(response: HttpResponse): string | undefined {
  return /<([^>]+)>[^<]*;\s*rel="?next\b/i.exec(response.header("link") ?? "")?.[1];
}
