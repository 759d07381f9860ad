export type Macros = Readonly<Record<string, string>>;

const MACRO = /%%(\w+)%%|%RELEASE%/g;
/** OBS's macros are in capitals; `%%d%%` belongs to a printf. */
const OBS_MACRO = /%%([A-Z][A-Z\d_]+)%%|%RELEASE%/g;

/** Fills in the macros that have a value, and leaves the rest. */
export function fillKnownMacros(text: string, macros: Macros): string {
  return text.replace(MACRO, (whole, name: string = "RELEASE") =>
    Object.hasOwn(macros, name) ? (macros[name] ?? "") : whole,
  );
}

export function firstMacro(text: string): string | undefined {
  return text.match(OBS_MACRO)?.[0];
}

/** Fills in OBS's `%%MACRO%%`s. One with no value gets a placeholder that YAML and Helm accept. */
export function fillMacros(source: string, macros: Macros = {}): string {
  const text = fillKnownMacros(source, macros);
  return text.replace(OBS_MACRO, (whole, name: string | undefined, at: number) => {
    const before = text.slice(Math.max(0, at - 12), at);
    const after = text.slice(at + whole.length, at + whole.length + 2);
    const isNumber = /^\.[\d%]/.test(after) || /(?:[\d%]\.|\bversion: ["']?)$/.test(before);
    return isNumber || !name ? "0" : `__${name}__`;
  });
}
