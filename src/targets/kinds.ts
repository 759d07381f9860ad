import { appVersion } from "./app-version.ts";
import { argo } from "./argo.ts";
import { crds } from "./crds.ts";
import { dependency } from "./dependency.ts";
import { flux } from "./flux.ts";
import { image } from "./image.ts";
import { chartPackage } from "./package.ts";
import { provider } from "./provider.ts";
import type { TargetKind } from "./target.ts";
import { text } from "./text.ts";
import { value } from "./value.ts";
import { vendor } from "./vendor.ts";

export const TARGET_KINDS: readonly TargetKind[] = [
  appVersion,
  image,
  value,
  text,
  provider,
  dependency,
  flux,
  argo,
  vendor,
  chartPackage,
  crds,
];
