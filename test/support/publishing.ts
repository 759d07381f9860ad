import { onTestFinished } from "vitest";
import { parse } from "yaml";
import { readArchive } from "../../src/charts/archive.ts";
import { sha256 } from "../../src/net/parse-answer.ts";
import { readObject } from "../stand-in/git/objects.ts";
import { findEntry } from "../stand-in/git/trees.ts";
import type { Edits, Repository } from "../stand-in/github.ts";
import { basicCredentials, listen } from "../stand-in/http/listener.ts";
import type { Reply } from "../stand-in/http/reply.ts";
import { type Exchange, Traffic } from "../stand-in/http/traffic.ts";
import type { world } from "./app.ts";
import { config } from "./workspace.ts";

export type World = Awaited<ReturnType<typeof world>>;

export const RELEASE_AND_INDEX = { githubRelease: {}, index: {} };

export const publishing = (publish: object = RELEASE_AND_INDEX, rest: object = {}) =>
  config({}, { publish, ...rest });

/** A chart in the folder of its name, whose one template shows its version. */
export const chart = (name: string, version: string, more = "") => ({
  [`${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n${more}`,
  [`${name}/templates/about.yaml`]:
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\ndata:\n  version: {{ .Chart.Version | quote }}\n",
});

export const dependsOn = (name: string, version: string, repository = `file://../${name}`) =>
  `dependencies:\n  - name: ${name}\n    version: ${version}\n    repository: ${repository}\n`;

/** A person's pull request, merged, and all that the App then does. */
export async function mergeEdits(w: World, edits: Edits, title = "Change the charts") {
  const head = `work-${w.charts.pulls.length}`;
  w.github.holdDeliveries();
  await w.charts.commit(head, edits);
  const pull = await w.charts.openPull({ head, title });
  await w.charts.merge(pull.number);
  await w.after(w.github.releaseDeliveries());
  return pull;
}

export const tags = ({ releases }: Repository) =>
  releases.map(({ tag, draft }) => (draft ? `${tag} (draft)` : tag));

interface Entry {
  version: string;
  digest: string;
  created: string;
  urls: string[];
}

export async function indexOf(repository: Repository): Promise<Record<string, Entry[]>> {
  if (!repository.tip("gh-pages")) return {};
  return parse(await repository.read("gh-pages", "index.yaml")).entries;
}

export async function indexed(repository: Repository): Promise<string[]> {
  return Object.entries(await indexOf(repository)).flatMap(([name, entries]) =>
    entries.map(({ version }) => `${name}-${version}`),
  );
}

export function archiveOf({ releases }: Repository, tag: string): Buffer {
  return releases.find((release) => release.tag === tag)?.assets[0]?.bytes ?? Buffer.alloc(0);
}

export async function filesOf(archive: Buffer): Promise<Record<string, string>> {
  const files = await readArchive(archive, "The archive");
  return Object.fromEntries([...files].map(([path, { bytes }]) => [path, bytes.toString()]));
}

/** Serves the `gh-pages` branch as GitHub Pages would, until the test ends. */
export async function servePages(repository: Repository): Promise<string> {
  const { host, close } = await listen(async ({ url }) => {
    const path = decodeURIComponent(url.pathname.slice(1));
    const entry =
      repository.tip("gh-pages") &&
      findEntry(repository.gitDir, await repository.git("rev-parse", "gh-pages^{tree}"), path);
    return entry
      ? { status: 200, body: readObject(repository.gitDir, entry.sha) }
      : { status: 404 };
  });
  onTestFinished(close);
  return `http://${host}`;
}

/** The least of a registry that takes pushes, for tests that inject faults or need a login. */
export async function startWritableRegistry(password?: string) {
  const stored = new Map<string, Buffer>();
  const traffic = new Traffic<Exchange>();
  const { host, close } = await listen(({ method, url, headers, bytes }) => {
    const path = url.pathname;
    return traffic.pass({ method, path, query: {}, headers, status: 0 }, (): Reply => {
      if (basicCredentials(headers.authorization)?.password !== password)
        return { status: 401, headers: { "www-authenticate": 'Basic realm="charts"' } };
      if (method === "POST") return { status: 202, headers: { location: `${path}1` } };
      if (method === "PUT") {
        stored.set(path.replace("uploads/1", url.searchParams.get("digest") ?? ""), bytes);
        return { status: 201 };
      }
      const body = stored.get(path);
      if (!body) return { status: 404 };
      return { status: 200, body, headers: { "docker-content-digest": sha256(body) } };
    });
  });
  onTestFinished(close);
  const pushed = () =>
    [...stored.keys()]
      .filter((path) => path.includes("/manifests/"))
      .map((path) => path.slice(4).replace("/manifests/", ":"));
  return { host, stored, traffic, pushed };
}
