import { describe, expect, test } from "vitest";
import { crd, expectRow, findings, inProvider, type Row, version } from "../support/manifests.ts";

const text = { type: "string" };
const number = { type: "integer" };
const object = (properties: object, rest = {}): object => ({ type: "object", properties, ...rest });
const list = (items: object, rest = {}): object => ({ type: "array", items, ...rest });
const map = (additionalProperties: object): object => ({ type: "object", additionalProperties });
const cel = (rule: string, message = ""): object => ({
  "x-kubernetes-validations": [{ rule, message }],
});
const withSpec = (spec: object): object[] => [crd([version("v1", spec)])];
const open = { "x-kubernetes-preserve-unknown-fields": true };
const intOrString = { "x-kubernetes-int-or-string": true, anyOf: [number, text] };
const [a, ab] = [object({ a: text }), object({ a: text, b: text })];
const needsA = object({ a: text }, { required: ["a"] });

describe("a schema", () => {
  test.each<[string, object, object, string]>([
    ["loses a field", ab, a, "spec.b is removed"],
    ["loses one in a list of maps", list(map(ab)), list(map(a)), "spec[].*.b is removed"],
    [
      "loses a field named description",
      object({ description: text }),
      object({}),
      "spec.description is",
    ],
    [
      "loses a field named constructor",
      object({ constructor: text }),
      object({}),
      "spec.constructor is",
    ],
    ["requires a field", a, needsA, "spec.a is now required"],
    ["gains a required field", object({}), needsA, "spec.a is new and required"],
    ["changes a type", a, list(a), "spec changes type from object to array."],
    ["narrows int-or-string", intOrString, text, "from int-or-string to string"],
    ["starts to prune", object({}, open), object({}), "no longer keeps unknown fields"],
    ["turns a map into fields", map(text), a, "no longer keeps unknown fields"],
    ["drops a choice", { enum: ["x", "z"] }, { enum: ["x"] }, 'no longer accepts "z"'],
    ["gains an enum", {}, { enum: ["x"] }, 'now accepts only "x"'],
    ["raises a minimum", { minimum: 0 }, { minimum: 1 }, "minimum 1 (was 0)"],
    [
      "excludes its maximum",
      { maximum: 9 },
      { maximum: 9, exclusiveMaximum: true },
      "its maximum, 9",
    ],
    ["limits a length", {}, { maxLength: 63 }, "maxLength 63."],
    ["changes a step", { multipleOf: 2 }, { multipleOf: 4 }, "multiple of 4"],
    ["changes a pattern", { pattern: "^a" }, { pattern: "^b" }, "pattern, ^b"],
    ["narrows a format", { format: "int64" }, { format: "int32" }, "format int32"],
    ["refuses null", { nullable: true }, {}, "no longer nullable"],
    ["gains a CEL rule", {}, cel("self == oldSelf"), "satisfy self == oldSelf"],
    ["makes a list a set", list(text), list(text, { "x-kubernetes-list-type": "set" }), "unique"],
    ["gains a oneOf", {}, { oneOf: [{ required: ["a"] }] }, "oneOf"],
  ])("breaks when it %s", async (_, old, next, says) => {
    expect(await findings("crd-breaking", withSpec(old), withSpec(next))).toMatchObject([
      { severity: "warning", message: expect.stringContaining(says) },
    ]);
  });

  test.each<[string, object, object, string]>([
    ["gains a field", a, ab, "gains spec.b."],
    [
      "gains an optional object with a required field",
      object({}),
      object({ o: needsA }),
      "gains spec.o.",
    ],
    [
      "gains a required field with a default",
      object({}),
      object({ a: { default: 1 } }, { required: ["a"] }),
      "spec.a",
    ],
    ["gains a choice", { enum: ["x"] }, { enum: ["z", "x"] }, 'also accepts "z"'],
    ["widens a type", number, intOrString, "to int-or-string"],
    ["changes a default", { default: 1 }, { default: 2 }, "defaults to 2 (was 1)"],
  ])("is only extended when it %s", async (_, old, next, says) => {
    expect(await findings("crd-", withSpec(old), withSpec(next))).toMatchObject([
      { rule: "crd-extended", severity: "note", message: expect.stringContaining(says) },
    ]);
  });

  test.each<[string, object, object]>([
    ["is described anew", { description: "Old" }, { description: "New" }],
    [
      "is reordered",
      { ...ab, required: ["a", "b"], enum: [1, 2] },
      { enum: [2, 1], required: ["b", "a"], ...object({ b: text, a: text }) },
    ],
    [
      "loosens its bounds",
      { minimum: 1, maxLength: 3, pattern: "a" },
      { minimum: 0, minLength: 0 },
    ],
    ["widens a format", { format: "int32" }, { format: "int64" }],
    ["rewords and rewraps a CEL rule", cel("a == 'x'", "Old"), cel("a ==\n  'x'\n", "New")],
    ["drops a field that it still keeps", ab, { ...a, ...open }],
    ["spells out an empty default", text, { ...text, default: "" }],
    ["no longer requires a field", needsA, a],
  ])("is silent when it %s", async (_, old, next) => {
    expect(await findings("crd-", withSpec(old), withSpec(next))).toStrictEqual([]);
  });
});

const [v1, v2] = [version("v1", ab), version("v2", ab)];
const stored = (spec: object): object[] => [
  { ...v1, storage: false },
  version("v2", spec, { storage: true }),
];

test.each<Row>([
  [
    "a field of two versions is named once",
    [crd([v1, v2])],
    [crd([version("v1", a), version("v2", a)])],
    /: spec\.b is removed\. /,
  ],
  [
    "a field of one version names it",
    [crd([v1, v2])],
    [crd([v1, version("v2", a)])],
    /removed \(v2\)/,
  ],
  ["reordered versions are silent", [crd([v1, v2])], [crd([v2, v1])]],
  [
    "an unserved version's schema is silent",
    [crd([v1, { ...v2, served: false }])],
    [crd([v1, version("v2", a, { served: false })])],
  ],
  ["a removed version is a warning", [crd([v1, v2])], [crd([v1])], /^warning .*v2 is removed/],
  [
    "so is one no longer served",
    [crd([v1, v2])],
    [crd([v1, { ...v2, served: false }])],
    /^warning .*no longer served/,
  ],
  [
    "so is a lost subresource",
    [crd([{ ...v1, subresources: { status: {} } }])],
    [crd([v1])],
    /status subresource/,
  ],
  [
    "removing the stored version is an error",
    [crd([v1])],
    [crd([{ ...v2, storage: true }])],
    /^error .*v1, in which/,
  ],
  [
    "so are two stored versions",
    [crd([v1])],
    [crd([v1, { ...v2, storage: true }])],
    /^error .*2 storage/,
  ],
  [
    "so is a changed scope",
    [crd([v1])],
    [crd([v1], { scope: "Cluster" })],
    /^error .*Namespaced to Cluster/,
  ],
  ["storing in a narrower version loses fields", [crd([v1])], [crd(stored(a))], /spec\.b is lost/],
  [
    "unless a webhook converts",
    [crd([v1])],
    [crd(stored(a), { conversion: { strategy: "Webhook" } })],
  ],
  ["a provider's CRDs count", inProvider(...withSpec(ab)), inProvider(...withSpec(a)), /spec\.b/],
])("crd-breaking: %s", (...row) => expectRow("crd-breaking", ...row));

test("a new version and a move of storage are one note", () =>
  expectRow(
    "crd-extended",
    "",
    [crd([v1])],
    [crd(stored(ab))],
    /gains version v2; objects are now stored as v2/,
  ));

test("CRDs that change alike share a finding", async () => {
  const three = (spec: object): object[] =>
    ["owls", "bats", "cats"].map((name) => crd([version("v1", spec)], {}, { name }));
  expect(await findings("crd-", three(ab), three(a))).toMatchObject([
    { message: expect.stringContaining("2 more CRDs"), detail: "Also in: bats, cats" },
  ]);
});

const inCrds = (manifests: object[]): Record<string, object[]> => ({ "crds/owl.yaml": manifests });
const kept = [crd([v1], {}, { annotations: { "helm.sh/resource-policy": "keep" } })];

test.each<Row>([
  [
    "a change under crds/ is a warning",
    inCrds(withSpec(a)),
    inCrds(withSpec(ab)),
    /^warning .*kubectl apply/,
  ],
  ["so is a new CRD there", [], inCrds(withSpec(a)), /is new in crds/],
  ["a change in the templates is silent", withSpec(a), withSpec(ab)],
  ["prose and metadata are silent", inCrds(kept), inCrds(withSpec({ description: "New", ...ab }))],
  [
    "so are defaults that are spelt out",
    inCrds([crd([v1])]),
    inCrds([crd([v1], { preserveUnknownFields: false, conversion: { strategy: "None" } })]),
  ],
  [
    "but not a contract label",
    inCrds([crd([v1])]),
    inCrds([crd([v1], {}, { labels: { "cluster.x-k8s.io/v1beta2": "v1" } })]),
    /^warning .*kubectl apply/,
  ],
  ["a move into crds/ deletes the CRD", withSpec(a), inCrds(withSpec(a)), /^error .*deletes it/],
  ["unless it was kept", kept, inCrds(kept)],
  ["a move out of crds/ needs adopting", inCrds(kept), kept, /--take-ownership/],
])("crd-not-upgraded: %s", (...row) => expectRow("crd-not-upgraded", ...row));
