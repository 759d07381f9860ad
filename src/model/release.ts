import { bareVersion, type Version } from "./version.ts";

/** What an upstream says of one of its tags. */
export interface ListedRelease {
  tag: string;
  /** Marked as a prerelease by its publisher, whatever its version says. */
  prerelease?: boolean;
  publishedAt?: string;
  notes?: string;
  url?: string;
}

export interface Release extends ListedRelease {
  version: Version;
}

/** The values of `{{tag}}` and `{{version}}`. */
export function placeholdersOf({ tag, version }: Release): Record<string, string> {
  return { tag, version: bareVersion(version) };
}
