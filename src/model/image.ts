export const DOCKER_HUB = "docker.io";

/** The repository in full: `redis` is `docker.io/library/redis`. Globs pass through. */
export function fullRepository(name: string): string {
  const [first = "", ...rest] = name.split("/");
  const hasHost = rest.length > 0 && (/[.:*]/.test(first) || first === "localhost");
  const host = hasHost ? first.replace(/^(index|registry-1)\.docker\.io$/, DOCKER_HUB) : DOCKER_HUB;
  const path = hasHost ? rest.join("/") : name;
  const official = host === DOCKER_HUB && !path.includes("/") && path !== "**";
  return `${host}/${official ? "library/" : ""}${path}`;
}

export function isRepository(name: string): boolean {
  return /^(?:[a-zA-Z0-9.-]+(?::\d+)?\/)?[a-z0-9][a-z0-9._-]*(?:\/[a-z0-9][a-z0-9._-]*)*$/.test(
    name,
  );
}

/** Registries allow no `+` in a tag, so Helm and OBS write `_`. */
export function toRegistryTag(version: string): string {
  return version.replaceAll("+", "_");
}

export function fromRegistryTag(tag: string): string {
  return tag.includes("_") ? tag.replace(/(?<=\d\.\d+\.\d+(?:-[0-9A-Za-z.-]+)?)_/, "+") : tag;
}

export function lastPart(path: string): string {
  return path.replace(/\/$/, "").split("/").at(-1) ?? "";
}

/** The first digest among some texts, which may leave out its `sha256:`. */
export function digestAmong(texts: readonly (string | undefined)[]): string | undefined {
  const [digits] = /[0-9a-f]{64}/.exec(texts.join(" ")) ?? [];
  return digits && `sha256:${digits}`;
}
