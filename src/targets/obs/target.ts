import { posix } from "node:path";
import { type Finding, finding } from "../../model/finding.ts";
import { describeOrigin, originId } from "../../model/origin.ts";
import type { Release } from "../../model/release.ts";
import { repositoryPath, section } from "../../model/schema.ts";
import type { FileTree, TreeFile } from "../../model/tree.ts";
import {
  bareVersion,
  formatVersion,
  isSameVersion,
  parseVersion,
  type Version,
} from "../../model/version.ts";
import {
  type Reference,
  type RewriteInput,
  type TargetContext,
  type TargetKind,
  unmatched,
} from "../target.ts";
import { withChangesEntry } from "./changes.ts";
import {
  derivedVersion,
  fetchesSource,
  type ObsService,
  type PlacedText,
  readServices,
  serviceOrigin,
} from "./service.ts";
import { filesIn, holdsVersion, type RpmSpec, specsIn } from "./spec.ts";

const FETCHED = /\.(obscpio|obsinfo|tar(\.\w+)?|tgz)$/;

export const obs: TargetKind = {
  key: "obs",
  schema: section({ obs: repositoryPath }).transform(({ obs: folder }) => ({
    label: `obs ${folder}`,
    references: (context) => references(folder, context),
  })),
};

async function references(folder: string, { tree, upstream }: TargetContext): Promise<Reference[]> {
  const file = posix.join(folder, "_service");
  const all = (await readServices(tree, file)).filter(fetchesSource);
  const own = all.filter((service) => {
    const origin = serviceOrigin(service);
    if (all.length === 1 || upstream.isOnGiteaAt(service.params.get("url")?.text)) return true;
    return origin && originId(origin) === originId(upstream.origin);
  });
  if (own.length === 0)
    throw unmatched(
      file,
      `has no obs_scm or tar_scm service whose url is ${describeOrigin(upstream.origin)}.`,
    );
  const found: Reference[] = [];
  for (const service of own) {
    const revision = service.params.get("revision");
    const version = upstream.readVersion(revision?.text ?? "");
    if (!revision || !version?.numbers.length)
      throw unmatched(file, "has no tag as its service's `revision`; give it one.");
    const specs = await specsOf(tree, folder, service, all);
    const fault = specFault(service, specs, version);
    if (fault) throw unmatched(file, `${fault}; use \`text\` targets.`);
    const isMain = service === all[0];
    found.push({
      file,
      line: revision.line,
      version,
      async rewrite(input) {
        const { tag, version: next } = input.release;
        const fixed = service.params.get("version");
        const edits = [{ ...revision, text: tag }];
        if (fixed && isSameVersion(parseVersion(fixed.text), version))
          edits.push({
            ...fixed,
            text: formatVersion({ ...next, prefix: /^v?/.exec(fixed.text)?.[0] ?? "", suffix: "" }),
          });
        const rest = isMain
          ? await changesOf(tree, folder, versionAt(service, input.release), input)
          : undefined;
        return { edits, files: rest, findings: staleSources(tree, folder) };
      },
    });
    found.push(...specs.map((spec) => specReference(spec, service, version)));
  }
  return found;
}

type VersionedSpec = RpmSpec & { version: PlacedText };

/** The package has the version of its first source; the others are bundled with it. */
export async function specsOf(
  tree: FileTree,
  folder: string,
  service: ObsService,
  all: readonly ObsService[],
): Promise<VersionedSpec[]> {
  return service === all[0] ? (await specsIn(tree, folder)).filter(holdsVersion) : [];
}

/** Why the specs' `Version:` cannot be worked out from a tag, if so. */
export function specFault(
  service: ObsService,
  specs: readonly VersionedSpec[],
  held: Version,
): string | undefined {
  const derived = derivedVersion(service, formatVersion(held), bareVersion(held));
  if (specs.length > 0 && derived === undefined)
    return "its `versionformat` or `versionrewrite-pattern` makes a version that cannot be worked out from a tag alone";
  const other = specs.find(({ version }) => version.text !== derived);
  // Where a service sets the version, the spec's own is overwritten at each build, and may lag.
  const lags =
    other && service.params.has("versionformat") && /^\d+(\.\d+)+$/.test(other.version.text);
  return other && !lags
    ? `${posix.basename(other.file)} has the version ${other.version.text}, which is not its \`revision\`'s`
    : undefined;
}

function versionAt(service: ObsService, { tag, version }: Release): string {
  return derivedVersion(service, tag, bareVersion(version)) ?? bareVersion(version);
}

function specReference(
  { file, version, release }: VersionedSpec,
  service: ObsService,
  held: Version,
): Reference {
  const isInStep = version.text === derivedVersion(service, formatVersion(held), bareVersion(held));
  return {
    file,
    line: version.line,
    version: isInStep ? held : parseVersion(version.text),
    async rewrite(input) {
      const text = derivedVersion(service, input.release.tag, bareVersion(input.release.version));
      if (!text || !/^[\w.+~^]+$/.test(text))
        throw unmatched(
          file,
          `the service makes no RPM version of the tag ${input.release.tag}; correct its \`versionrewrite-pattern\`.`,
        );
      const places = release?.text === version.text ? [version, release] : [version];
      return { edits: places.map((place) => ({ ...place, text })) };
    },
  };
}

async function changesOf(
  tree: FileTree,
  folder: string,
  version: string,
  input: RewriteInput,
): Promise<Map<string, TreeFile>> {
  const files = new Map<string, TreeFile>();
  for (const file of filesIn(tree, folder).filter((path) => path.endsWith(".changes")))
    files.set(file, await withChangesEntry(tree, file, version, input));
  return files;
}

function staleSources(tree: FileTree, folder: string): Finding[] {
  const [file] = filesIn(tree, folder).filter((path) => FETCHED.test(path));
  const message = `was made for the old revision, and no service is run here; run the services of ${folder} with \`osc service\`, and commit what they write.`;
  return file ? [finding("service-not-run", "warning", message, { file })] : [];
}
