import { lastPart } from "../../model/image.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import type { ChartLocation, GitRef, Pin } from "./use.ts";

export type GitLocation = ChartLocation & { pin: Pin };

const REPOSITORY =
  /^(?:git::)?(?:[a-z+]+:\/\/)?(?:[^@/]+@)?(?:www\.|raw\.)?github(?:usercontent)?\.com(?::\d+\/|[:/])([\w.-]+\/[\w.-]+?)(?:\.git)?(?:[/?#]|$)/i;
const URL_FORMS: readonly [RegExp, Pick<GitRef, "type" | "fetches">][] = [
  [/^([^?]*\/releases\/download\/)([^?]+)(\/[^/?]+)$/, { type: "tag", fetches: "asset" }],
  [/^([^?]*\/releases\/)(latest)(\/download\/.*)$/, { type: "branch" }],
  [
    /^(.*?(?:raw\.githubusercontent\.com(?:\/[^/]+){2}|github\.com(?:\/[^/]+){2}\/raw)\/(?:refs\/(?:tags|heads)\/)?)([^/]+)(\/.*)$/,
    { fetches: "file" },
  ],
  [/^([^?]*\?(?:.*&)?(?:ref|version)=(?:refs\/(?:tags|heads)\/)?)([^&#]+)(.*)$/, {}],
  [/^([^?]*\/raw\/tag\/)([^/]+)(\/.*)$/, { type: "tag", fetches: "file" }],
  [/^([^?]*\/raw\/(?:branch|commit)\/)([^/]+)(\/.*)$/, { type: "branch" }],
  [/^(.*?\/)(v?\d+\.\d+\.\d+[^/]*)(\/.*)$/, {}],
];

/** Whether an entry of a kustomization is fetched, rather than a path in the repository. */
export function isRemote(text: string): boolean {
  return /^(git::|git@|[a-z+]+:\/\/|(github|gitlab|raw\.githubusercontent)\.com[:/])|\?(.*&)?ref=/i.test(
    text,
  );
}

/** A URL that has its ref in it, as Kustomize and Fleet take them. */
export function locateUrl(node: YamlNode): GitLocation {
  const url = node.text?.trim() ?? "";
  for (const [form, facts] of url.length > 2000 ? [] : URL_FORMS) {
    const [, before, written, after] = form.exec(url) ?? [];
    if (before === undefined || !written) continue;
    const name = written.replace(/%2F/gi, "/").replace(/%2B/gi, "+");
    return located(url, node, { name, type: typeAfter(before), before, after, ...facts });
  }
  return located(url, node, { name: "", type: "branch" });
}

/** A repository's URL beside a field for its ref. */
export function locateRef(
  url: string | undefined,
  node: YamlNode,
  type?: GitRef["type"],
): GitLocation {
  const [, before = "", name = ""] =
    /^(refs\/(?:tags|heads)\/)?(.*)$/s.exec(node.text?.trim() ?? "") ?? [];
  return located(url, node, { name, type: type ?? typeAfter(before), before });
}

function typeAfter(before: string): GitRef["type"] {
  if (before.endsWith("refs/heads/")) return "branch";
  return before.endsWith("refs/tags/") ? "tag" : undefined;
}

function located(url: string | undefined, version: YamlNode, git: GitRef): GitLocation {
  return { ...locateRepository(url), pin: { version, git } };
}

export function locateRepository(url: string | undefined): ChartLocation {
  const [, repository] = REPOSITORY.exec(url ?? "") ?? [];
  if (repository) return { chart: lastPart(repository), origin: { kind: "github", repository } };
  const skipReason = url
    ? "its repository is not on github.com, nor on the Gitea of GITEA_URL"
    : "its repository's URL is missing or computed";
  return { chart: undefined, origin: undefined, skipReason, gitUrl: url };
}
