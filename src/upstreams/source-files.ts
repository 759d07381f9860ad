import { Refusal } from "../model/finding.ts";
import { insidePath } from "../model/tree.ts";

const MAX_FILES = 5000;
const MAX_BYTES = 100 * 1024 * 1024;

/** Refuses, before any is read, files of an upstream's source that must not be copied. */
export function requireFetchable(
  source: string,
  entries: readonly { path: string; size: number; isLink: boolean }[],
): void {
  const unsafe = entries.find(({ path, isLink }) => isLink || insidePath(path) !== path);
  if (unsafe) {
    const reason = `${source} has ${JSON.stringify(unsafe.path)}, a link or a path that is not safe to copy.`;
    throw new Refusal("path-unsafe", reason);
  }
  if (entries.length > MAX_FILES || entries.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES) {
    const reason = `More than 5,000 files or 100 MiB of ${source} would be read; narrow \`file\`.`;
    throw new Refusal("too-large", reason);
  }
}
