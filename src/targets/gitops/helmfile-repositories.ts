import type { YamlFile } from "../../text/yaml/file.ts";
import type { YamlNode } from "../../text/yaml/node.ts";
import { literal } from "./manifests.ts";
import { besideFile } from "./scan.ts";

/** What one file says, in all of its documents. */
export interface HelmfileState {
  file: string;
  /** Each repository's `url` by its name, with `oci://` where it says `oci: true`. */
  repositories: Map<string, string | undefined>;
  bases: string[];
}

export function helmfileState({ path, documents }: YamlFile): HelmfileState {
  const listed = (key: string): YamlNode[] =>
    documents.flatMap((root) => root.get(key)?.items ?? []);
  const repositories = listed("repositories").map((entry): [string, string | undefined] => {
    const url = literal(entry.get("url"));
    const isRegistry = url && entry.textAt("oci") === "true";
    return [entry.textAt("name") ?? "", isRegistry ? `oci://${url.replace(/^\w+:\/\//, "")}` : url];
  });
  const bases = listed("bases").flatMap((entry) => besideFile(path, literal(entry)) ?? []);
  return { file: path, repositories: new Map(repositories), bases };
}

/** Helm keeps one list of repositories, so a file may use what another helmfile declares. */
export class HelmfileRepositories {
  readonly #states: Map<string, HelmfileState>;
  readonly #anywhere = new Map<string, Set<string | undefined>>();

  constructor(states: readonly HelmfileState[], withReleases: ReadonlySet<string>) {
    this.#states = new Map(states.map((state) => [state.file, state]));
    const bases = new Set(states.flatMap((state) => state.bases));
    for (const { file, repositories } of states) {
      if (!withReleases.has(file) && !bases.has(file) && !/helmfile/i.test(file)) continue;
      for (const [name, url] of repositories)
        this.#anywhere.set(name, (this.#anywhere.get(name) ?? new Set()).add(url));
    }
  }

  /** The URL of the file's own repository of that name, or of a base's, or else all that have it. */
  urlsOf(name: string, file: string): ReadonlySet<string | undefined> {
    const pending = new Set([file]);
    for (const path of pending) {
      const state = this.#states.get(path);
      if (state?.repositories.has(name)) return new Set([state.repositories.get(name)]);
      for (const base of state?.bases.toReversed() ?? []) pending.add(base);
    }
    return this.#anywhere.get(name) ?? new Set();
  }
}
