import { posix } from "node:path";
import { findingOf } from "../model/finding.ts";
import { lastPart } from "../model/image.ts";
import type { Origin } from "../model/origin.ts";
import { readTag } from "../model/read-tag.ts";
import type { FileTree } from "../model/tree.ts";
import type { Version } from "../model/version.ts";
import { fetchesSource, readServices, serviceOrigin } from "../targets/obs/service.ts";
import { holdsVersion, specsIn } from "../targets/obs/spec.ts";
import { specFault, specsOf } from "../targets/obs/target.ts";
import type { Application, Discovery } from "../targets/target.ts";
import { whyLeftAlone } from "./left-alone.ts";
import { discoverBuiltImages, type ObsPackage } from "./obs-images.ts";
import type { Discovered } from "./resolution.ts";

/** Each `_service`'s revision and spec, and the images and charts that are built from them. */
export async function discoverObs(tree: FileTree, giteaUrl?: string): Promise<Discovered> {
  const all: Discovered = { found: [], unread: [] };
  const packages: ObsPackage[] = [];
  const files = tree.paths().filter((path) => /(^|\/)_service$|\.spec$/.test(path));
  if (files.every((file) => file.endsWith(".spec"))) files.length = 0;
  for (const folder of new Set(files.map((file) => posix.dirname(file)))) {
    try {
      const ignoreReason = await whyLeftAlone(tree, posix.join(folder, "_service"));
      const { found, application } = await packageIn(tree, folder, giteaUrl);
      all.found.push(...found.map((one) => (ignoreReason ? { ...one, ignoreReason } : one)));
      const names = (await specsIn(tree, folder)).flatMap((spec) => spec.packages);
      if (!ignoreReason && names.length > 0) packages.push({ folder, names, application });
    } catch (error) {
      all.unread.push({ ...findingOf(error), severity: "warning" });
    }
  }
  all.found.push(...(await discoverBuiltImages(tree, packages)));
  return all;
}

async function packageIn(
  tree: FileTree,
  folder: string,
  giteaUrl: string | undefined,
): Promise<{ found: Discovery[]; application?: Application }> {
  const file = posix.join(folder, "_service");
  const services = (await tree.read(file))
    ? (await readServices(tree, file)).filter(fetchesSource)
    : [];
  if (services.length === 0) return { found: await unsourced(tree, folder) };
  const found: Discovery[] = [];
  for (const service of services) {
    const [url, revision] = [service.params.get("url"), service.params.get("revision")];
    const { version, pattern: tag } = readTag(revision?.text ?? "");
    const origin = serviceOrigin(service, giteaUrl);
    const name = lastPart(origin?.repository ?? folder);
    const specs = await specsOf(tree, folder, service, services);
    const fault = version && specFault(service, specs, version);
    const shared = {
      name,
      origin,
      tag,
      update: { obs: folder },
      ignoreReason:
        version || /\d/.test(revision?.text ?? "")
          ? undefined
          : "the service builds the head of a branch, and holds no version",
      skipReason:
        whyNoTag(origin, version) ?? (fault && `${fault}; write an upstream with \`text\` targets`),
    };
    const movesWith = shared.skipReason ? undefined : { name, origin, tag, version };
    found.push(
      { ...shared, movesWith, file, line: (revision ?? url)?.line ?? 1, held: revision?.text },
      ...specs.map(({ file: spec, version: { line, text } }) => ({
        ...shared,
        movesWith,
        file: spec,
        line,
        held: text,
      })),
    );
  }
  return { found, application: found[0]?.movesWith };
}

function whyNoTag(origin: Origin | undefined, version: Version | undefined): string | undefined {
  if (!version?.numbers.length)
    return "its `revision` is a commit or a branch, and those have no order; give it a tag";
  return origin
    ? undefined
    : "its repository is not on github.com, nor on the Gitea of GITEA_URL; write an upstream with an `obs` target";
}

async function unsourced(tree: FileTree, folder: string): Promise<Discovery[]> {
  return (await specsIn(tree, folder)).filter(holdsVersion).map(({ file, version }) => ({
    name: lastPart(folder),
    update: { text: file, match: "{{version}}" },
    file,
    line: version.line,
    held: version.text,
    skipReason:
      "no obs_scm or tar_scm service says where its source releases; write an upstream with a `text` target",
  }));
}
