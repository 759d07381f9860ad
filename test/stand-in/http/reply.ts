export interface Reply {
  status: number;
  headers?: Record<string, string>;
  /** Strings and buffers are sent as they are, anything else as JSON. */
  body?: unknown;
}

export const ok = (body: unknown): Reply => ({ status: 200, body });
export const created = (body: unknown): Reply => ({ status: 201, body });

export function encode(body: unknown): Buffer {
  if (body === undefined) return Buffer.alloc(0);
  if (Buffer.isBuffer(body)) return body;
  if (typeof body === "string") return Buffer.from(body);
  // JSON.stringify has no way to write an integer above 2^53.
  const text = JSON.stringify(body, (_, value) =>
    typeof value === "bigint" ? { $integer: String(value) } : value,
  );
  return Buffer.from(text.replace(/\{"\$integer":"(\d+)"\}/g, "$1"));
}

export function isJson(body: unknown): boolean {
  return body !== undefined && typeof body !== "string" && !Buffer.isBuffer(body);
}
