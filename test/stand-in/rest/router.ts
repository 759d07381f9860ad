import { appRoutes } from "./apps.ts";
import type { Routes } from "./call.ts";
import { checkRoutes } from "./checks.ts";
import { contentRoutes } from "./contents.ts";
import { gitDataRoutes } from "./git-data.ts";
import { graphqlRoutes } from "./graphql.ts";
import { issueRoutes } from "./issues.ts";
import { pullRoutes } from "./pulls.ts";
import { downloadRoutes, releaseRoutes, uploadRoutes } from "./releases.ts";

function parameterPattern(name: string): string {
  if (name === "path") return "(?:/(?<path>.*))?";
  if (/_(id|number)$/.test(name)) return `/(?<${name}>\\d+)`;
  return `/(?<${name}>${["ref", "tag", "tree_sha"].includes(name) ? ".+" : "[^/]+"})`;
}

function mount(prefix: string, routes: Routes) {
  return Object.entries(routes).map(([key, handler]) => {
    const [method, template = ""] = key.split(" ");
    const source = template.replace(/\/\{(\w+)\}/g, (_, name: string) => parameterPattern(name));
    return { method, prefix, template, handler, pattern: new RegExp(`^${prefix}${source}$`) };
  });
}

const TABLE = [
  ...[
    appRoutes,
    contentRoutes,
    gitDataRoutes,
    releaseRoutes,
    pullRoutes,
    issueRoutes,
    checkRoutes,
  ].flatMap((routes) => mount("/api/v3", routes)),
  ...mount("/api/uploads", uploadRoutes),
  ...mount("/api", graphqlRoutes),
  ...mount("", downloadRoutes),
];

export function findRoute(method: string, pathname: string) {
  for (const route of TABLE) {
    const match =
      route.method === (method === "HEAD" ? "GET" : method) && route.pattern.exec(pathname);
    if (match) return { ...route, params: match.groups ?? {} };
  }
  return undefined;
}
