/** A way in which Kubernetes wants a string written. */
export interface Format {
  longest: number;
  pattern: RegExp;
  /** Ends the sentence "… must be". */
  words: string;
}

const LABEL = "[a-z\\d](?:[a-z\\d-]*[a-z\\d])?";
const SUBDOMAIN = `${LABEL}(?:\\.${LABEL})*`;
const WORD = "[A-Za-z\\d](?:[\\w.-]{0,61}[A-Za-z\\d])?";
const METADATA_FIELD = "metadata\\.(?:name|namespace|uid|(?:labels|annotations)\\['.+'\\])";
const ENDS = "with a letter or digit at each end";

const format = (longest: number, source: string, words: string): Format => ({
  longest,
  pattern: new RegExp(`^(?:${source})$`),
  words,
});

// biome-ignore format: a table
export const FORMATS = {
  label: format(63, LABEL, `lower-case letters, digits and "-", ${ENDS}`),
  serviceName: format(63, `(?=[a-z])${LABEL}`, 'lower-case letters, digits and "-", from a letter to a letter or digit'),
  subdomain: format(253, SUBDOMAIN, `lower-case letters, digits, "-" and ".", ${ENDS}`),
  host: format(253, `(?:\\*\\.)?${SUBDOMAIN}`, "a host's name in lower case, with no port"),
  segment: format(Infinity, "[^/%]+", 'free of "/" and "%"'),
  labelKey: format(317, `(?:${SUBDOMAIN}/)?${WORD}`, "a word of at most 63 characters, after an optional domain and slash"),
  labelValue: format(63, `(?:${WORD})?`, `letters, digits, "-", "_" and ".", ${ENDS}`),
  dataKey: format(253, "[\\w.-]+", 'letters, digits, "-", "_" and "."'),
  portName: format(15, `(?=.*[a-z])(?!.*--)${LABEL}`, 'lower-case letters, digits and "-", with a letter among them'),
  variable: format(Infinity, "[ -<>-~]+", 'printable ASCII with no "="'),
  percentage: format(Infinity, "\\d+%", "a number with no quotes, or a percentage"),
  path: format(Infinity, "/.*", "an absolute path"),
  relativePath: format(Infinity, "(?!/|(?:.*/)?\\.\\.(?:/|$)).*", 'a relative path with no ".."'),
  cidr: format(Infinity, "[\\dA-Fa-f.:]+/\\d+", "a range of addresses, such as 10.0.0.0/8"),
  variableField: format(Infinity, `${METADATA_FIELD}|spec\\.(?:nodeName|host|serviceAccountName)|status\\.(?:host|pod)IPs?`, "a field that a variable can hold, such as status.podIP"),
  fileField: format(Infinity, `${METADATA_FIELD}|metadata\\.(?:labels|annotations)`, "a field of the pod's metadata"),
  schedule: format(Infinity, "\\s*(?:(?:CRON_)?TZ=\\S+\\s+)?(?:@\\w.*|(?:\\S+\\s+){4}\\S+)\\s*", "five fields, as in a crontab"),
} satisfies Record<string, Format>;

/** What is wrong with a string. Anything else is the schema's to refuse. */
export function formatProblem(
  value: unknown,
  { longest, pattern, words }: Format,
): string | undefined {
  // An Open Build Service macro with no value stands as `__MACRO__`.
  if (typeof value !== "string" || /__[A-Z][A-Z\d_]{0,80}__/.test(value)) return undefined;
  if (value.length > longest) return `is longer than ${longest} characters`;
  return pattern.test(value) ? undefined : `must be ${words}`;
}
