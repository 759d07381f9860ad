import { shorten } from "../text/lines.ts";

const MAX_REASON = 420;
const MAX_DETAIL = 2000;
const MAX_VALUE = 60;

/** What helm puts around the server's words. */
const WRAPPERS = [
  /^Error: (?:(?:INSTALLATION|UPGRADE) FAILED: )?/,
  /\d+ errors? occurred:\s*\* /g,
  /cannot patch "[^"]*" with kind \w+: (?=\S+ "[^"]*" is )/g,
  /cannot patch "[^"]*" with kind \w+: +"" is invalid: patch: /g,
  /server-side apply failed for object \S+ \S+ Kind=\w+: /g,
  /failed to create typed patch object \([^)]*\): /g,
  /(?:failed to create resource|server-side apply failed|Unable to continue with \w+): /gi,
  /unable to build kubernetes objects from (?:\w+ )?release manifest: /g,
  /resource mapping not found for name: "[^"]*" namespace: "[^"]*" from "": /g,
  /\s*ensure CRDs are installed first/g,
  /; (?:label|annotation) validation error: [^;]*/g,
  /\s*Use --debug flag.*/g,
];
/** Of a claim or a pod, the server adds a diff of its own structures. */
const DIFF = /\s*^@@ .*(?:\n[ +@-].*)*/gm;
/** Helm 4 repeats a value of the wrong type, which may be a Secret's. */
const GO_VALUE = /(?<=, got )&[\w.]*\{.*\}/g;
const SUBJECTS = [
  /cannot patch "(?<name>[^"]+)" with kind (?<kind>\w+)/,
  /for object \S*\/(?<name>\S+) \S+ Kind=(?<kind>\w+)/,
  /\b(?<kind>[A-Z]\w+)(?:\.[\w.]+)? "(?<name>[^"]+)" (?:is invalid|in namespace)/,
  /not found for name: "(?<name>[^"]+)".*?no matches for kind "(?<kind>\w+)"/,
];

export interface Complaint {
  /** One sentence. */
  reason: string;
  /** As findings name it, if helm names one. */
  resource?: string;
  /** Helm's own words, if the sentence had no room for them. */
  detail?: string;
}

export function readComplaint(text: string): Complaint {
  const bare = WRAPPERS.reduce(
    (rest, wrapper) => rest.replace(wrapper, ""),
    withoutDumps(text).replace(DIFF, ""),
  );
  const sentence = bare
    .replace(/\s+/g, " ")
    .replace(/[\s.]+$/, "")
    .trim();
  const { kind, name } = SUBJECTS.map((subject) => subject.exec(text)?.groups).find(Boolean) ?? {};
  const subject = name && !sentence.includes(`"${name}" `) ? `${kind} "${name}": ` : "";
  const isCut = sentence.length > MAX_REASON || text.search(DIFF) >= 0;
  return {
    reason: `${subject}${shorten(sentence, MAX_REASON)}.`,
    resource: kind && `${kind}/${name}`,
    detail: isCut ? shorten(withoutDumps(text), MAX_DETAIL) : undefined,
  };
}

/** The server repeats a refused value, be it a whole pod template, and gives its reason after that. */
function withoutDumps(text: string): string {
  const [start = "", ...rest] = text.replace(GO_VALUE, "another type").split("Invalid value: ");
  const pieces = rest.map((piece) => {
    const end = endOfValue(piece);
    return end > MAX_VALUE ? piece.slice(end).replace(/^: /, "") : `Invalid value: ${piece}`;
  });
  return start + pieces.join("");
}

/** Where a value in braces or quotes ends, as JSON or Go writes it; 0 for any other. */
function endOfValue(text: string): number {
  if (!/^(?:[\w.&[\]]*[{[]|"(?:\{|map\[))/.test(text)) return 0;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"|[{}[\]]/g)) {
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") depth -= 1;
    const end = index + token.length;
    if (depth === 0 && text[end] === ":") return end;
  }
  return 0;
}
