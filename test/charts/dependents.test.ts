import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import {
  config,
  expectRefusal,
  type Files,
  type JsonRun,
  Workspace,
} from "../support/workspace.ts";

function bump(files: Files, sub = "sub", level = "patch"): Promise<JsonRun> {
  const all = {
    ...config({ owl: { bump: level, updates: [{ appVersion: sub }] } }),
    [`${sub}/Chart.yaml`]: "name: sub\nversion: 1.2.2\nappVersion: 5.0.0\n",
    ...files,
  };
  return new Workspace(all, { owl: ["5.1.0"] }).json("bump");
}

const user = (version: string, pin: string, repository = "file://../sub", more = ""): string =>
  `name: app\nversion: ${version}\ndependencies:\n- name: sub\n  version: "${pin}"\n  repository: "${repository}"\n${more}`;
const lock = (version: string, repository = "file://../sub", name = "sub"): string =>
  `dependencies:\n- name: ${name}\n  repository: "${repository}"\n  version: ${version}\ndigest: sha256:0\ngenerated: "2020-01-01T00:00:00Z"\n`;
const versions = ({ json }: JsonRun): string[] =>
  json.charts?.map(({ path, to }) => `${path} ${to}`) ?? [];

describe("a chart that uses a changed chart", () => {
  it.each([
    ["1.2.2", "patch", "0.1.1", "1.2.3"],
    ["~1.2.0", "patch", "0.1.1", "~1.2.0"],
    ["~1.2.0", "minor", "0.2.0", "~1.3.0"],
    ["1.2.*", "minor", "0.2.0", "1.3.*"],
    ["^1.0.0", "major", "1.0.0", "^2.0.0"],
    [">=1.0.0, <2.0.0", "minor", "0.2.0", ">=1.0.0, <2.0.0"],
    ["1.2.2", "upstream", "0.2.0", "5.1.0"],
  ])("with the pin %s goes by %s to %s and the pin %s", async (pin, level, version, next) => {
    const { files } = await bump({ "app/Chart.yaml": user("0.1.0", pin) }, "sub", level);
    expect(files["app/Chart.yaml"]).toBe(user(version, next));
  });

  it.each(["", "file://charts/sub", "file://./charts/sub/", "https://charts.test"])(
    "and contains it follows, with the repository %j",
    async (repository) => {
      const old = { "app/Chart.yaml": user("0.1.0", "1.2.2", repository) };
      const { files } = await bump(old, "app/charts/sub");
      expect(files["app/Chart.yaml"]).toBe(user("0.1.1", "1.2.3", repository));
    },
  );

  it("passes the change on, once to each chart and to no other", async () => {
    const uses = (...names: string[]): string =>
      `version: 0.1.0\ndependencies:\n${names.map((name) => `- { name: ${name}, version: "*", repository: file://../${name} }\n`).join("")}`;
    const run = await bump({
      "a/Chart.yaml": uses("sub", "b"),
      "b/Chart.yaml": uses("a", "sub"),
      "c/Chart.yaml": uses("b"),
      "remote/Chart.yaml": user("0.1.0", "1.2.2", "https://charts.test"),
      "former/Chart.yaml": "version: 0.1.0\n# repository: file://../sub\n",
      "broken/Chart.yaml": "version: [",
    });
    expect(versions(run)).toEqual(["a 0.1.1", "b 0.1.1", "c 0.1.1", "sub 1.2.3"]);
  });

  it("keeps its pin on a namesake of a chart that lies deeper", async () => {
    const files = {
      "Chart.yaml": user("0.1.0", "1.2.2", ""),
      "charts/mid/Chart.yaml": "name: mid\nversion: 0.1.0\n",
    };
    const run = await bump(files, "charts/mid/charts/sub");
    expect(run.files["Chart.yaml"]).toBe(user("0.1.1", "1.2.2", ""));
  });

  it("has its pin moved in requirements.yaml, if it is of apiVersion v1", async () => {
    const requirements = (pin: string): string => user("", pin).replace(/^.*(?=depend)/s, "");
    const { changed } = await bump({
      "app/Chart.yaml": "version: 0.1.0\n",
      "app/requirements.yaml": requirements("1.2.2"),
    });
    expect(changed).toMatchObject({
      "app/Chart.yaml": "version: 0.1.1\n",
      "app/requirements.yaml": requirements("1.2.3"),
    });
  });

  it.each([
    [{ "app/Chart.yaml": user("0.1.0", ">=1.0.0 <=1.2.2") }, "leaves out its new version 1.2.3"],
    [{ "app/Chart.lock": lock("1.0.0", "", "other") }, "app/Chart.lock: is out of step with"],
    [{ "app/charts/sub-1.2.2.tgz": "" }, "sub-1.2.2.tgz is not a chart archive"],
  ])("is refused with %j", async (files, cause) => {
    expectRefusal(await bump({ "app/Chart.yaml": user("0.1.0", "1.2.2"), ...files }), cause);
  });
});

describe("the lock of such a chart", () => {
  it("gets the digest that Helm computes", async () => {
    const { files } = await bump({
      "app/Chart.yaml": user("0.1.0", ">=1.0.0 <2.0.0", undefined, "  alias: s\n"),
      "app/Chart.lock": lock("1.2.2"),
    });
    expect(parse(files["app/Chart.lock"] ?? "")).toEqual({
      dependencies: [{ name: "sub", repository: "file://../sub", version: "1.2.3" }],
      digest: "sha256:eb135dbe2d003bdb36fe4d08b0cf8895afc8f743517998c421374bc14d36fac5",
      generated: expect.not.stringContaining("2020-01-01"),
    });
  });

  it("keeps both entries of a chart that is used twice", async () => {
    const entry = '- name: sub\n  version: 1.2.2\n  repository: "file://../sub"\n';
    const { files } = await bump({
      "app/Chart.yaml": user("0.1.0", "1.2.2", undefined, `${entry}  alias: twin\n`),
      "app/Chart.lock": lock("1.2.2").replace("digest", `${entry}digest`),
    });
    const [declared, locked] = ["app/Chart.yaml", "app/Chart.lock"].map(
      (path) => parse(files[path] ?? "").dependencies,
    );
    expect(declared).toMatchObject([{ version: "1.2.3" }, { version: "1.2.3", alias: "twin" }]);
    expect(locked).toMatchObject([{ version: "1.2.3" }, { version: "1.2.3" }]);
  });

  it("stays where a dependency with no repository locks its range", async () => {
    const files = { "Chart.yaml": user("0.1.0", "1.x", ""), "Chart.lock": lock("1.x", "") };
    const { changed } = await bump(files, "charts/sub");
    expect(Object.keys(changed).sort()).toEqual(["Chart.yaml", "charts/sub/Chart.yaml"]);
  });
});
