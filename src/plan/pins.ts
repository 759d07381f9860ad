import { clusterctlPins, releaseInUrl } from "../charts/clusterctl.ts";
import { Refusal } from "../model/finding.ts";
import type { Release } from "../model/release.ts";
import { formatVersion, highest } from "../model/version.ts";
import { findVersions, nearMiss } from "../targets/text.ts";
import { decode } from "../text/lines.ts";
import type { PlanContext } from "./context.ts";
import type { FollowedUpstream } from "./followed.ts";

/** The version of `follower` that a release of its pinner asks for, as the pinner spells it. */
export async function pinnedVersion(
  context: PlanContext,
  follower: FollowedUpstream,
  release: Release,
): Promise<string> {
  const { pinnedBy, origin } = follower.config;
  const pinner = context.get(pinnedBy?.upstream ?? "");
  const refusal = (cause: string): Refusal =>
    new Refusal(
      "pin-unreadable",
      `${pinner.name} ${release.tag} should pin ${follower.name}, but ${cause}; correct its \`pinnedBy\`.`,
    );
  for (const path of pinnedBy?.file ?? []) {
    const bytes = await pinner.upstream.source.file(release.tag, path);
    if (!bytes) continue;
    if (pinnedBy?.provider) {
      const { provider } = pinnedBy;
      const own = clusterctlPins(path, decode(bytes, path)).filter(({ label }) =>
        provider.includes(label),
      );
      const [pin, another] = new Set(
        own.flatMap(({ url }) => releaseInUrl(url.text ?? "")?.tag ?? []),
      );
      if (pin && !another && follower.upstream.readVersion(pin)) return pin;
      throw refusal(`its ${path} names no one release of the provider ${provider.join(" or ")}`);
    }
    const text = decode(bytes, path).replace(/^[ \t]*#.*/gm, "");
    const urls = ["", "download/"].map((part) => `${origin.repository}/releases/${part}{{tag}}/`);
    const patterns = pinnedBy?.match ? [pinnedBy.match] : urls;
    const found = patterns.flatMap((pattern) => findVersions(text, pattern, follower.upstream));
    const [pin, ...others] = new Set(found.map(({ version }) => formatVersion(version)));
    if (!pin) {
      const near = patterns.map((pattern) => nearMiss(text, pattern, follower.upstream));
      throw refusal(`its ${path} has no ${patterns[0]}${near.find(Boolean) ?? ""}`);
    }
    if (others.length > 0)
      throw refusal(`its ${path} names several versions (${[pin, ...others].join(", ")})`);
    return pin;
  }
  throw refusal(`it has no file ${pinnedBy?.file.join(" or ")}`);
}

/** The pin of the release that the repository holds of the pinner. */
export async function heldPin(
  context: PlanContext,
  follower: FollowedUpstream,
): Promise<string | undefined> {
  const pinner = context.get(follower.config.pinnedBy?.upstream ?? "");
  const held = highest(await pinner.held());
  return (
    held && pinnedVersion(context, follower, await pinner.upstream.require(formatVersion(held)))
  );
}
