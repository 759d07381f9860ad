import { stringify } from "yaml";
import { CONFIG, type Files, type Workspace } from "./workspace.ts";

export const OWL_IMAGE = "ghcr.io/acme/owl";
export const FOX_IMAGE = "ghcr.io/acme/fox";

export const discovering = (rest: object = {}): Files => ({
  [CONFIG]: stringify({ discover: true, ...rest }),
});

export const runs = (...images: string[]) =>
  `containers:\n${images.map((image) => `  - image: ${image}\n`).join("")}`;

/** Each reference that `outdated` lists, as `file:line state`, and then as it is in the JSON. */
export async function referencesOf(workspace: Workspace, ...flags: string[]) {
  const { json, exit } = await workspace.json("outdated", ...flags);
  const all = json.references as {
    file: string;
    line: number;
    state: string;
    source: string;
    reason?: string;
  }[];
  return {
    states: all.map(({ file, line, state }) => `${file}:${line} ${state}`),
    all,
    json,
    exit,
  };
}
