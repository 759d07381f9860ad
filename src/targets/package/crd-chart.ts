import { posix } from "node:path";
import { packArchive } from "../../charts/archive.ts";
import { readChart } from "../../charts/chart.ts";
import { type CrdChart, crdCharts, type Package, unsupported } from "../../charts/package-file.ts";
import { isBuilt } from "../../charts/package-layout.ts";
import { type ChartBytes, filesWithin, plainFiles } from "../../charts/package-metadata.ts";
import { type FileTree, isWithin, readText } from "../../model/tree.ts";
import { toLf } from "../../text/lines.ts";
import { loadDocuments } from "../../text/yaml/data.ts";
import { readFolder } from "./fetch.ts";

const VALIDATION_FILE = "templates/validate-install-crd.yaml";
const CRD_LINES = /(?:^(.*set \$found ")[^"\n]*(" false.*\n))+/m;
const MANIFEST = /\.(ya?ml|json)$/i;

/** Gives the text of the template that checks for these CRDs, each as `group/version/Kind`. */
export type ValidationText = (kinds: readonly string[]) => Promise<string>;

/** The text around the CRDs belongs to charts-build-scripts, so it is taken from what that built. */
export function releasedValidation(released: FileTree, found: Package): ValidationText {
  return async (kinds) => {
    const path = released
      .paths()
      .findLast((own) => own.endsWith(`/${VALIDATION_FILE}`) && isBuilt(released, own));
    const text = path ? toLf(await readText(released, path)) : "";
    if (CRD_LINES.test(text))
      return text.replace(CRD_LINES, (_all, head, tail) =>
        kinds.map((kind) => head + kind + tail).join(""),
      );
    const reason = `no released chart has a ${VALIDATION_FILE} to go by; run \`make charts\` for this package once.`;
    throw unsupported(found, "additionalCharts", reason);
  };
}

/** A package's patched chart, less the CRDs that move to a chart of their own. */
export async function mainChart(
  found: Package,
  chart: ChartBytes,
  validation: ValidationText | undefined,
): Promise<ChartBytes> {
  const charts = crdCharts(found);
  if (charts.length === 0) return chart;
  const files = new Map(
    [...chart].filter(([path]) => !(isWithin(path, "crds") && MANIFEST.test(path))),
  );
  if (validation && charts.some(({ addsValidation }) => addsValidation))
    files.set(VALIDATION_FILE, Buffer.from(await validation(kindsIn(found, chart))));
  return files;
}

export async function crdChartFiles(
  tree: FileTree,
  found: Package,
  { template, crdDirectory, isArchived }: CrdChart,
  chart: ChartBytes,
): Promise<ChartBytes> {
  const crds = filesWithin(chart, "crds");
  if (crds.size === 0) {
    const reason =
      "its chart has no crds/ to make a CRD chart of; remove `crdOptions`, or add them.";
    throw unsupported(found, "additionalCharts", reason);
  }
  await readChart(tree, template);
  const emptied = [crdDirectory, isArchived && "files"];
  const files = new Map(
    [...(await readFolder(tree, template))].filter(
      ([path]) => !emptied.some((folder) => folder && isWithin(path, folder)),
    ),
  );
  const home = `${posix.basename(found.chart)}/crds`;
  if (isArchived) files.set("files/crd-manifest.tgz", packArchive(home, plainFiles(crds)));
  if (crdDirectory)
    for (const [path, bytes] of crds) files.set(posix.join(crdDirectory, path), bytes);
  return files;
}

function kindsIn(found: Package, chart: ChartBytes): string[] {
  const at = (data: unknown, ...path: (string | number)[]): unknown =>
    path.reduce(
      (own, key) => (typeof own === "object" && own ? Reflect.get(own, key) : undefined),
      data,
    );
  const inOrder = (path: string): string => path.replaceAll("/", "\0");
  return [...filesWithin(chart, "crds")]
    .filter(([path]) => MANIFEST.test(path))
    .sort(([a], [b]) => (inOrder(a) < inOrder(b) ? -1 : 1))
    .flatMap(([path, bytes]) => loadDocuments(`${bytes}`, `${found.chart}/crds/${path}`, "strings"))
    .filter((crd) => `${at(crd, "apiVersion")}`.startsWith("apiextensions.k8s.io"))
    .map((crd) => [
      at(crd, "spec", "group"),
      at(crd, "spec", "version") ?? at(crd, "spec", "versions", 0, "name"),
      at(crd, "spec", "names", "kind"),
    ])
    .filter((parts) => parts.every((part) => typeof part === "string" && /^[\w.-]+$/.test(part)))
    .map((parts) => parts.join("/"));
}
