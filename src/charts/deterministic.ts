import { mapActions } from "../text/go-template.ts";

const STRING = String.raw`"(?:[^"\\]|\\.)*"|\x60[^\x60]*\x60`;
const RANDOM_TEXT = String.raw`rand(?:AlphaNum|Alpha|Numeric|Ascii|Bytes)\b(?:\s+(\d+)\b)?`;
const SALTED = "shuffle|bcrypt|htpasswd|encryptAES|genPrivateKey";
const CERTIFICATE = "gen(?:CA|SelfSignedCert|SignedCert)(?:WithKey)?|buildCustomCert";
const OTHERS = String.raw`(?:now|uuidv4|randInt|${SALTED}|${CERTIFICATE}|\$?\w*\.Release\.Revision)\b`;
const UNREPEATABLE = new RegExp(
  String.raw`${STRING}|(?<![\w.$)])(?:${RANDOM_TEXT}|${OTHERS})`,
  "g",
);
const TIMES = { 1: "2001-1-1T01:1:1", 2: "2002-2-2T02:2:2" };
const UUID = "xxxxxxxx-xxxx-4xxx-xxxx-xxxxxxxxxxxx";

/** Two fixed outcomes of all that differs from one upgrade to the next. */
export type Seed = 1 | 2;

/** Rewrites the calls that give random text, keys, the time or the revision, so that they give `seed`. */
export function makeDeterministic(template: string, seed: Seed): string {
  // Backquotes, since an action in a values file may stand inside either of YAML's quotes.
  const letter = seed === 1 ? "x" : "y";
  const fix = (call: string, length?: string): string => {
    if (/^["`]/.test(call)) return call;
    if (call === "now") return `(toDate \`2006-1-2T15:4:5\` \`${TIMES[seed]}\`)`;
    if (call === "uuidv4") return `\`${UUID.replaceAll("x", letter)}\``;
    if (call === "randInt") return seed === 1 ? "min" : "max";
    if (SALTED.split("|").includes(call)) return "print";
    // `dict` takes the call's own arguments as further keys, which nothing reads.
    if (/^(gen|build)/.test(call)) return "dict `Cert` `certificate` `Key` `key`";
    if (call.endsWith("Revision")) return `(int ${seed})`;
    const character = call.startsWith("randNumeric") ? seed : letter;
    return length
      ? `repeat ${length} \`${character}\``
      : `printf \`${String(character).repeat(30)}%v\``;
  };
  return mapActions(template, (action) => action.replace(UNREPEATABLE, fix));
}
