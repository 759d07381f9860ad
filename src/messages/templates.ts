import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import Handlebars from "handlebars";
import { messageOf, Refusal } from "../model/finding.ts";
import { shorten } from "../text/lines.ts";
import { didYouMean } from "../text/nearest.ts";
import {
  codeBlock,
  codeSpan,
  escapeMarkdown,
  link,
  Markdown,
  oneLine,
  sentence,
} from "./markdown.ts";
import type { MarkdownViews, PlainViews } from "./views.ts";

const SHIPPED = fileURLToPath(new URL("../../templates", import.meta.url));
/** GitHub takes 65,536 characters; the rest is room for our marker. */
const MAX_BODY = 56_000;
const GITHUB = { name: "GitHub", configFolders: [".github"] };

/** A string in a Markdown template. Inserted, it is escaped; helpers can still get at the original. */
class Text {
  constructor(readonly raw: string) {}

  toString(): string {
    return escapeMarkdown(this.raw);
  }
}

/** All that a person reads on the forge. Files of an operator's folder replace those of their name. */
export class Templates {
  readonly #compiled = new Map<string, Handlebars.TemplateDelegate>();

  /** Templates have the forge's name as `@forge`, and the usual path of a config there as `@config`. */
  constructor(
    overrides?: string,
    private readonly forge: { name: string; configFolders: readonly string[] } = GITHUB,
  ) {
    const handlebars = Handlebars.create();
    handlebars.registerHelper({
      code: (value: unknown) => codeSpan(raw(value)),
      block: (value: unknown, language: unknown) => codeBlock(raw(value), raw(language)),
      sentence: (value: unknown) => sentence(raw(value)),
      link: (label: unknown, url: unknown) => link(String(label), raw(url)),
      indent: (value: unknown) => String(value).replace(/^/gm, "  "),
      is: (a: unknown, b: unknown) => raw(a) === raw(b),
    });
    for (const [file, path] of templateFiles(overrides)) {
      const source = new TextDecoder().decode(readFileSync(path)).replaceAll("\r\n", "\n");
      try {
        const template = handlebars.compile(handlebars.parse(source), { noEscape: true });
        this.#compiled.set(file.replace(/\.hbs$/, ""), template);
      } catch (error) {
        throw new Refusal(
          "template-invalid",
          `The template ${path} is not valid Handlebars: ${messageOf(error)}`,
        );
      }
    }
    handlebars.registerPartial(Object.fromEntries(this.#compiled));
  }

  markdown<Name extends keyof MarkdownViews>(name: Name, view: MarkdownViews[Name]): string {
    return shorten(
      this.#fill(
        name,
        mapStrings(view, (text) => text && new Text(text)),
      ).trim(),
      MAX_BODY,
    );
  }

  /** For titles and commit messages. No value can start a line of its own. */
  plain<Name extends keyof PlainViews>(name: Name, view: PlainViews[Name]): string {
    return this.#fill(name, mapStrings(view, oneLine)).trim();
  }

  #fill(name: string, view: unknown): string {
    const template = this.#compiled.get(name);
    if (!template) throw new Error(`There is no template ${name}`);
    const { name: forge, configFolders } = this.forge;
    return template(view, { data: { forge, config: `${configFolders[0]}/chartwright.yml` } });
  }
}

function templateFiles(overrides: string | undefined): Map<string, string> {
  const files = new Map(readdirSync(SHIPPED).map((file) => [file, join(SHIPPED, file)]));
  if (!overrides) return files;
  if (!existsSync(overrides))
    throw new Refusal("template-invalid", `The folder of templates ${overrides} does not exist.`);
  for (const file of readdirSync(overrides).filter((name) => name.endsWith(".hbs"))) {
    if (!files.has(file))
      throw new Refusal(
        "template-invalid",
        `${file} replaces no template.${didYouMean(file, [...files.keys()])}`,
      );
    files.set(file, join(overrides, file));
  }
  return files;
}

function raw(value: unknown): string {
  return value instanceof Text ? value.raw : String(value ?? "");
}

function mapStrings(value: unknown, convert: (text: string) => unknown): unknown {
  if (typeof value === "string") return convert(value);
  if (typeof value !== "object" || value === null || value instanceof Markdown) return value;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, convert));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapStrings(item, convert)]),
  );
}
