const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d+)|([numkMGTPE])|([KMGTPE])i)?$/;

/** The number that a Kubernetes quantity stands for, or NaN if it is none. */
export function amountOf(quantity: unknown): number {
  if (typeof quantity === "number") return quantity;
  const text = typeof quantity === "string" ? quantity.trim() : "";
  const [, number, exponent = "0", decimal, binary] = QUANTITY.exec(text) ?? [];
  if (binary) return Number(number) * 1024 ** " KMGTPE".indexOf(binary);
  return Number(`${number}e${decimal ? 3 * ("num kMGTPE".indexOf(decimal) - 3) : exponent}`);
}
