import assert from "node:assert";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { packArchive } from "../src/charts/archive.ts";
import { write } from "./bump.ts";
import { CHARTWRIGHT, type Figures, type Job, measure } from "./measure.ts";
import { components, configMap, type Files, HELD, metadata, NEXT, times } from "./provider.ts";

/** Each provider ConfigMap's upstream and CRD fields, to match Rancher Turtles' air-gap chart. */
const PROVIDERS = [
  { upstream: "core", part: "core", fields: 1870 },
  { upstream: "node", part: "bootstrap", fields: 335 },
  { upstream: "node", part: "control-plane", fields: 575 },
  { upstream: "metal", part: "metal", fields: 435 },
];
const PINS = "pins.txt";

/** A vendored chart of 2.3 MB and four more upstreams move at once; then ten times all the files. */
export async function vendor(folder: string): Promise<Figures[]> {
  const once = {
    ...job("bump, 2.3 MB chart", join(folder, "once"), 1),
    goal: { timesBareNode: 15, megabytes: 250 },
  };
  const tenfold = {
    ...job("bump, ten times that", join(folder, "tenfold"), 10),
    growth: { from: once, times: 12, megabytes: 2500 },
  };
  return measure([once, tenfold], { timed: 9, memory: 3 });
}

function job(name: string, folder: string, scale: number): Job {
  const [cwd, mirror] = [join(folder, "repository"), join(folder, "mirror")];
  const copies = Array.from({ length: scale }, (_, copy) => copy);
  for (const tag of [HELD, NEXT]) write(mirror, releases(tag, copies));
  const files = repository(copies);
  return {
    name,
    args: [CHARTWRIGHT, "bump", "--mirror", mirror],
    cwd,
    prepare() {
      rmSync(cwd, { recursive: true, force: true });
      write(cwd, files);
    },
    verify(stdout) {
      assert.match(stdout, new RegExp(`Wrote ${3 + 22 * scale} files`));
      assert.equal(stdout.match(/kept local change/g)?.length, 1 + 2 * scale, stdout);
    },
  };
}

function releases(tag: string, copies: number[]): Record<string, string | Buffer> {
  const chart = Object.entries(upstreamChart(tag, copies)).map(
    ([path, text]) => [path, { bytes: Buffer.from(text), executable: false }] as const,
  );
  const assets = PROVIDERS.flatMap(({ upstream, part, fields }) => [
    [`${upstream}/${tag}/assets/metadata.yaml`, metadata(tag)],
    ...copies.map((copy) => [
      `${upstream}/${tag}/assets/${part}${copy}.yaml`,
      components(part, tag, fields),
    ]),
  ]);
  return {
    [`owl/${tag}/assets/owl.tgz`]: packArchive("owl", new Map(chart)),
    [`owl/${tag}/source/${PINS}`]: `acme/core/releases/${tag}/\nacme/node/releases/${tag}/\n`,
    [`ipam/${tag}/release.json`]: "{}",
    ...Object.fromEntries(assets),
  };
}

/** Of 30 small templates a release changes ten, removes two and adds four. */
function upstreamChart(tag: string, copies: number[]): Files {
  const isNext = tag === NEXT;
  const setting = (n: number): string =>
    `# Turns feature ${n} on.\nfeature${n}:\n  enabled: false\n  since: ${n % 10 === 0 ? tag : HELD}\n`;
  const files: Files = {
    "Chart.yaml": `apiVersion: v2\nname: owl\nversion: ${tag.slice(1)}\nappVersion: ${tag.slice(1)}\n`,
    "values.yaml": times(50 * copies.length, setting),
  };
  for (const copy of copies) {
    files[`templates/operator${copy}.yaml`] = components("operator", tag, isNext ? 4650 : 4480);
    files[`templates/manager${copy}.yaml`] = components("manager", tag, isNext ? 545 : 540);
    for (let n = isNext ? 2 : 0; n < (isNext ? 34 : 30); n += 1)
      files[`templates/part${copy}-${n}.yaml`] = components(`part${n}`, n < 12 ? tag : HELD, 5);
  }
  return files;
}

/** Our changes stand next to the upstream's, so that a line merge would conflict. */
function repository(copies: number[]): Files {
  const chart = upstreamChart(HELD, copies);
  const edit = (path: string, old: string | RegExp, next: string): void => {
    chart[path] = chart[path]?.replace(old, next) ?? "";
  };
  edit("Chart.yaml", "\nversion: ", "\nversion: 0.6.0+up");
  edit("values.yaml", /(?<=0:\n {2}enabled: )false/g, "true");
  edit("values.yaml", /$/, `metal: ${HELD}\nipam: registry.example.com/ipam:${HELD}\n`);
  const files: Files = {
    ".github/chartwright.yml": JSON.stringify({ discover: true, upstreams: upstreams(copies) }),
    "airgap/Chart.yaml": `apiVersion: v2\nname: airgap\nversion: 0.6.0\nappVersion: ${HELD}\n`,
  };
  for (const copy of copies) {
    for (const name of [`manager${copy}`, `part${copy}-5`])
      edit(`templates/${name}.yaml`, /$/, "        imagePullPolicy: Always\n");
    for (const { part, fields } of PROVIDERS)
      files[`airgap/templates/${part}${copy}.yaml`] = configMap(
        part,
        components(part, HELD, fields),
      );
  }
  for (const [path, text] of Object.entries(chart)) files[`owl/${path}`] = text;
  return files;
}

function upstreams(copies: number[]): object {
  const providers = (name: string): object[] =>
    PROVIDERS.filter(({ upstream }) => upstream === name).flatMap(({ part }) =>
      copies.map((copy) => ({
        provider: `airgap/templates/${part}${copy}.yaml`,
        asset: `${part}${copy}.yaml`,
      })),
    );
  const pinnedBy = { upstream: "owl", file: PINS };
  return {
    owl: {
      github: "acme/owl",
      updates: [{ vendor: "owl", asset: "owl.tgz" }, { appVersion: "airgap" }],
    },
    core: { github: "acme/core", pinnedBy, updates: providers("core") },
    node: { github: "acme/node", pinnedBy, updates: providers("node") },
    metal: {
      github: "acme/metal",
      updates: [...providers("metal"), { value: "owl/values.yaml", path: "metal" }],
    },
    ipam: {
      github: "acme/ipam",
      updates: [{ image: "registry.example.com/ipam", in: "owl/values.yaml" }],
    },
  };
}
