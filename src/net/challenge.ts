/** A scheme's name, or one of its fields. A quoted value may hold commas and escaped quotes. */
const PART = /([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

/** The fields of each challenge in `WWW-Authenticate`, by its scheme. Names are in lower case. */
export function parseChallenges(header: string): Map<string, Map<string, string>> {
  const challenges = new Map<string, Map<string, string>>();
  let fields = new Map<string, string>();
  for (const [, word = "", quoted, bare] of header.matchAll(PART)) {
    const [name, value] = [word.toLowerCase(), quoted?.replace(/\\(.)/g, "$1") ?? bare];
    if (value !== undefined) fields.set(name, value);
    else {
      fields = new Map();
      if (!challenges.has(name)) challenges.set(name, fields);
    }
  }
  return challenges;
}
