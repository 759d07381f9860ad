import type { Reply } from "../http/reply.ts";
import type { Issue } from "../model/records.ts";
import type { Call } from "./call.ts";

export function pageSize(call: Call): number {
  const asked = Math.floor(Number(call.query("per_page")));
  return asked > 0 ? Math.min(asked, 100) : 30;
}

export function link(call: Call, rel: string, name: string, value: string | number): string {
  const url = new URL(call.incoming.url);
  url.searchParams.set(name, String(value));
  return `<${url}>; rel="${rel}"`;
}

/** With `key`, the page is wrapped in an object beside `total_count`. */
export function paged<T>(call: Call, items: T[], shape: (item: T) => unknown, key?: string): Reply {
  const size = pageSize(call);
  const page = Math.max(Math.floor(Number(call.query("page"))) || 1, 1);
  const last = Math.ceil(items.length / size);
  const links = Object.entries({
    ...(page > 1 && { prev: page - 1, first: 1 }),
    ...(page < last && { next: page + 1, last }),
  }).map(([rel, number]) => link(call, rel, "page", number));
  const shown = items.slice((page - 1) * size, page * size).map((item) => shape(item));
  return {
    status: 200,
    headers: links.length > 0 ? { link: links.join(", ") } : {},
    body: key ? { total_count: items.length, [key]: shown } : shown,
  };
}

export function selectThreads<T extends Issue>(call: Call, threads: T[], direction = "desc"): T[] {
  const state = call.query("state") ?? "open";
  const byUpdate = call.query("sort") === "updated";
  const ascending = threads
    .filter((thread) => state === "all" || thread.state === state)
    .sort((a, b) => (byUpdate && a.updatedAt.localeCompare(b.updatedAt)) || a.number - b.number);
  return (call.query("direction") ?? direction) === "asc" ? ascending : ascending.reverse();
}
