import { describe, expect, it } from "vitest";
import { discovering, referencesOf } from "../support/discovery.ts";
import { config, expectRefusal, type Files, Workspace } from "../support/workspace.ts";

const OWL = { "@github/acme/owl": ["v1.4.0", "v1.5.0"] };
const FROM_TAG = {
  versionformat: "@PARENT_TAG@",
  "versionrewrite-pattern": String.raw`v(\d+\.\d+\.\d+)`,
};
const service = (params: Record<string, string> = FROM_TAG) =>
  `<services>\n  <!-- <param name="revision">v0.1.0</param> -->\n  <service mode="manual" name='obs_scm'>\n${Object.entries(
    { revision: "v1.4.0", url: "https://github.com/acme/owl.git", ...params },
  )
    .map(([name, text]) => `    <param name="${name}">${text}</param>\n`)
    .join("")}  </service>\n  <service name="tar"/>\n</services>\n`;
const spec = (version = "1.4.0", release = "0") =>
  `Name: owl\nVersion:\t${version}\nRelease: ${release}\n\n%package agent\n`;
const RPM = { "owl/_service": service(), "owl/owl.spec": spec() };
const moved = (files: Record<string, string>) =>
  Object.fromEntries(
    Object.entries(files).map(([path, text]) => [path, text.replaceAll("1.4.0", "1.5.0")]),
  );

describe("a _service", () => {
  it.each<[string, Record<string, string>]>([
    ["its spec's Version", RPM],
    ["a Release that repeats the version", { ...RPM, "owl/owl.spec": spec("1.4.0", "1.4.0") }],
    [
      "the macro that Version is",
      { ...RPM, "owl/owl.spec": `%global own 1.4.0\n${spec("%{own}")}` },
    ],
    ["a version of its own", { ...RPM, "owl/_service": service({ version: "1.4.0" }) }],
    [
      "a version that its format and pattern rewrite",
      {
        "owl/_service": service({
          versionformat: "@PARENT_TAG@+git@TAG_OFFSET@",
          "versionrewrite-pattern": "v(.*)git(.*)",
          "versionrewrite-replacement": String.raw`\1r\2`,
        }),
        "owl/owl.spec": spec("1.4.0+r0"),
      },
    ],
    [
      "CRLF and a BOM",
      Object.fromEntries(
        Object.entries(RPM).map(([path, text]) => [path, `\uFEFF${text.replaceAll("\n", "\r\n")}`]),
      ),
    ],
  ])("moves with %s", async (_what, files) => {
    const workspace = new Workspace(files, OWL);
    expect((await workspace.run("bump")).changed).toStrictEqual(moved(files));
    expect((await workspace.run("bump")).changed).toStrictEqual({});
  });

  it("leaves a Version of 0 to the build", async () => {
    const { changed } = await new Workspace({ ...RPM, "owl/owl.spec": spec("0") }, OWL).run("bump");
    expect(Object.keys(changed)).toEqual(["owl/_service"]);
  });

  it.each<[string, Record<string, string>, string]>([
    ["a commit", { revision: "0f00dfeed0f00dfeed0f00dfeed0f00dfeed0f00" }, "give it a tag"],
    ["a branch", { revision: "main" }, "head of a branch"],
    ["another host", { url: "https://git.example.org/owl" }, "not on github.com"],
    ["a version with the commit's date", { versionformat: "@PARENT_TAG@.%cd" }, "from a tag alone"],
    [
      "a pattern that could run for long",
      { ...FROM_TAG, "versionrewrite-pattern": "v((.*)*)" },
      "from a tag alone",
    ],
  ])("stays, and says why, with %s", async (_what, params, reason) => {
    const workspace = new Workspace({ ...RPM, "owl/_service": service(params) }, OWL);
    expect((await referencesOf(workspace)).all[0]?.reason).toContain(reason);
    expect((await workspace.run("bump")).changed).toStrictEqual({});
  });

  it("that is cut short is named", async () => {
    const files = { ...RPM, "owl/_service": service().slice(0, -20) };
    expect((await new Workspace(files, OWL).json("bump")).json.findings).toMatchObject([
      { file: "owl/_service" },
    ]);
    const written = config({ owl: { updates: [{ obs: "owl" }] } });
    expectRefusal(
      await new Workspace({ ...files, ...written }, OWL).run("bump"),
      "correct the XML",
    );
  });

  it("asks for a person where its sources are committed", async () => {
    const { json } = await new Workspace({ ...RPM, "owl/owl.obsinfo": "" }, OWL).json("bump");
    expect(json.findings).toMatchObject([{ rule: "service-not-run", file: "owl/owl.obsinfo" }]);
  });

  it.each<[Files, string]>([
    [{}, "Chartwright <chartwright@noreply.invalid>"],
    [
      discovering({ rules: [{ changesAuthor: "Owl Bot <bot@example.org>" }] }),
      "Owl Bot <bot@example.org>",
    ],
  ])("puts an entry on top of a committed .changes (%#)", async (files, author) => {
    const { changed } = await new Workspace(
      { ...RPM, ...files, "owl/owl.changes": "older\n" },
      OWL,
    ).run("bump");
    expect(
      changed["owl/owl.changes"]?.replace(/\w{3} \w{3} \d\d \d\d:\d\d:\d\d UTC \d{4}/, "DATE"),
    ).toBe(
      `${"-".repeat(67)}\nDATE - ${author}\n\n- Update to version 1.5.0:\n  * The upstream's tag is v1.5.0.\n\nolder\n`,
    );
  });
});

describe("an image that is built here", () => {
  const image = (tag: string) => ({
    "image/Dockerfile": `#!BuildTag: %%IMG_PREFIX%%agent:${tag}\n#!BuildTag: %%IMG_PREFIX%%agent:${tag}-%RELEASE%\nRUN zypper -n in \\\n  owl-agent; true\n`,
  });
  const values = (tag: string) => ({
    "chart/values.yaml": `image:\n  repository: "%%IMG_REPO%%/%%IMG_PREFIX%%agent"\n  tag: "${tag}"\n`,
  });
  const CHART = { "chart/Chart.yaml": "name: c\nversion: 0.1.0\nappVersion: v1.4.0\n" };
  const RAISED = { "chart/Chart.yaml": "name: c\nversion: 0.1.1\nappVersion: v1.5.0\n" };

  it.each<[string, Record<string, string>, Record<string, string>]>([
    ["spelt out everywhere", { ...image("1.4.0"), ...values("1.4.0") }, {}],
    ["left to the appVersion", {}, { ...image("v%%owl-agent_version%%"), ...values("") }],
    [
      "in one piece",
      { "chart/values.yaml": 'image: "%%IMG_REPO%%/agent:1.4.0"\n' },
      image("%%owl_version%%"),
    ],
  ])("moves with the _service that builds it, when its tag is %s", async (_what, moving, still) => {
    const { changed } = await new Workspace({ ...RPM, ...CHART, ...moving, ...still }, OWL).run(
      "bump",
    );
    expect(changed).toStrictEqual({ ...moved({ ...RPM, ...moving }), ...RAISED });
  });

  it("is listed once, and stays, at another version or with no package", async () => {
    const lagging = new Workspace({ ...RPM, ...image("%%owl_version%%"), ...values("1.3.0") }, OWL);
    expect((await referencesOf(lagging)).states).toContain("chart/values.yaml:3 unfollowed");
    expect((await referencesOf(new Workspace(values("1.4.0")))).all).toMatchObject([
      { state: "ignored", reason: expect.stringContaining("built here") },
    ]);
  });
});
