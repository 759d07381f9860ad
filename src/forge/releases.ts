export interface ReleaseAsset {
  id: number;
  name: string;
  /** An upload that failed may have left an empty asset. */
  isComplete: boolean;
  /** As `sha256:…`, where the forge gives one. */
  digest: string | undefined;
  url: string;
}

export interface ForgeRelease {
  id: number;
  tag: string;
  isDraft: boolean;
  body: string;
  assets: ReleaseAsset[];
}

export interface NewRelease {
  tag: string;
  commit: string;
  body: string;
  isPrerelease: boolean;
}

/** The repository's own releases. A method takes only releases and assets that were read here. */
export interface Releases {
  /** Drafts too. A very long list may lack the oldest, which `byTag` still finds. */
  list(): Promise<ForgeRelease[]>;
  byTag(tag: string): Promise<ForgeRelease | undefined>;
  latest(): Promise<ForgeRelease | undefined>;
  reread(release: ForgeRelease): Promise<ForgeRelease>;
  /** Throws a `Refusal` if we may not make it. */
  createDraft(release: NewRelease): Promise<ForgeRelease>;
  publish(draft: ForgeRelease, isLatest: boolean): Promise<ForgeRelease>;
  uploadArchive(release: ForgeRelease, name: string, archive: Buffer): Promise<void>;
  download(asset: ReleaseAsset): Promise<Buffer>;
  removeAsset(asset: ReleaseAsset): Promise<void>;
}
