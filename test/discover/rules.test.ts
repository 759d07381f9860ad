import { expect, test } from "vitest";
import {
  discovering,
  FOX_IMAGE as FOX,
  OWL_IMAGE as OWL,
  referencesOf,
  runs,
} from "../support/discovery.ts";
import { config, expectRefusal, Workspace } from "../support/workspace.ts";

const RELEASES = { owl: ["1.0.0", "1.0.1", "1.1.0", "2.0.0"], fox: ["1.0.0", "1.1.0"] };
const FILES = {
  "live/a.yaml": runs(`${OWL}:1.0.0`),
  "test/a.yaml": runs(`${OWL}:1.0.0`, `${FOX}:1.0.0`),
};
const written = (own: object = {}) => ({
  owl: { oci: OWL, updates: [{ image: OWL }], ...own },
  fox: { oci: FOX, updates: [{ image: FOX }] },
});

/** The tags after a bump: owl's in `live`, then owl's and fox's in `test`. */
async function bumped(own: object): Promise<string> {
  const { files, stderr } = await new Workspace({ ...FILES, ...own }, RELEASES).run("bump");
  expect(stderr).toBe("");
  return Object.keys(FILES)
    .flatMap((path) => files[path]?.match(/\d\.\d\.\d/g))
    .join(" ");
}

const CASES: [string, object[], string][] = [
  ["a name", [{ match: { name: "owl" }, versions: "1.x" }], "1.1.0 1.1.0 1.1.0"],
  ["a source", [{ match: { source: "oci:ghcr.io/acme/f*" }, enabled: false }], "2.0.0 2.0.0 1.0.0"],
  ["paths", [{ match: { paths: "live/**" }, versions: "1.0.x" }], "1.0.1 2.0.0 1.1.0"],
  [
    "paths that are turned off",
    [{ match: { paths: "test" }, enabled: false }],
    "2.0.0 1.0.0 1.0.0",
  ],
  [
    "a size of update",
    [{ match: { update: ["minor", "major"] }, enabled: false }],
    "1.0.1 1.0.1 1.0.0",
  ],
  [
    "all of its conditions",
    [{ match: { name: "fox", paths: "live" }, enabled: false }],
    "2.0.0 2.0.0 1.1.0",
  ],
  [
    "everything, until a later one wins",
    [{ enabled: false }, { match: { name: "fox" }, enabled: true }],
    "1.0.0 1.0.0 1.1.0",
  ],
];

test.each(CASES)(
  "a rule matches %s, for discovered and written upstreams alike",
  async (_, rules, tags) => {
    expect(await bumped(discovering({ rules }))).toBe(tags);
    expect(await bumped(config(written(), { rules }))).toBe(tags);
  },
);

test("a written upstream's own key wins over a rule", async () => {
  expect(
    await bumped(config(written({ versions: "1.0.x" }), { rules: [{ versions: "1.x" }] })),
  ).toBe("1.0.1 1.0.1 1.1.0");
});

test("a rule says how far a chart moves, by the size of the update", async () => {
  const rules = [{ match: { update: "minor" }, bump: "major" }];
  const chart = {
    "fox/Chart.yaml": "name: fox\nversion: 0.1.0\n",
    "fox/values.yaml": runs(`${FOX}:1.0.0`),
  };
  const { json } = await new Workspace({ ...chart, ...discovering({ rules }) }, RELEASES).json(
    "bump",
  );
  expect(json.charts).toMatchObject([{ to: "1.0.0" }]);
});

test("what a rule turns off is listed as ignored", async () => {
  const rules = [{ match: { paths: "live" }, enabled: false }];
  const { states } = await referencesOf(
    new Workspace({ ...FILES, ...discovering({ rules }) }, RELEASES),
  );
  expect(states).toEqual(["live/a.yaml:2 ignored", "test/a.yaml:2 behind", "test/a.yaml:3 behind"]);
});

test.each([
  [{ match: { name: "owl" } }, "expected one of enabled"],
  [{ match: { source: "ghcr.io/acme/owl" }, enabled: false }, "expected an origin"],
  [{ match: { path: "live" }, enabled: false }, "Did you mean paths"],
])("the rule %j is a mistake", async (rule, message) => {
  expectRefusal(await new Workspace(discovering({ rules: [rule] })).run("bump"), message, 2);
});

test("a release that a rule holds back is named, and nothing is called up to date", async () => {
  const workspace = new Workspace(
    { ...FILES, ...discovering({ rules: [{ versions: "1.0.0" }] }) },
    RELEASES,
  );
  const { all } = await referencesOf(workspace);
  expect(all[0]).toMatchObject({
    state: "behind",
    reason: expect.stringContaining("2.0.0 is not taken"),
  });
  expect((await workspace.run("outdated")).stdout).not.toContain("up to date");
});
