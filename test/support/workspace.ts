import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { runProgram } from "../../src/cli/program.ts";
import type { Finding } from "../../src/model/finding.ts";
import type { ChartChange } from "../../src/model/plan.ts";

export const CONFIG = ".github/chartwright.yml";

/** Contents by path. */
export type Files = Record<string, string | Buffer>;

export interface MirroredRelease {
  assets?: Files;
  source?: Files;
  images?: Record<string, string>;
  notes?: string;
  commit?: string;
  publishedAt?: string;
}

/** Each upstream's releases by tag, or only their tags. */
export type Releases = Record<string, Record<string, MirroredRelease> | readonly string[]>;

export interface Run {
  exit: number;
  stdout: string;
  stderr: string;
  /** Every file of the repository after the run. */
  files: Record<string, string>;
  /** The files that the run added or changed and, as `undefined`, those that it removed. */
  changed: Record<string, string | undefined>;
}

export interface JsonRun extends Run {
  json: {
    findings: Finding[];
    moves?: { upstream: string; from: string | null; to: string; pinnedBy?: string }[];
    charts?: ChartChange[];
    [key: string]: unknown;
  };
}

/** A repository and a mirror in a temporary folder, which is removed when the test ends. */
export class Workspace {
  /** Holds the repository and the mirror, and anything that must lie outside both. */
  readonly folder = mkdtempSync(join(tmpdir(), "chartwright-"));
  readonly root = join(this.folder, "repository");
  readonly mirror = join(this.folder, "mirror");
  /** The whole environment of each run. */
  env: NodeJS.ProcessEnv = {};

  constructor(files: Files = {}, releases: Releases = {}) {
    onTestFinished(() => rmSync(this.folder, { recursive: true, force: true }));
    mkdirSync(this.root);
    mkdirSync(this.mirror);
    this.write(files);
    this.publish(releases);
  }

  write(files: Files): void {
    writeFiles(this.root, files);
  }

  publish(releases: Releases): void {
    for (const [upstream, tags] of Object.entries(releases)) {
      const entries: [string, MirroredRelease][] = Array.isArray(tags)
        ? tags.map((tag) => [tag, {}])
        : Object.entries(tags);
      for (const [tag, { assets = {}, source = {}, ...release }] of entries) {
        const folder = join(this.mirror, upstream, tag);
        writeFiles(folder, { "release.json": JSON.stringify(release) });
        writeFiles(join(folder, "assets"), assets);
        writeFiles(join(folder, "source"), source);
      }
    }
  }

  /** Runs the command line with `--mirror`. */
  run(...args: string[]): Promise<Run> {
    return this.runWithoutMirror(...args, "--mirror", this.mirror);
  }

  /** Runs the command line with `--mirror` and `--json`. */
  async json(...args: string[]): Promise<JsonRun> {
    const run = await this.run(...args, "--json");
    return { ...run, json: JSON.parse(run.stdout) };
  }

  /** For upstreams on loopback servers, and for calls that reach none. */
  async runWithoutMirror(...args: string[]): Promise<Run> {
    const before = readFiles(this.root);
    const [out, err]: [string[], string[]] = [[], []];
    const exit = await runProgram(args, {
      cwd: this.root,
      env: this.env,
      stdout: { write: (text) => out.push(text) },
      stderr: { write: (text) => err.push(text) },
    });
    const after = readFiles(this.root);
    const isChanged = (path: string): boolean =>
      before.get(path)?.toString("latin1") !== after.get(path)?.toString("latin1");
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(isChanged);
    return {
      exit,
      stdout: out.join(""),
      stderr: err.join(""),
      files: Object.fromEntries([...after].map(([path, bytes]) => [path, bytes.toString()])),
      changed: Object.fromEntries(changed.map((path) => [path, after.get(path)?.toString()])),
    };
  }
}

/** A config file. An upstream that names no origin releases at `acme/<name>` on GitHub. */
export function config(upstreams: Record<string, object>, rest: object = {}): Files {
  const entries = Object.entries(upstreams).map(([name, entry]) => [
    name,
    "oci" in entry || "helm" in entry ? entry : { github: `acme/${name}`, ...entry },
  ]);
  return { [CONFIG]: stringify({ upstreams: Object.fromEntries(entries), ...rest }) };
}

/** The run failed for this one cause, showed no stack trace, and wrote nothing. */
export function expectRefusal(run: Run, cause: string | RegExp, exit = 1): void {
  expect(run.stdout + run.stderr).toMatch(cause);
  expect(run.stdout + run.stderr).not.toMatch(/\bat .*:\d+:\d+|\[failed\]|"rule": "failed"/);
  expect({ exit: run.exit, changed: run.changed }).toStrictEqual({ exit, changed: {} });
}

function writeFiles(root: string, files: Files): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

function readFiles(root: string, folder = ""): Map<string, Buffer> {
  const here = join(root, folder);
  const entries = existsSync(here) ? readdirSync(here, { withFileTypes: true }) : [];
  return new Map(
    entries.flatMap((entry): [string, Buffer][] => {
      const path = folder + entry.name;
      if (entry.isDirectory()) return entry.name === ".git" ? [] : [...readFiles(root, `${path}/`)];
      return entry.isFile() ? [[path, readFileSync(join(root, path))]] : [];
    }),
  );
}
