export type YamlPath = readonly (string | number)[];

/** Reads `a.b[0]["c.d"]`. */
export function parseYamlPath(text: string): YamlPath | undefined {
  const steps = /(?:^|(?<!^)\.)([^.[\]]+)|\.?\[(?:(\d+)|"([^"]*)"|'([^']*)')\]/gy;
  const matches = [...text.matchAll(steps)];
  if (text === "" || matches.map(([step]) => step).join("") !== text) return undefined;
  return matches.map(([, key, index, double, single]) => key ?? double ?? single ?? Number(index));
}

export function formatYamlPath(path: YamlPath): string {
  const format = (step: string | number, index: number): string => {
    if (typeof step === "number") return `[${step}]`;
    if (/[.[\]]/.test(step)) return `["${step}"]`;
    return index === 0 ? step : `.${step}`;
  };
  return path.map(format).join("");
}
