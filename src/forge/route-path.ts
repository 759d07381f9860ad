import { Refusal } from "../model/finding.ts";

/** A tag, a branch or a file, as part of a route of a forge's API. */
export function routePath(path: string): string {
  // A URL resolves these, which would take the token to another part of the API.
  if (/(^|\/)\.\.(\/|$)/.test(path))
    throw new Refusal(
      "path-unsafe",
      `${path} is no tag or file of a repository; remove the \`..\`.`,
    );
  return path.split("/").map(encodeURIComponent).join("/");
}
