import { Refusal } from "../../model/finding.ts";
import type { ForgeRelease, NewRelease, ReleaseAsset, Releases } from "../releases.ts";
import { bodyOf, type GiteaApi, listOrNull, reasonIn } from "./api.ts";
import { type GiteaRelease, giteaRelease } from "./shapes.ts";

export class GiteaReleases implements Releases {
  readonly #assets = new Map<number, { release: number; uuid: string; size: number }>();

  constructor(private readonly api: GiteaApi) {}

  async list(): Promise<ForgeRelease[]> {
    const all = await this.api.all("/releases", listOrNull(giteaRelease));
    return all.map((data) => this.#read(data));
  }

  async byTag(tag: string): Promise<ForgeRelease | undefined> {
    const data = await this.api.find(`/releases/tags/${encodeURIComponent(tag)}`, giteaRelease);
    return data && this.#read(data);
  }

  async latest(): Promise<ForgeRelease | undefined> {
    const data = await this.api.find("/releases/latest", giteaRelease);
    return data && this.#read(data);
  }

  async reread({ id }: ForgeRelease): Promise<ForgeRelease> {
    return this.#read(await this.api.get(`/releases/${id}`, giteaRelease));
  }

  createDraft({ tag, commit, body, isPrerelease }: NewRelease): Promise<ForgeRelease> {
    const fields = { tag_name: tag, name: tag, target_commitish: commit, body };
    return this.#write("POST", "", tag, { ...fields, draft: true, prerelease: isPrerelease });
  }

  /** Gitea takes the newest release for the latest, whatever it is told. */
  publish({ id, tag }: ForgeRelease): Promise<ForgeRelease> {
    return this.#write("PATCH", `/${id}`, tag, { draft: false });
  }

  /** A name that is there already would make a second asset, and change the address of both. */
  async uploadArchive(release: ForgeRelease, name: string, archive: Buffer): Promise<void> {
    if ((await this.reread(release)).assets.some((asset) => asset.name === name))
      throw new Error(`The release ${release.tag} has ${name} already`);
    const route = `/releases/${release.id}/assets?name=${encodeURIComponent(name)}`;
    await this.api.send("POST", route, archive);
  }

  download(asset: ReleaseAsset): Promise<Buffer> {
    return this.api.attachment(this.#known(asset));
  }

  async removeAsset(asset: ReleaseAsset): Promise<void> {
    await this.api.send("DELETE", `/releases/${this.#known(asset).release}/assets/${asset.id}`);
  }

  async #write(
    method: "POST" | "PATCH",
    route: string,
    tag: string,
    fields: object,
  ): Promise<ForgeRelease> {
    const answer = await this.api.send(method, `/releases${route}`, fields, [403, 404, 422]);
    if (answer.status < 300) return this.#read(bodyOf(answer, giteaRelease));
    const reason = `Gitea refuses the release ${tag} (${reasonIn(answer)}). Check that releases are turned on, and that the bot may write them and that tag.`;
    throw new Refusal("publish-refused", reason);
  }

  #known({ id, name }: ReleaseAsset): { release: number; uuid: string; size: number } {
    const known = this.#assets.get(id);
    if (!known) throw new Error(`The asset ${name} was not read here`);
    return known;
  }

  #read({ id: release, tag_name, draft, body, assets }: GiteaRelease): ForgeRelease {
    for (const { id, uuid, size } of assets) this.#assets.set(id, { release, uuid, size });
    return {
      id: release,
      tag: tag_name,
      isDraft: draft,
      body: body ?? "",
      assets: assets.map(({ id, name, size, browser_download_url: url }) => ({
        id,
        name,
        isComplete: size > 0,
        digest: undefined,
        url,
      })),
    };
  }
}
