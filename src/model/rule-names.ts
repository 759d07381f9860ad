export interface RuleTraits {
  /** The config's `review.rules` may give it another severity, or turn it off. */
  gradable?: true;
  /** `fix` mends it. */
  fixable?: true;
  /** The work was done, but a person must look at it. */
  needsPerson?: true;
  /** The release is not all there yet. */
  waits?: true;
}

/** Every rule that a finding can have. The names are public, and docs/rules.md explains each. */
export const RULE_TRAITS = {
  // The review
  "image-changed": { gradable: true },
  "args-changed": { gradable: true },
  "resource-added": { gradable: true },
  "resource-removed": { gradable: true },
  "rbac-granted": { gradable: true },
  "crd-extended": { gradable: true },
  "crd-breaking": { gradable: true },
  "crd-not-upgraded": { gradable: true },
  "keep-policy": { gradable: true },
  "immutable-field": { gradable: true },
  "strategy-stuck": { gradable: true },
  "ownership-clash": { gradable: true },
  "api-removed": { gradable: true },
  "resource-invalid": { gradable: true },
  "hardening-lost": { gradable: true },
  "resource-changed": { gradable: true },
  "values-key-removed": { gradable: true },
  "override-orphaned": { gradable: true },
  "gate-crossed": { gradable: true },
  "sync-wave": { gradable: true },
  "not-rendered": { gradable: true },

  // Release notes
  "notes-breaking": { gradable: true },
  "notes-unread": { gradable: true },

  // The rehearsal
  "upgrade-refused": {},
  "install-refused": {},
  "not-rehearsed": {},
  "rehearsal-unusable": {},

  // `check`
  "provider-invalid": { gradable: true },
  "provider-image-behind": { gradable: true },
  "version-drift": { gradable: true },
  "release-too-large": { gradable: true },
  "provider-series-missing": { gradable: true, waits: true },
  "buildtag-mismatch": { gradable: true, fixable: true },
  "version-not-bumped": { gradable: true, fixable: true },
  "lock-stale": { gradable: true, fixable: true },
  "chart-version-stale": { gradable: true, fixable: true },
  "ensure-missing": { gradable: true, fixable: true },

  // Discovery
  "no-config": {},
  "not-followed": {},
  "not-mirrored": {},

  // Looking up
  "lookup-failed": {},
  "address-refused": {},
  "digest-mismatch": {},
  "digest-stale": {},
  "provenance-missing": {},
  "provenance-invalid": {},
  "keyring-invalid": {},
  "mirror-invalid": {},
  "release-missing": {},
  "asset-missing": { waits: true },
  "image-missing": { waits: true },
  "no-tag-fits": {},
  "upstream-deprecated": {},
  "upstream-archived": {},

  // Planning
  "upstream-unknown": {},
  "target-unmatched": {},
  "pin-unreadable": {},
  "range-excludes": {},
  "version-shared": {},
  "chart-invalid": {},
  "base-missing": {},
  "crd-invalid": {},
  "crd-added": {},
  "crd-dropped": {},
  "crd-untraced": { needsPerson: true },
  "package-invalid": {},
  "package-unsupported": {},
  "package-dependency": {},
  "script-needed": {},
  "local-change-dropped": { needsPerson: true },
  "service-not-run": { needsPerson: true },
  "sops-encrypted": { needsPerson: true },

  // Promotion
  "after-circle": {},
  "after-unmatched": {},
  "after-disagrees": {},
  "history-missing": {},
  "promotion-waits": {},
  "promotion-skipped": {},

  // Files and calls
  "config-invalid": {},
  "config-exists": {},
  "file-invalid": {},
  "path-unsafe": {},
  "too-large": {},
  "write-failed": {},
  "wrong-call": {},
  failed: {},

  // Pull requests
  "branch-conflict": {},
  "branch-moved": {},
  "branch-taken": {},
  "version-taken": {},
  "command-refused": {},
  "permission-unknown": {},
  "commits-unsigned": {},
  "repository-missing": {},

  // Publishing
  "publish-refused": {},
  "dependency-missing": {},
  "macro-unfilled": {},
  "signing-key-unusable": {},

  // The server and `doctor`
  "setting-invalid": {},
  "template-invalid": {},
  "port-unusable": {},
  "data-unusable": {},
  "queue-unusable": {},
  "queue-at-risk": {},
  "key-unusable": {},
  "signing-key-at-risk": {},
  "token-unusable": {},
  "bot-lacks": {},
  "git-unusable": {},
  "helm-unusable": {},
  "app-lacks": {},
  "app-not-installed": {},
  "app-suspended": {},
  "installation-lacks": {},
} satisfies Record<string, RuleTraits>;

export type RuleName = keyof typeof RULE_TRAITS;

/** A finding that a later release has stored may have a rule that this one does not know. */
export function hasTrait(rule: RuleName, trait: keyof RuleTraits): boolean {
  const traits: RuleTraits | undefined = RULE_TRAITS[rule];
  return traits?.[trait] === true;
}
