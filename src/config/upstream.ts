import * as z from "zod";
import type { Refusal } from "../model/finding.ts";
import { fullRepository, isRepository } from "../model/image.ts";
import { type ForgeOrigin, helmRepository, type Origin } from "../model/origin.ts";
import {
  oneOrMany,
  parsedString,
  pattern,
  releaseMatch,
  repositoryPath,
  section,
} from "../model/schema.ts";
import type { Level } from "../model/version.ts";
import { TARGET_KINDS } from "../targets/kinds.ts";
import type { Target } from "../targets/target.ts";
import { placeholdersIn } from "../text/pattern.ts";
import { type After, name, type Policies, type Policy, policyKeys } from "./policy.ts";

/** `name` is the pattern of an owner's name. */
function onForge(kind: ForgeOrigin["kind"], name: string): z.ZodType<ForgeOrigin, string> {
  const form = new RegExp(
    String.raw`^(?:https://)?(?:([\w-]+(?:\.[\w-]+)+(?::\d+)?)/)?(${name}/(?!\.\.?(?:\.git|/)?$)[\w.-]+?)(?:\.git|/)?$`,
  );
  return parsedString((text): ForgeOrigin | undefined => {
    const [, host, repository] = form.exec(text) ?? [];
    return repository ? { kind, host, repository } : undefined;
  }, "owner/repo");
}

const github = onForge("github", String.raw`[\w-]+`);
const gitea = onForge("gitea", String.raw`\w[\w.-]*`);

const oci = parsedString((text): Origin | undefined => {
  const repository = text.replace(/^oci:\/\/|\/$/g, "");
  return isRepository(repository)
    ? { kind: "oci", repository: fullRepository(repository) }
    : undefined;
}, "host/path with no tag");

/** A login belongs in the operator's settings, not in a config. */
export function helmUrl(text: string): string | undefined {
  return /^https?:\/\/[^/]*@/i.test(text) ? undefined : helmRepository(text);
}

const helm = parsedString(
  helmUrl,
  "a Helm repository's http(s) URL, with no login or query (for a registry, use `oci`)",
);

const keys = section({
  github: github.optional(),
  gitea: gitea.optional(),
  helm: helm.optional(),
  chart: z.string().regex(/^\S+$/, "expected a chart's name.").optional(),
  oci: oci.optional(),
  keyring: repositoryPath.optional(),
  tag: pattern(["version"], "some")
    .refine((text) => placeholdersIn(text).length === 1, "expected {{version}} only once.")
    .optional(),
  pinnedBy: section({
    upstream: name,
    file: oneOrMany(repositoryPath),
    match: releaseMatch.optional(),
    provider: oneOrMany(z.string().min(1)).optional(),
  })
    .refine(
      ({ match, provider }) => !match || !provider,
      "expected `match` or `provider`, not both.",
    )
    .optional(),
  ahead: z.boolean().default(false),
  ...policyKeys,
  updates: z
    .array(z.union(TARGET_KINDS.map(({ schema }) => schema)))
    .min(1, "expected at least one target."),
});

export const upstream = keys.transform(({ github, gitea, helm, chart, oci, ...rest }, context) => {
  const fail = (message: string, ...path: string[]): never => {
    context.addIssue({ code: "custom", message, path });
    return z.NEVER;
  };
  if (helm && !chart) return fail("expected a `chart` beside helm: the chart's name.");
  if (chart && !helm) return fail("expected only beside helm.", "chart");
  const indexed: Origin | undefined =
    helm && chart ? { kind: "helm", repository: helm, chart } : undefined;
  const [origin, another] = [github, gitea, indexed, oci].filter((given) => given !== undefined);
  if (!origin || another) return fail("expected exactly one of github, gitea, helm and oci.");
  if (rest.keyring && (github || gitea))
    return fail("expected only beside helm or oci.", "keyring");
  if (rest.ahead && !rest.pinnedBy) return fail("expected only beside pinnedBy.", "ahead");
  if (
    rest.pinnedBy &&
    !rest.pinnedBy.match &&
    !rest.pinnedBy.provider &&
    origin.kind !== "github"
  ) {
    return fail("expected a `match`, since only a github upstream has a default.", "pinnedBy");
  }
  return { ...rest, origin };
});

/** Targets of one origin, with the files in which they have references. */
export interface Peer {
  targets: readonly Target[];
  files: readonly string[];
  isWritten: boolean;
}

/** What `resolve` adds to an upstream. */
interface Resolved {
  isDiscovered?: boolean;
  /** With the rules applied. */
  policies?: Policies;
  /** What it would be called if no other origin had that name too. */
  shortName?: string;
  /** Where one origin's references move apart, the name that stands for all of its parts. */
  partOf?: string;
  /** Sets apart the references at a lower major version, or of another shape of tag. */
  series?: string;
  /** As `series`, but the highest part has it too, so it stays while other parts come and go. */
  heldSeries?: string;
  /** Sets apart the references whose paths give them another policy. Fit for a branch's name. */
  scope?: string;
  /** The images that take the same tag, and so must have it too. */
  alsoIn?: readonly Origin[];
  /** Why its origin, a guess, could not be confirmed just now. Its targets then fail with this. */
  failure?: Refusal;
  /** With `after`: all that holds its origin, whether or not it is followed. */
  peers?: readonly Peer[];
}

export type UpstreamConfig = z.infer<typeof upstream> & Resolved;

export function policyFor(config: UpstreamConfig, level: Level): Policy {
  return config.policies?.[level] ?? config;
}

/** Whether some move of it leaves chart versions as they are, by its own `bump` or by a rule's. */
export function mayKeepVersion(config: UpstreamConfig): boolean {
  const policies: Policy[] = config.policies ? Object.values(config.policies) : [config];
  return policies.some(({ bump }) => bump === "none");
}

/** Each `after` that some size of update has. */
export function aftersOf(config: Pick<UpstreamConfig, "after" | "policies">): After[] {
  const policies = config.policies ? Object.values(config.policies) : [config];
  return [...new Set(policies.flatMap(({ after }) => after || []))];
}
