import type { Finding } from "../model/finding.ts";
import { shorten } from "../text/lines.ts";
import type { ReviewView } from "./views.ts";

const SHOWN_AT_LEAST = 5;

const SHOWN_AT_MOST = 12;

/** Characters, for all of a review's findings and for its images. */
const ROOM = { findings: 14_000, images: 4000 };

/** For the `review` template: a verdict, the few lines that matter, and the rest to be folded. */
export function reviewView({
  findings,
  images,
  isEqual = false,
}: {
  findings: readonly Finding[];
  images: readonly string[];
  isEqual?: boolean;
}): ReviewView {
  const count = (severity: Finding["severity"]): number =>
    findings.filter((found) => found.severity === severity).length;
  const [errors, warnings, notes] = [count("error"), count("warning"), count("note")];
  const shown = Math.min(Math.max(errors + warnings, SHOWN_AT_LEAST), SHOWN_AT_MOST);
  let room = ROOM.findings;
  const folded = findings
    .filter(({ detail }, index) => detail || index >= shown)
    .map((found) => ({ ...found, detail: found.detail && shorten(found.detail, 1200) }))
    .filter(({ message, detail = "" }) => {
      room -= message.length + detail.length;
      return room > 0;
    });
  const listed = findings
    .slice(shown)
    .filter(({ message }) => folded.some((found) => found.message === message));
  const counts = Object.entries({ error: errors, warning: warnings, note: notes }).filter(
    ([, number]) => number > 0,
  );
  return {
    isEqual,
    errors,
    warnings,
    counts: counts
      .map(([word, number]) => `${number} ${word}${number === 1 ? "" : "s"}`)
      .join(", "),
    shown: findings.slice(0, shown).map((found) => ({ ...found, detail: undefined })),
    folded,
    more: Math.max(findings.length - shown, 0),
    leftOut: Math.max(findings.length - shown - listed.length, 0),
    images: shorten(images.join("\n"), ROOM.images),
  };
}
