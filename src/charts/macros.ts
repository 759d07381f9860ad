export type Macros = Readonly<Record<string, string>>;

/** Fills in OBS's `%%MACRO%%`s. One with no value gets a placeholder that YAML and Helm accept. */
export function fillMacros(text: string, macros: Macros = {}): string {
  const fill = (whole: string, name: string, at: number): string => {
    if (Object.hasOwn(macros, name)) return macros[name] ?? "";
    // `%%d%%` belongs to a printf.
    if (!/^[A-Z][A-Z\d_]+$/.test(name)) return whole;
    const before = text.slice(Math.max(0, at - 12), at);
    const after = text.slice(at + whole.length, at + whole.length + 2);
    const isNumber = /^\.[\d%]/.test(after) || /(?:[\d%]\.|\bversion: ["']?)$/.test(before);
    return isNumber ? "0" : `__${name}__`;
  };
  return text.replace(/%%(\w+)%%/g, fill).replaceAll("%RELEASE%", macros.RELEASE ?? "0");
}
