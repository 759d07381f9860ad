import assert from "node:assert";
import { z } from "zod";
import { write } from "./bump.ts";
import { CHARTWRIGHT, type Figures, type Job, measure } from "./measure.ts";
import { type Files, times } from "./provider.ts";
import { show } from "./verdict.ts";

const GOAL = { seconds: 3, megabytes: 300 };
// A little more than suse-edge/charts: 5,403 released files of 60 MB, 146 archives, 182 files in packages.
const [PACKAGES, RELEASES, TEMPLATES, CRD_FIELDS] = [24, 7, 30, 1200];

const result = z.object({ references: z.array(z.object({ file: z.string() })) });

/** Lists what a repository of charts-build-scripts follows, beside all that it has released. */
export async function packages(folder: string): Promise<Figures[]> {
  const files = repository();
  write(folder, files);
  const job: Job = {
    name: "outdated --offline",
    args: [CHARTWRIGHT, "outdated", "--offline", "--json"],
    cwd: folder,
    verify(stdout): void {
      const { references } = result.parse(JSON.parse(stdout));
      assert.equal(
        references.filter(({ file }) => file.startsWith("packages/")).length,
        4 * PACKAGES,
      );
      assert.equal(references.length, (4 + RELEASES) * PACKAGES);
    },
  };
  const [, figures] = await measure([job], { timed: 5, memory: 1 });
  assert.ok(figures);
  const [seconds, { megabytes }] = [figures.milliseconds / 1000, figures];
  const size = Object.values(files).reduce((sum, { length }) => sum + length, 0) / 1e6;
  console.log(`\npackages: ${Object.keys(files).length} files of ${size.toFixed(0)} MB`);
  show(job.name, `${seconds.toFixed(2)} s`, {
    text: `${GOAL.seconds} s`,
    isMet: seconds < GOAL.seconds,
  });
  show("peak memory", `${megabytes.toFixed(0)} MB`, {
    text: `${GOAL.megabytes} MB`,
    isMet: megabytes < GOAL.megabytes,
  });
  return [];
}

/** Every other package is local. Each has four references. */
function repository(): Files {
  const files: Files = {
    "scripts/version": "CHARTS_BUILD_SCRIPT_VERSION=v0.5.5\n",
    "index.yaml": "apiVersion: v1\nentries:\n",
  };
  const put = (home: string, own: Files): void => {
    for (const [path, text] of Object.entries(own)) files[`${home}/${path}`] = text;
  };
  for (let index = 0; index < PACKAGES; index += 1) {
    const name = `app-${index}`;
    put(`packages/${name}`, index % 2 === 0 ? localPackage(name) : fetchedPackage(name));
    files["index.yaml"] += `  ${name}:\n`;
    for (let minor = RELEASES; minor > 0; minor -= 1) {
      const [version, archive] = [`1.${minor}.0`, `assets/${name}/${name}-1.${minor}.0.tgz`];
      put(`charts/${name}/${version}`, chart(name, version));
      files[archive] = "-".repeat(52_000);
      files["index.yaml"] +=
        `  - name: ${name}\n    urls:\n    - ${archive}\n    version: ${version}\n`;
    }
  }
  return files;
}

function images(name: string, sign = ""): string {
  const lines = (at: number): string[] => [
    `part${at}:`,
    "  image:",
    `    repository: rancher/${name}-${at}`,
    `    tag: v2.${at}.0-build20260101`,
  ];
  return times(3, (at) =>
    lines(at)
      .map((line) => `${sign}${line}\n`)
      .join(""),
  );
}

function chart(name: string, version: string): Files {
  const fields = times(
    CRD_FIELDS,
    (at) =>
      `    field${at}:\n      description: ${"Some words. ".repeat(18)}\n      type: string\n`,
  );
  const files: Files = {
    "Chart.yaml": `apiVersion: v2\nappVersion: 2.0.0\nname: ${name}\nversion: ${version}\n`,
    "values.yaml": images(name) + times(200, (at) => `setting${at}:\n  enabled: false\n`),
    "crds/widgets.yaml": `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  properties:\n${fields}`,
  };
  for (let at = 0; at < TEMPLATES; at += 1)
    files[`templates/part-${at}.yaml`] =
      `apiVersion: v1\nkind: ConfigMap\ndata:\n${times(30, (key) => `  key${key}: {{ .Values.setting${key}.enabled }}\n`)}`;
  return files;
}

function localPackage(name: string): Files {
  const own = Object.entries(chart(name, "1.7.0")).map(([path, text]) => [`charts/${path}`, text]);
  return { "package.yaml": "url: local\n", ...Object.fromEntries(own) };
}

function fetchedPackage(name: string): Files {
  return {
    "package.yaml": `url: https://github.com/acme/${name}/releases/download/v1.7.0/${name}-1.7.0.tgz\n`,
    "generated-changes/patch/values.yaml.patch": `--- charts-original/values.yaml\n+++ charts/values.yaml\n@@ -1 +1,13 @@\n name: ${name}\n${images(name, "+")}`,
  };
}
