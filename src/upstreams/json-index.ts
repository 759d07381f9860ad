const [QUOTE, BACKSLASH] = [0x22, 0x5c];
const OPENING = new Set(Buffer.from("[{"));
const CLOSING = new Set(Buffer.from("]}"));
/** Outside a string, these show YAML in brackets: a comment, a single quote, an anchor. */
const NOT_JSON = new Set(Buffer.from("#'&*"));
const CHART_KEY = /^,?\s*"([^"\\]*)"\s*:\s*$/;

/** Each chart's list in an index that is JSON, found without parsing. Nothing for another form. */
export function jsonChartBlocks(bytes: Buffer): Map<string, Buffer> | undefined {
  if (!/^\s*\{\s*"/.test(bytes.toString("utf8", 0, 4096))) return undefined;
  const blocks = new Map<string, Buffer>();
  let [depth, lastString, chartEnd, listStart, isInEntries] = [0, 0, 0, 0, false];
  for (let at = 0; at < bytes.length; at += 1) {
    const byte = bytes[at] ?? 0;
    if (byte === QUOTE) {
      lastString = at;
      for (at += 1; at < bytes.length && bytes[at] !== QUOTE; at += 1)
        if (bytes[at] === BACKSLASH) at += 1;
    } else if (OPENING.has(byte)) {
      depth += 1;
      if (depth === 3) listStart = at;
      if (depth !== 2) continue;
      isInEntries = /^"entries"\s*:\s*\{$/.test(
        bytes.toString("latin1", Math.max(lastString, at - 100), at + 1),
      );
      if (isInEntries) blocks.clear();
      chartEnd = at + 1;
    } else if (CLOSING.has(byte)) {
      depth -= 1;
      if (depth === 0) return blocks.size > 0 ? blocks : undefined;
      if (!isInEntries || depth > 2) continue;
      const between = bytes.toString("utf8", chartEnd, depth === 2 ? listStart : at);
      if (depth === 1 && between.trim() === "") continue;
      const [, name] = CHART_KEY.exec(between.trim()) ?? [];
      if (name === undefined) return undefined;
      blocks.set(name, bytes.subarray(listStart, at + 1));
      chartEnd = at + 1;
    } else if (NOT_JSON.has(byte)) return undefined;
  }
  return undefined;
}
