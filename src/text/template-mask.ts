import { isTemplatePath, maskActions } from "./go-template.ts";

const JINJA_TAG = String.raw`\{\{[^{]*?\}\}|\{%(?:(?!\{%)[^])*?%\}|\{#(?:(?!\{#)[^])*?#\}`;
const JINJA = new RegExp(String.raw`(?:${JINJA_TAG})(?:[ \t]*(?:${JINJA_TAG}))*`, "g");
const HELMFILE_TEMPLATE = /\.gotmpl$|(^|\/)helmfile\.(ya?ml$|d\/)/;

/** A file that its path shows to be a template, as YAML of the same length. */
export function maskTemplate(path: string, text: string): string {
  if (path.endsWith(".j2")) return maskActions(text, JINJA);
  return isTemplatePath(path) || HELMFILE_TEMPLATE.test(path) ? maskActions(text) : text;
}
