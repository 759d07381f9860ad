import { applyEdits, type Edit } from "./edits.ts";
import { YamlFile } from "./yaml/file.ts";
import type { YamlPath } from "./yaml/path.ts";

export function isSopsEncrypted(text: string): boolean {
  return /\bmac"?:\s*["']?ENC\[/.test(text) && /^\uFEFF?(sops|\s*"sops"):/m.test(text);
}

/** The `sops set` commands that give the values which these edits would have given. */
export function sopsCommands(path: string, text: string, edits: readonly Edit[]): string[] {
  const [before, after] = [text, applyEdits(text, edits, path)].map((version) =>
    new YamlFile(path, version).documents.flatMap((document, index) =>
      [...document.walk()].flatMap(([node, at]) =>
        node.text === undefined ? [] : [{ id: JSON.stringify([index, at]), at, value: node.text }],
      ),
    ),
  );
  const old = new Map(before?.map(({ id, value }) => [id, value]));
  return (after ?? [])
    .filter(({ id, value }) => old.get(id) !== value)
    .map(({ at, value }) => sopsSet(path, at, value));
}

export function sopsSet(path: string, at: YamlPath, value: unknown): string {
  const index = at.map((step) => `[${JSON.stringify(step)}]`).join("");
  return ["sops", "set", path, index, JSON.stringify(value)].map(shellWord).join(" ");
}

export function shellWord(word: string): string {
  return /^\w[\w./-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
