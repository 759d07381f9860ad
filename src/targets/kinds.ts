import { appVersion } from "./app-version.ts";
import { crds } from "./crds/target.ts";
import { dependency } from "./dependency/target.ts";
import { GITOPS_KINDS } from "./gitops/target.ts";
import { image } from "./image/target.ts";
import { obs } from "./obs/target.ts";
import { patchedImage } from "./package/patch-target.ts";
import { chartPackage } from "./package/target.ts";
import { provider } from "./provider.ts";
import { providerImage } from "./provider-image.ts";
import { renovate } from "./renovate.ts";
import type { TargetKind } from "./target.ts";
import { text } from "./text.ts";
import { value } from "./value.ts";
import { vendor } from "./vendor/target.ts";

export const TARGET_KINDS: readonly TargetKind[] = [
  appVersion,
  image,
  value,
  text,
  provider,
  providerImage,
  dependency,
  ...GITOPS_KINDS,
  vendor,
  chartPackage,
  patchedImage,
  crds,
  obs,
  renovate,
];
