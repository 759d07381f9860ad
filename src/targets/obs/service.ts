import { originOnGitea } from "../../model/gitea-address.ts";
import type { Origin } from "../../model/origin.ts";
import { type FileTree, readText } from "../../model/tree.ts";
import { FileError } from "../../text/file-error.ts";
import { lineNumbers } from "../../text/lines.ts";
import { locateRepository } from "../gitops/git-ref.ts";

/** Text as it stands in a file. */
export interface PlacedText {
  text: string;
  start: number;
  end: number;
  line: number;
}

/** One `<service>` of an Open Build Service `_service` file. */
export interface ObsService {
  name: string;
  params: ReadonlyMap<string, PlacedText>;
}

const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

export async function readServices(tree: FileTree, file: string): Promise<ObsService[]> {
  const written = await readText(tree, file);
  const text = written.replace(/<!--.*?(?:-->|$)/gs, (comment) => " ".repeat(comment.length));
  if (!/<services\s*\/>|<\/services\s*>/.test(text))
    throw new FileError("has no whole `<services>` element; correct the XML.", file);
  const lineAt = lineNumbers(written);
  const services: { name: string; params: Map<string, PlacedText> }[] = [];
  for (const match of text.matchAll(/<(service|param)\s([^<>]*)>([^<]*)/dg)) {
    const [, element, attributes = "", content = ""] = match;
    const name = /(?:^|\s)name\s*=\s*["']([^"']*)/.exec(attributes)?.[1] ?? "";
    if (element === "service") services.push({ name, params: new Map() });
    if (element === "service" || !content.trim()) continue;
    const start = (match.indices?.[3]?.[0] ?? 0) + content.search(/\S/);
    const value = content
      .trim()
      .replace(/&(lt|gt|amp|quot|apos);/g, (all, own: string) => ENTITIES[own] ?? all);
    services.at(-1)?.params.set(name, {
      text: value,
      start,
      end: start + content.trim().length,
      line: lineAt(start),
    });
  }
  return services;
}

export function fetchesSource({ name }: ObsService): boolean {
  return name === "obs_scm" || name === "tar_scm";
}

export function serviceOrigin({ params }: ObsService, giteaUrl?: string): Origin | undefined {
  const url = params.get("url")?.text;
  return locateRepository(url).origin ?? originOnGitea(url, giteaUrl);
}

/**
 * The version that the service gives a tag, or nothing where that takes the commit itself. One that
 * sets no version leaves the spec to people, who write the tag without its `v`.
 */
export function derivedVersion(
  { params }: ObsService,
  tag: string,
  bare: string,
): string | undefined {
  const [version = "_auto_", format, pattern, replacement = "\\1"] = [
    "version",
    "versionformat",
    "versionrewrite-pattern",
    "versionrewrite-replacement",
  ].map((name) => params.get(name)?.text);
  if (version !== "_auto_" || !format) return forRpm(bare);
  const formatted = format.replaceAll("@PARENT_TAG@", () => tag).replaceAll("@TAG_OFFSET@", "0");
  if (!format.includes("@PARENT_TAG@") || formatted.includes("%")) return undefined;
  if (!pattern) return forRpm(formatted);
  const form = formatted.length <= MAX_REWRITTEN ? simplePattern(pattern) : undefined;
  const groups = replacement.replaceAll("$", "$$$$").replace(/\\(?:(\d)|g<(\d)>)/g, "$$0$1$2");
  return form && forRpm(formatted.replace(form, groups));
}

function forRpm(version: string): string {
  return version.replace(/[-:]/g, "");
}

const MAX_REWRITTEN = 40;
const SIMPLE = /^(?:(?:\\[dw.+-]|\[\^?[\w.+\\-]{1,40}\]|[\w./~@-])[*+?]?|\)\??|[(^$])+$/;

/** Only a pattern that cannot run for long: no alternatives, no repeated group and few repeats. */
function simplePattern(pattern: string): RegExp | undefined {
  const repeats = pattern.match(/(?<!\\)[*+?]/g)?.length ?? 0;
  if (pattern.length > 100 || repeats > 6 || !SIMPLE.test(pattern)) return undefined;
  try {
    return new RegExp(pattern, "g");
  } catch {
    return undefined;
  }
}
