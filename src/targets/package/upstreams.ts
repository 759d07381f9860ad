import type { Package } from "../../charts/package-file.ts";
import { packageAddress } from "../../charts/package-url.ts";
import { ifReadable } from "../../model/finding.ts";
import { lastPart } from "../../model/image.ts";
import { describeOrigin, type Origin, originId } from "../../model/origin.ts";
import { versioningOf } from "../../model/versioning.ts";
import type { UpstreamClient } from "../../upstreams/source.ts";
import { Upstream } from "../../upstreams/upstream.ts";

/** Finds the upstream of any chart of a package: the one that follows it, or else its `url`'s. */
export class PackageUpstreams {
  readonly #followed = new Map<string, Upstream>();
  readonly #others = new Map<string, Upstream>();

  constructor(private readonly client: UpstreamClient) {}

  add(folder: string, part: string | undefined, upstream: Upstream): void {
    this.#followed.set(`${folder} ${part ?? ""}`, upstream);
  }

  /** Nothing, where a mirror lacks it. */
  readonly find = async (found: Package): Promise<Upstream | undefined> => {
    const followed = this.#followed.get(`${found.folder} ${found.part ?? ""}`);
    if (followed) return followed;
    const { origins, tag, held = "" } = packageAddress(found);
    const possible = origins.flatMap((origin) => this.#at(origin, tag) ?? []);
    for (const upstream of possible.length > 1 ? possible : []) {
      if (await ifReadable(() => upstream.find(held))) return upstream;
    }
    return possible[0];
  };

  #at(origin: Origin, tag: string | undefined): Upstream | undefined {
    const keyOf = (own: Origin, pattern = ""): string => `${originId(own)} ${pattern}`;
    const key = keyOf(origin, tag);
    const known =
      [...this.#followed.values()].find((one) => keyOf(one.origin, one.tagPattern) === key) ??
      this.#others.get(key);
    const name = lastPart(describeOrigin(origin));
    if (known || this.client.lacks?.(name, origin)) return known;
    const upstream = new Upstream(name, origin, tag, this.client, versioningOf(origin, true));
    this.#others.set(key, upstream);
    return upstream;
  }
}
