import { describe, expect, it } from "vitest";
import { config, expectRefusal, type Run, Workspace } from "../support/workspace.ts";

function bump(match: string, text: string, tag = "v1.3.0", file = "notes"): Promise<Run> {
  const files = { ...config({ owl: { updates: [{ text: file, match }] } }), [file]: text };
  return new Workspace(files, { owl: [tag] }).run("bump", `owl@${tag}`);
}

describe("the text target", () => {
  it.each([
    ['revision">{{tag}}<', '<param name="revision">v1.2.0</param>'],
    ["Version: {{version}}", "AppVersion: 1.0.0\nVersion: 1.2.0\n"],
    ["VERSION={{version}}", "ARG GO_VERSION=1.1\nARG VERSION=1.2.0\n"],
    ["owl-{{version}}", "snowy-owl-1.0.0 owl-1.2.0"],
    ["_VERSION={{version}}", "OWL_VERSION=1.2.0"],
    ["{{tag}}/owl-{{version}}", "v1.2.0/owl-1.2.0-linux-amd64.tar.gz"],
    ["owl-{{version}}-linux", "owl-1.2.0-linux-amd64 owl-1.1.0-darwin"],
    ["owl {{version}}", "Get owl 1.2.0. Yes, owl 1.2.0-alpine, and not owl 1.x"],
    ["(a.*) {{version}}", "abc 1.1.0, (a.*) 1.2.0"],
    ["owl\n  at {{tag}}", "lark\r\n  at v1.1.0\r\nowl\r\n  at v1.2.0"],
  ])("finds %j in %j, and nothing else", async (match, text) => {
    expect((await bump(match, text)).changed).toEqual({ notes: text.replaceAll("1.2.0", "1.3.0") });
  });

  it.each([
    ["owl-1.2.0-rc.1.tgz", "1.2.0", "owl-1.2.0.tgz"],
    ["owl-1.2.0+up2.9.0.tgz", "1.2.0+up2.10.0", "owl-1.2.0+up2.10.0.tgz"],
    ["owl-1.2.0-k3s1.tar.gz", "1.3.0-k3s1", "owl-1.3.0-k3s1.tar.gz"],
    ["owl-1.2.0-k3s1", "1.2.0-k3s2", "owl-1.2.0-k3s2"],
  ])("takes the whole version of %s, and no more, for %s", async (text, tag, next) => {
    expect((await bump("owl-{{version}}", text, tag)).changed).toEqual({ notes: next });
  });

  it("refuses a pattern that matches nothing", async () => {
    const run = await bump("Version: {{version}}", "Version: unknown\n");
    expectRefusal(run, 'notes: has no text that matches "Version: {{version}}"');
  });

  it("refuses to write a version that YAML would read as another number", async () => {
    const run = await bump("tag: {{version}}", "a: 1\ntag: 2.9\n", "2.10", "values.yaml");
    expectRefusal(run, "values.yaml:2: YAML would read 2.10 as the number 2.1");
  });

  it("writes such a version where it is part of a string", async () => {
    const { changed } = await bump("owl {{version}}", "a: owl 2.9\n", "2.10", "values.yaml");
    expect(changed).toEqual({ "values.yaml": "a: owl 2.10\n" });
  });
});
