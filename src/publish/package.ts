import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import { packArchive, readArchive, requireChartOf } from "../charts/archive.ts";
import { chartFile } from "../charts/chart.ts";
import { mapIn, textOf } from "../charts/contents.ts";
import { declaredDependencies, localFolder } from "../charts/dependencies.ts";
import { helmignore } from "../charts/helmignore.ts";
import { fits, readLock, repositoryUrl } from "../charts/lock.ts";
import { fillKnownMacros, firstMacro, type Macros } from "../charts/macros.ts";
import { exactVersion } from "../charts/pin.ts";
import { chartFiles } from "../charts/repack.ts";
import { Refusal } from "../model/finding.ts";
import { chartOrigin, type Origin } from "../model/origin.ts";
import { type FileTree, insidePath, isWithin, type TreeFile } from "../model/tree.ts";
import { readMetadata } from "./metadata.ts";

type Files = Map<string, TreeFile>;

const MAX_NESTING = 10;
const BOM = Buffer.from("\uFEFF");

export interface Packing {
  tree: FileTree;
  /** The symbolic links and submodules that the tree does not list. */
  links: readonly string[];
  macros: Macros;
  /** The archive of a dependency, with its digest checked. */
  fetch(origin: Origin, name: string, version: string): Promise<Buffer>;
}

/** The archive that `helm dependency build` and `helm package` would make, the same bytes every time. */
export async function packageChart(packing: Packing, folder: string): Promise<Buffer> {
  const files = await gather(packing, folder, 0);
  return packArchive(readMetadata(files.get("Chart.yaml"), chartFile(folder)).name, files);
}

async function gather(packing: Packing, folder: string, depth: number): Promise<Files> {
  const { tree, macros } = packing;
  await refuseLinks(packing, folder);
  const own = await chartFiles(tree, folder);
  const filled = [...own].map(([path, file]): [string, TreeFile] => [
    path,
    withMacros(file, posix.join(folder, path), macros),
  ]);
  const files = await unpackSubcharts(new Map(filled), folder, depth);
  // Helm loads no chart whose values it cannot read.
  mapIn(textOf(files, "values.yaml"), posix.join(folder, "values.yaml"));
  const declared = await declaredDependencies(tree, folder);
  const locked = await readLock(tree, declared);
  for (const [index, dependency] of declared.dependencies.entries()) {
    const { name, node } = dependency;
    const refuse = (reason: string): Refusal =>
      new Refusal("dependency-missing", `${name} ${reason}`, {
        file: declared.file,
        line: node.line,
      });
    const local = localFolder(folder, dependency.repository);
    const wanted = fillKnownMacros(locked?.[index]?.version ?? dependency.version, macros);
    if (!files.has(`charts/${name}/Chart.yaml`)) {
      if (depth >= MAX_NESTING) throw refuse("depends, in the end, on itself.");
      const origin = !local && chartOrigin(repositoryUrl(dependency, locked?.[index]?.entry), name);
      if (!origin && !(local && insidePath(local) && (await tree.read(chartFile(local)))))
        throw refuse("is not under charts/, and its repository names no place to take it from.");
      if (origin && !exactVersion(wanted))
        throw refuse(
          "has a range and no lock, so two runs could pack different charts; commit Chart.lock.",
        );
      const archive = origin && (await packing.fetch(origin, name, wanted));
      if (archive) await requireChartOf(archive, name, wanted);
      const subchart = archive
        ? await unpackSubcharts(await readArchive(archive, `${name} ${wanted}`), name, depth + 1)
        : await gather(packing, local ?? "", depth + 1);
      for (const [path, file] of subchart) files.set(`charts/${name}/${path}`, file);
    }
    const { version } = readMetadata(files.get(`charts/${name}/Chart.yaml`), `${name}/Chart.yaml`);
    const range = fillKnownMacros(dependency.version, macros);
    if (range && !fits(version, range))
      throw refuse(`is ${version}, which ${range} does not admit.`);
    if (own.has(`charts/${name}-${version}.tgz`) && locked && !fits(version, wanted))
      throw refuse(
        `is ${version} under charts/, but locked at ${wanted}; run \`helm dependency build\`.`,
      );
  }
  return files;
}

/** Helm would follow them, so leaving one out would publish a chart that lacks files. */
async function refuseLinks({ tree, links }: Packing, folder: string): Promise<void> {
  const rules = posix.join(folder, ".helmignore");
  const isIgnored = helmignore((await tree.read(rules))?.bytes.toString() ?? "", rules);
  const file = links.find(
    (path) => isWithin(path, folder) && !isIgnored(posix.relative(folder, path)),
  );
  if (!file) return;
  const reason = `${file} is a symbolic link or a submodule; commit its files, or name it in .helmignore.`;
  throw new Refusal("path-unsafe", reason, { file });
}

function withMacros(file: TreeFile, path: string, macros: Macros): TreeFile {
  if (!/%%|%RELEASE%/.test(file.bytes.toString("latin1")) || !isUtf8(file.bytes)) return file;
  // BuildTags are for OBS alone, and Helm would drop them with all other comments.
  const source = /(^|\/)Chart\.yaml$/.test(path)
    ? file.bytes.toString().replace(/^\uFEFF?#.*\r?\n/gm, "")
    : file.bytes.toString();
  const text = fillKnownMacros(source, macros);
  const unfilled = firstMacro(text);
  if (!unfilled) return { ...file, bytes: Buffer.from(text) };
  throw new Refusal(
    "macro-unfilled",
    `${path} has the macro ${unfilled}; give its value under \`macros\`.`,
    { file: path },
  );
}

/** Helm drops it from every file that it loads. */
function withoutByteOrderMark(file: TreeFile): TreeFile {
  const hasOne = file.bytes.subarray(0, BOM.length).equals(BOM);
  return hasOne ? { ...file, bytes: file.bytes.subarray(BOM.length) } : file;
}

/** Helm packs each subchart as a folder with the subchart's own name, however it was kept. */
async function unpackSubcharts(files: Files, label: string, depth: number): Promise<Files> {
  if (depth > MAX_NESTING)
    throw new Refusal("too-large", `${label} nests subcharts more than ${MAX_NESTING} deep.`);
  const result: Files = new Map();
  const subcharts = new Map<string, Files>();
  for (const [path, file] of files) {
    const [, entry, inside] = /^charts\/([^/]+)(?:\/(.+))?$/s.exec(path) ?? [];
    if (!entry || (!inside && entry.endsWith(".prov")))
      result.set(path, withoutByteOrderMark(file));
    else if (/^[._]/.test(entry)) continue;
    else if (inside) subcharts.set(entry, (subcharts.get(entry) ?? new Map()).set(inside, file));
    else if (entry.endsWith(".tgz"))
      subcharts.set(entry, await readArchive(file.bytes, `${label}/${path}`));
  }
  for (const [entry, content] of subcharts) {
    const at = `${label}/charts/${entry}`;
    const { name } = readMetadata(content.get("Chart.yaml"), `${at}/Chart.yaml`);
    if (result.has(`charts/${name}/Chart.yaml`))
      throw new Refusal("chart-invalid", `is a second copy of ${name}; keep one.`, { file: at });
    for (const [path, file] of await unpackSubcharts(content, at, depth + 1))
      result.set(`charts/${name}/${path}`, file);
  }
  return result;
}
