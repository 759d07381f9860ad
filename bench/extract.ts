import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import { inScratch } from "./clones.ts";

/** A reference as Renovate reads it, with its source spelled as Chartwright's. */
export interface Extracted {
  file: string;
  source: string;
  held: string | undefined;
  digest: string | undefined;
}

const FOR_ALL_YAML = ["helm-values", "flux", "argocd", "kubernetes", "helmfile", "fleet"];
const CONFIG = {
  enabledManagers: [...FOR_ALL_YAML, "helmv3", "helm-requirements", "kustomize"],
  ...Object.fromEntries(
    FOR_ALL_YAML.map((name) => [name, { managerFilePatterns: ["/\\.ya?ml$/"] }]),
  ),
};

/** What Renovate makes of an empty tag, and of a template's. */
const NO_VERSION = /^(undefined|null)$|\{\{/;

const text = z.coerce.string().nullish();
const dependency = z.object({
  depName: text,
  packageName: text,
  datasource: text,
  currentValue: text,
  currentDigest: text,
  skipReason: text,
  registryUrls: z.array(text).nullish(),
});
const packageFile = z.object({
  packageFile: z.string(),
  datasource: text,
  deps: z.array(dependency),
});
const packageFiles = z.record(z.string(), z.array(packageFile));
const report = z.object({ repositories: z.object({ local: z.object({ packageFiles }) }) });

/** What Renovate extracts from a folder. With `BENCH_REPORTS`, its report is kept there as `name`. */
export function extract(tree: string, name: string): Extracted[] {
  return inScratch((home) => {
    const reports = resolve(process.env.BENCH_REPORTS ?? home);
    const path = join(reports, `${name}.json`);
    mkdirSync(reports, { recursive: true });
    if (!existsSync(path)) runRenovate(tree, home, path);
    const { local } = report.parse(JSON.parse(readFileSync(path, "utf8"))).repositories;
    return Object.values(local.packageFiles)
      .flat()
      .flatMap(({ packageFile: file, datasource, deps }) =>
        deps.flatMap((one) => {
          const [held, digest] = [one.currentValue || undefined, one.currentDigest || undefined];
          const isHeld = (held || digest) && !NO_VERSION.test(held ?? "");
          const source = !one.skipReason && isHeld && sourceIn(one, one.datasource ?? datasource);
          return source ? { file, source, held, digest } : [];
        }),
      );
  });
}

function runRenovate(cwd: string, home: string, path: string): void {
  const { BENCH_RENOVATE: script, BENCH_RENOVATE_NODE: node = process.execPath } = process.env;
  if (!script) throw new Error("Set BENCH_RENOVATE, as docs/benchmarks.md says.");
  // This name comes first, so the repository's own config and its remote presets are not read.
  writeFileSync(join(cwd, "renovate.json"), JSON.stringify(CONFIG));
  const flags = ["--platform=local", "--dry-run=extract", "--report-type=file"];
  execFileSync(node, [script, ...flags, `--report-path=${path}`], {
    cwd,
    stdio: "ignore",
    env: {
      PATH: process.env.PATH,
      HOME: home,
      RENOVATE_BASE_DIR: join(home, "base"),
      RENOVATE_USE_CLOUD_METADATA_SERVICES: "false",
      RENOVATE_X_IGNORE_RE2: "true",
    },
  });
  rmSync(join(cwd, "renovate.json"));
}

function sourceIn(
  one: z.infer<typeof dependency>,
  datasource: string | null | undefined,
): string | undefined {
  const name = one.packageName ?? one.depName;
  const registry = one.registryUrls?.[0]?.replace(/\/+$/, "");
  if (!name) return undefined;
  if (datasource === "docker") return imageSource(name);
  if (datasource === "helm") return registry && `helm:${registry}/${name}`;
  return datasource?.startsWith("github-") ? `github:${name}` : undefined;
}

export function imageSource(name: string): string {
  const path = name.replace(/^((index|registry-1)\.)?docker\.io\//, "");
  if (/^[^/]*[.:][^/]*\//.test(path)) return `oci:${path}`;
  return `oci:docker.io/${path.includes("/") ? "" : "library/"}${path}`;
}
