import type { Rule } from "./rule.ts";
import { apiRemoved } from "./rules/api-removed.ts";
import { argsChanged } from "./rules/args-changed.ts";
import { crdBreaking } from "./rules/crd-breaking.ts";
import { crdExtended } from "./rules/crd-extended.ts";
import { crdNotUpgraded } from "./rules/crd-not-upgraded.ts";
import { customResources } from "./rules/custom-resources.ts";
import { gateCrossed } from "./rules/gate-crossed.ts";
import { hardeningLost } from "./rules/hardening-lost.ts";
import { imageChanged } from "./rules/image-changed.ts";
import { immutableField } from "./rules/immutable-field.ts";
import { keepPolicy } from "./rules/keep-policy.ts";
import { ownershipClash } from "./rules/ownership-clash.ts";
import { rbacGranted } from "./rules/rbac-granted.ts";
import { resourceAdded } from "./rules/resource-added.ts";
import { resourceInvalid } from "./rules/resource-invalid.ts";
import { resourceRemoved } from "./rules/resource-removed.ts";
import { strategyStuck } from "./rules/strategy-stuck.ts";
import { syncWave } from "./rules/sync-wave.ts";
import { valuesKeyRemoved } from "./rules/values-key-removed.ts";

/** Findings of one severity are shown in this order. */
export const RULES: readonly Rule[] = [
  gateCrossed,
  apiRemoved,
  resourceInvalid,
  immutableField,
  strategyStuck,
  ownershipClash,
  customResources,
  hardeningLost,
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
