import { describe, expect, it } from "vitest";
import { owlInIndex } from "../support/helm-repository.ts";
import { Follower, owlInRegistry, owlOnGitHub } from "../support/owl.ts";

/** What it shows, the version held, the tags in order of publication, the result, and the range. */
type Row = [string, string, string, string, string?];

const ANY_ORIGIN: Row[] = [
  ["orders by number", "1.2.0", "1.10.0 1.9.0", "1.10.0"],
  ["keeps the held spelling", "1.2.0", "v1.3.0", "1.3.0"],
  ["takes no prerelease", "6.2.0", "6.2.0 6.3.0-rc.1", "6.2.0"],
  ["takes a prerelease that the range names", "6.2.0", "6.3.0-rc.1", "6.3.0-rc.1", ">=6.0.0-0"],
  ["leaves a prerelease for its release", "6.3.0-rc.1", "6.3.0-rc.2 6.3.0", "6.3.0"],
  ["is not drawn back by a later backport", "7.6.3", "8.0.0 7.6.4", "8.0.0"],
  ["takes the backport within its range", "7.6.3", "8.0.0 7.6.4", "7.6.4", "7.6.x"],
  ["never goes down", "3.0.0", "2.0.0", "3.0.0"],
  ["passes over a stray date", "3.0.0", "3.1.0 20240101 2024.1.1 latest", "3.1.0"],
  ["follows dates where a date is held", "2023.1.1", "3.1.0 2024.1.1", "2024.1.1"],
  ["passes over a stray date with nothing held", '""', "3.1.0 20240101", '"3.1.0"'],
];

describe.for(ANY_ORIGIN)("%s", ([, held, tags, result, versions]) => {
  it("on GitHub", async () => {
    const { follow } = await owlOnGitHub(tags.split(" "));
    expect(await follow(held, { versions }).bumped()).toBe(result);
  });

  it("in a Helm repository", async () => {
    const { origin } = await owlInIndex(tags.split(" "));
    expect(await new Follower(held, { ...origin, versions }).bumped()).toBe(result);
  });

  it("in a registry", async () => {
    const { oci } = await owlInRegistry(tags.split(" "));
    expect(await new Follower(held, { oci, versions }).bumped()).toBe(result);
  });
});

it.for<Row>([
  ["keeps a suffix", "1.0.0-alpine", "1.1.0-alpine 1.2.0 1.2.0-debug", "1.1.0-alpine"],
  ["gains no suffix", "1.0.0", "1.1.0 1.2.0-alpine", "1.1.0"],
  ["passes over floating tags", "1.0.0", "1.1.0 1.2 2", "1.1.0"],
  ["keeps a floating tag floating", "v1.0", "v1.1 v1.1.3", "v1.1"],
  ["orders by +up", "7.0.0+up2.9.0", "7.0.0_up2.10.0 7.0.0_up2.9.0", "7.0.0+up2.10.0"],
])("in a registry, %s", async ([, held, tags, result]) => {
  const { oci } = await owlInRegistry(tags.split(" "));
  expect(await new Follower(held, { oci }).bumped()).toBe(result);
});

it("moves two variants only to a version that has both", async () => {
  const { oci } = await owlInRegistry(["1.1.0-alpine", "1.1.0-debug", "1.2.0", "1.2.0-alpine"]);
  const files = { "debug.yaml": `image: ${oci}:1.0.0-debug\n` };
  const follower = new Follower(`${oci}:1.0.0-alpine`, { oci, updates: [{ image: oci }] }, files);
  expect((await follower.bump()).changed).toEqual({
    "values.yaml": `owl: ${oci}:1.1.0-alpine\n`,
    "debug.yaml": `image: ${oci}:1.1.0-debug\n`,
  });
});
