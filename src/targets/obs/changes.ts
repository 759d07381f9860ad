import { ifReadable } from "../../model/finding.ts";
import { type FileTree, readText, requireFile, type TreeFile } from "../../model/tree.ts";
import { lineEnding, withoutBom } from "../../text/lines.ts";
import type { RewriteInput } from "../target.ts";

const RULE = "-".repeat(67);
/** `.invalid` is reserved, so it names nobody's mailbox. */
const DEFAULT_AUTHOR = "Chartwright <chartwright@noreply.invalid>";

/** The `.changes` file with an entry for the version on top, unless it has one there. */
export async function withChangesEntry(
  tree: FileTree,
  file: string,
  version: string,
  { release, time, changesAuthor = DEFAULT_AUTHOR }: RewriteInput,
): Promise<TreeFile> {
  const [old, text] = [await requireFile(tree, file), await readText(tree, file)];
  const subject = `- Update to version ${version}:`;
  if (!time || topEntry(text).subject === subject) return old;
  const { now, proposed } = time;
  const before =
    proposed && (await ifReadable(async () => topEntry(await readText(proposed, file))));
  const date = (before?.subject === subject && before.date) || changesDate(now);
  const detail = release.url
    ? `Release notes: ${release.url}`
    : `The upstream's tag is ${release.tag}.`;
  const entry = [RULE, `${date} - ${changesAuthor}`, "", subject, `  * ${detail}`, "", ""];
  const start = text.length - withoutBom(text).length;
  return {
    ...old,
    bytes: Buffer.from(text.slice(0, start) + entry.join(lineEnding(text)) + text.slice(start)),
  };
}

function topEntry(text: string): { date?: string; subject?: string } {
  const [, head = "", , subject] = withoutBom(text).split(/\r?\n/, 4);
  return { date: /^(.+? \d{4}) - /.exec(head)?.[1], subject };
}

/** As `osc vc` writes it: `Tue Aug 04 09:00:00 UTC 2026`. */
function changesDate(now: Date): string {
  const [weekday, day, month, year, clock] = now.toUTCString().split(/,? /);
  return `${weekday} ${month} ${day} ${clock} UTC ${year}`;
}
