import { originOnGitea } from "../model/gitea-address.ts";
import { chartOrigin, type Origin } from "../model/origin.ts";
import { readTag } from "../model/read-tag.ts";
import { isForgeFile } from "../model/tree.ts";
import { VERSION_IN_TEXT } from "../model/version.ts";
import { shorten } from "../text/lines.ts";

/** A version whose source a `# renovate:` comment names, on its own line or the one above. */
export interface CommentedVersion {
  origin: Origin | undefined;
  /** The `tag` pattern that the comment's `extractVersion` amounts to. */
  tag?: string;
  line: number;
  held: string;
  /** Each place on the line that spells it. */
  spans: { start: number; end: number }[];
  digest?: { start: number; end: number };
  skipReason?: string;
}

const COMMENT = /(?:^|(?<=\s))#+\s*renovate:[ \t]*(\S.*)/;
const GITHUB = ["github", "github-releases", "github-tags"];
const GITEA = ["gitea-releases", "gitea-tags"];
const SOURCES = [...GITHUB, ...GITEA, "docker", "helm", "image"];

export function mayHaveComments(path: string): boolean {
  const isText =
    /\.(ya?ml|j2|tpl|gotmpl|sh|env|tf|tfvars|toml|mk)$|(^|\/|\.)(Makefile|(Docker|Container)file(\.[\w-]+)?)$/;
  return isText.test(path) && !isForgeFile(path);
}

export function commentedVersions(text: string, giteaUrl?: string): CommentedVersion[] {
  const found: CommentedVersion[] = [];
  let [start, waiting]: [number, string | undefined] = [0, undefined];
  for (const [at, line] of text.split("\n").entries()) {
    const comment = COMMENT.exec(line)?.[1];
    const code = line.replace(/(^\uFEFF?|\s)#.*|\r$/s, "");
    const said: string | undefined = comment ?? waiting;
    waiting = code.trim() ? undefined : said;
    const version = said && code.trim() && code.length < 2000 && versionIn(code, start);
    if (version) {
      const source = sourceIn(said, giteaUrl);
      found.push({
        line: at + 1,
        ...version,
        ...source,
        skipReason: source.skipReason ?? version.skipReason,
      });
    }
    start += line.length + 1;
  }
  return found;
}

type Spelled = Pick<CommentedVersion, "held" | "spans" | "digest" | "skipReason">;

function versionIn(code: string, offset: number): Spelled | undefined {
  const digestAt = code.search(/(?<=@)sha256:[0-9a-f]{64}/);
  const digest =
    digestAt === -1 ? undefined : { start: offset + digestAt, end: offset + digestAt + 71 };
  const before = digestAt === -1 ? code : code.slice(0, digestAt - 1);
  const [, value] = /(?:: +|= *)(?:&\S+ +)?["']?([^\s"']+)["']?[\s,\\]*$/.exec(before) ?? [];
  if (value && readTag(value).version?.numbers.length) {
    const start = offset + before.lastIndexOf(value);
    return { held: value, spans: [{ start, end: start + value.length }], digest };
  }
  const all = [...before.matchAll(new RegExp(VERSION_IN_TEXT, "g"))].filter(([text]) =>
    /\d\.\d/.test(text),
  );
  const [first] = all;
  if (!first) return undefined;
  const isOne = all.every(([text]) => text.replace(/^v/, "") === first[0].replace(/^v/, ""));
  return {
    held: first[0],
    spans: all.map(({ 0: text, index }) => ({
      start: offset + index,
      end: offset + index + text.length,
    })),
    digest,
    skipReason: isOne
      ? undefined
      : "its line has several versions; write an upstream with a `text` target",
  };
}

function sourceIn(
  comment: string,
  giteaUrl: string | undefined,
): Pick<CommentedVersion, "origin" | "tag" | "skipReason"> {
  const fields = new Map(
    Array.from(comment.matchAll(/([\w-]+)=["']?([^\s"']+)/g), ([, key = "", value = ""]) => [
      key,
      value,
    ]),
  );
  const source =
    fields.get("datasource") ??
    SOURCES.find((key) => fields.has(key)) ??
    [...fields.keys()][0] ??
    "";
  const name =
    ["packageName", "lookupName", "depName", source]
      .map((key) => fields.get(key))
      .find((value) => value) ?? "";
  const registry = fields.get("registryUrl") ?? fields.get("registry");
  const origin = GITEA.includes(source)
    ? giteaOriginIn(name, giteaUrl, registry)
    : originIn(source, name, registry);
  if (!origin)
    return {
      origin,
      skipReason: `its comment names no image, chart or repository on GitHub or Gitea, but ${shorten(`${source} ${name}`, 80)}`,
    };
  const extract = fields.get("extractVersion") ?? "(?<version>.*)";
  const [, prefix] =
    /^\^?((?:[\w/-]|\\[./-])*?)(?:v\??)?\(\?<version>v?\??\.[*+]\??\)\$?$/.exec(extract) ?? [];
  if (prefix === undefined)
    return {
      origin,
      skipReason:
        "its comment's `extractVersion` is more than a prefix; write an upstream with a `tag` pattern",
    };
  return { origin, tag: prefix ? `${prefix.replaceAll("\\", "")}{{version}}` : undefined };
}

/** With no registry, Renovate asks gitea.com. */
function giteaOriginIn(
  name: string,
  giteaUrl: string | undefined,
  registry = "https://gitea.com",
): Origin | undefined {
  const site = registry.replace(/(\/api\/v1)?\/?$/, "");
  const own = originOnGitea(`${site}/${name}`, giteaUrl);
  const [, host] = /^https:\/\/([\w-]+(?:\.[\w-]+)+(?::\d+)?)$/.exec(site) ?? [];
  const other = host && URL.canParse(site) && originOnGitea(`${site}/${name}`, site);
  const origin = own ?? (other ? { ...other, host } : undefined);
  return origin?.repository === name ? origin : undefined;
}

function originIn(source: string, name: string, registry: string | undefined): Origin | undefined {
  if (GITHUB.includes(source))
    return !registry && /^[\w-]+\/(?!\.+$)[\w.-]+$/.test(name)
      ? { kind: "github", repository: name }
      : undefined;
  if (source === "helm") return registry ? chartOrigin(registry, name) : undefined;
  if (source !== "docker" && source !== "image") return undefined;
  const host = registry?.replace(/^\w+:\/\/|\/$/g, "");
  return chartOrigin(`oci://${host && !name.startsWith(`${host}/`) ? `${host}/` : ""}${name}`);
}
