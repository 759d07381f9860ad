import { describe, expect, it } from "vitest";
import { CONFIG, expectRefusal, type JsonRun, Workspace } from "../support/workspace.ts";

const OWL = "upstreams:\n  owl:\n    github: acme/owl\n";
const UPDATES = "    updates:\n      - appVersion: owl\n";

/** The key stands on line 4. */
const withKey = (key: string): string => `${OWL}    ${key}\n${UPDATES}`;
/** The target starts on line 5. */
const withTarget = (...lines: string[]): string =>
  `${OWL}    updates:\n      - ${lines.join("\n        ")}\n`;

function bump(text: string): Promise<JsonRun> {
  const files = { [CONFIG]: text, "owl/Chart.yaml": "version: 0.1.0\nappVersion: 1.0.0\n" };
  return new Workspace(files, { owl: ["1.1.0"] }).json("bump");
}

describe("a mistake in the config", () => {
  it.each([
    ["upstream: {}\n", 1, "unknown key upstream. Did you mean upstreams?"],
    ["version: 2\n", 1, "version: expected 1"],
    ['version: "1"\n', 1, "Remove the quotes"],
    ["version:\u00A01\nignore: []\n", 1, "The line has a no-break space"],
    ["```yaml\nversion: 1\n```\n", 1, "Remove the Markdown fence"],
    ["version: 1\rignore: []\r", 1, "ends a line with CR alone"],
    ["- owl\n", 1, "must be a YAML map"],
    ["upstreams: [owl]\n", 1, 'upstreams: expected a map, found ["owl"]'],
    ["ignore: []\nignore: []\n", 2, "has the key ignore twice"],
    ["ignore:\n  - *.md\n", 2, "Text that starts with * needs quotes"],
    ["charts:\n  owl:\n    bmup: minor\n", 3, "unknown key bmup. Did you mean bump?"],
    ["charts:\n  ../owl: { bump: minor }\n", 2, "expected a path that stays inside"],
    [OWL, 2, "upstreams.owl.updates: expected a list, found nothing"],
    [`${OWL}    update: []\n`, 4, "unknown key update. Did you mean updates?"],
    [`${OWL}    updates: []\n`, 4, "expected at least one target"],
    [`upstreams:\n  owl:\n${UPDATES}`, 2, "expected exactly one of github"],
    [withKey("").replace("owl:", "my owl:"), 2, "expected a name of letters and digits"],
    [withKey("").replace("acme/owl", "owl"), 3, 'expected owner/repo, found "owl"'],
    [withKey("oci: ghcr.io/acme/owl"), 2, "expected exactly one of github"],
    [withKey("bump: minr"), 4, /expected one of patch, .* found "minr". Did you mean minor\?/],
    [withKey("versions: 1.10"), 4, "expected text, found 1.1. Put it in quotes."],
    [withKey("versions: >=1.2 <2"), 4, "Text that starts with > needs quotes"],
    [withKey("versions: newest"), 4, "expected a version range"],
    [withKey("tag: owl-{{tag}}"), 4, "expected text with {{version}}"],
    [withKey("tag: '{{version}}-{{version}}'"), 4, "expected {{version}} only once"],
    [withKey("ahead: yes"), 4, 'expected true or false, found "yes"'],
    [withKey("ahead: true"), 4, "expected only beside pinnedBy"],
    [withKey("pinnedBy: { upstream: owl, file: a }"), 4, "in a circle: owl → owl"],
    [withKey("pinnedBy: { upstream: owk, file: a }"), 4, "there is no upstream owk"],
    [withKey("pinnedBy: { upstream: owl, file: [../a] }"), 4, "file[0]: expected a path"],
    [withTarget("appversion: owl"), 5, "Did you mean appVersion?"],
    [withTarget("asset: a.yaml", "provder: p.yaml"), 6, "Did you mean provider?"],
    [withTarget("owl"), 5, "expected one of the targets"],
    [withTarget("image:"), 5, "expected one of the targets"],
    [withTarget("value: a.yaml"), 5, "updates[0].path: expected text, found nothing"],
    [withTarget("value: a.yaml", "pth: a"), 6, "unknown key pth. Did you mean path?"],
    [withTarget("value: a.yaml", "path: a..b"), 6, "expected a path such as"],
    [withTarget("appVersion: owl", "image: owl"), 6, "appVersion and image are two targets"],
    [withTarget("image: acme/owl:1.0"), 5, "expected an image's repository with no tag"],
    [withTarget("text: a", "match: v1"), 6, "expected text with {{tag}} or {{version}}"],
    [withTarget("text: a", "match: {{tag}}"), 6, /quotes/],
    [withTarget("provider: a", "asset: {{tag}}.yaml"), 6, "starts with {{ needs quotes"],
  ])("%j is reported once, at line %i", async (text, line, cause) => {
    const run = await bump(text);
    expectRefusal(run, "config-invalid", 2);
    expect(run.json.findings).toMatchObject([{ file: CONFIG, line }]);
    expect(run.json.findings[0]?.message).toMatch(cause);
  });

  it("does not hide the next", async () => {
    const { json } = await bump(`${withKey("bump: big")}    grup: a\n    ahaed: true\nignore: a\n`);
    expect(json.findings.map(({ line }) => line)).toEqual([4, 7, 8, 9]);
  });
});

describe("a sound config", () => {
  it.each([
    ["a byte order mark and CRLF", `\uFEFF${withKey("").replaceAll("\n", "\r\n")}`],
    ["keys that were left empty", `---\nignore:\ncharts:\n${withKey("versions:")}`],
    [
      "a URL for its repository",
      withKey("").replace("acme/owl", "https://github.com/acme/owl.git"),
    ],
    ["a merge key", withKey("<<: { bump: patch }")],
    ["a path that is spelled loosely", withTarget("appVersion: ./owl/")],
  ])("may have %s", async (_what, text) => {
    const { changed } = await bump(text);
    expect(changed).toEqual({ "owl/Chart.yaml": "version: 0.1.1\nappVersion: 1.1.0\n" });
  });
});
