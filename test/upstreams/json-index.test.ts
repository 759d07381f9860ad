import { expect, it } from "vitest";
import { HelmIndex } from "../../src/upstreams/helm-index.ts";

const indexOf = (text) => new HelmIndex(Buffer.from(text), "https://acme.test/index.yaml");
const owl = [{ description: 'a "]}" # \\', version: "1.10", urls: ["owl.tgz"] }];
const many = `[{"keywords":[${"1,".repeat(3_000_000)}1]}]`;

it.each([0, 2])("an index in JSON is read with an indentation of %i", (indent) => {
  const whole = { serverInfo: { a: [] }, entries: { elk: [], owl }, more: { fox: [] } };
  const index = indexOf(JSON.stringify(whole, null, indent));
  expect(index.charts()).toEqual(["elk", "owl"]);
  expect(index.entries("owl")).toMatchObject([{ version: "1.10", urls: ["owl.tgz"] }]);
});

it("a chart that is null is not lost", () => {
  expect(indexOf(JSON.stringify({ entries: { owl, elk: null } })).charts()).toEqual(["owl", "elk"]);
});

it("the limit on values holds for each chart, and is named", () => {
  const index = indexOf(`{"entries":{"elk":${many},"owl":${JSON.stringify(owl)}}}`);
  expect(index.versions("owl")).toMatchObject([{ version: "1.10" }]);
  expect(() => index.versions("elk")).toThrow("has over 3 million lines and values");
});

it("an index that is cut short is refused", () => {
  const text = JSON.stringify({ entries: { owl, elk: owl } }).slice(0, -9);
  expect(() => indexOf(text).charts()).toThrow("not valid YAML");
});
