import { Refusal } from "../model/finding.ts";
import { shorten } from "../text/lines.ts";
import { isSopsEncrypted } from "../text/sops.ts";
import type { YamlNode } from "../text/yaml/node.ts";
import { setScalar } from "../text/yaml/splice.ts";
import type { Upstream } from "../upstreams/upstream.ts";
import type { Reference } from "./target.ts";

/** A YAML value that is a version and nothing more, or is still to be given one. */
export function scalarReference(node: YamlNode, name: string, upstream: Upstream): Reference {
  const { line, text } = node;
  const file = node.file.path;
  const version = text ? upstream.readVersion(text) : undefined;
  const isEncrypted = text?.startsWith("ENC[") && isSopsEncrypted(node.file.text);
  if (!version && text !== "" && text !== "latest" && !isEncrypted) {
    const found = text === undefined ? "a map or list" : JSON.stringify(shorten(text, 80));
    const reason = `${name} is ${found}, not a version; to move a version within other text, use a \`text\` target.`;
    throw new Refusal("target-unmatched", reason, { file, line });
  }
  return {
    file,
    line,
    version,
    rewrite: async ({ formatLike }) => ({ edits: [setScalar(node, formatLike(version))] }),
  };
}
