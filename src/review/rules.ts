import { argsChanged } from "./args-changed.ts";
import { crdBreaking } from "./crd-breaking.ts";
import { crdExtended } from "./crd-extended.ts";
import { crdNotUpgraded } from "./crd-not-upgraded.ts";
import { gateCrossed } from "./gate-crossed.ts";
import { imageChanged } from "./image-changed.ts";
import { immutableField } from "./immutable-field.ts";
import { keepPolicy } from "./keep-policy.ts";
import { rbacGranted } from "./rbac-granted.ts";
import { resourceAdded } from "./resource-added.ts";
import { resourceRemoved } from "./resource-removed.ts";
import type { Rule } from "./rule.ts";
import { syncWave } from "./sync-wave.ts";
import { valuesKeyRemoved } from "./values-key-removed.ts";

/** Findings of one severity are shown in this order. */
export const RULES: readonly Rule[] = [
  gateCrossed,
  immutableField,
  crdBreaking,
  crdNotUpgraded,
  rbacGranted,
  keepPolicy,
  resourceRemoved,
  valuesKeyRemoved,
  imageChanged,
  argsChanged,
  crdExtended,
  syncWave,
  resourceAdded,
];
