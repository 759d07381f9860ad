import { crd, manifest, version } from "../manifests.ts";
import { BASE, type UpgradeRow } from "./objects.ts";

const sized = (size: object = { type: "integer" }, more = {}, rest = {}) => ({
  type: "object",
  properties: { size, ...more },
  ...rest,
});
const owls = (schema: object = sized(), spec = {}, meta = {}) =>
  crd([version("v1", schema)], spec, meta);
const both = (stored = "v1") =>
  crd(["v1", "v2"].map((name) => version(name, sized(), { storage: name === stored })));
const owl = (spec: object = { size: 1 }, apiVersion = "acme.io/v1") =>
  manifest(apiVersion, "Owl", { spec });
/** A chart with its CRD under crds/. */
const apart = (definition: object, ...objects: object[]) => ({
  "crds/owls.yaml": [definition],
  "templates/all.yaml": [...BASE, ...objects],
});
const becomes = (about: string, verdict: UpgradeRow[1], schema: object): UpgradeRow => [
  about,
  verdict,
  [owls()],
  [owls(schema)],
];
const moods = (...all: string[]) => owls(sized({ type: "string", enum: all }));
const COLOURED = sized(undefined, { colour: { type: "string" } });
const OPEN = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const OWNED = {
  labels: { "app.kubernetes.io/managed-by": "Helm" },
  annotations: {
    "meta.helm.sh/release-name": "owl",
    "meta.helm.sh/release-namespace": "release-namespace",
  },
};
const keyed = (rest = {}) =>
  sized({
    type: "array",
    "x-kubernetes-list-type": "map",
    "x-kubernetes-list-map-keys": ["size"],
    items: sized(undefined, {}, rest),
  });

// biome-ignore format: a table
export const CRD_UPGRADES: UpgradeRow[] = [
  ["a CRD's scope changes", "refused", [owls()], [owls(sized(), { scope: "Cluster" })]],
  ["a CRD's scope changes under crds/", "accepted", apart(owls()), apart(owls(sized(), { scope: "Cluster" }))],
  ["a CRD's stored version goes", "refused", [both()], [crd([version("v2", sized(), { storage: true })])]],
  ["a CRD's version that was never stored goes", "accepted", [both()], [owls()]],
  ["a CRD stores another version", "accepted", [owls()], [both("v2")]],
  ["a CRD leaves crds/", "refused", apart(owls()), [...BASE, owls()]],
  ["a CRD that bore its release's marks leaves crds/", "accepted", apart(owls(sized(), {}, OWNED)), [...BASE, owls()]],
  ["a new CRD's name does not fit it", "refused", BASE, [...BASE, owls(sized(), {}, { name: "owl.acme.io" })]],
  ["a new CRD stores no version", "refused", BASE, [...BASE, both("none")]],
  ["a CRD's version has no schema", "refused", [owls()], [crd([version("v1", {}, { schema: undefined })])]],
  becomes("a default has the wrong type", "refused", sized({ type: "integer", default: "one" })),
  becomes("a default is outside its enum", "refused", sized({ type: "string", enum: ["a"], default: "b" })),
  becomes("a default is below its minimum", "refused", sized({ type: "integer", minimum: 1, default: 0 })),
  becomes("a default is sound", "accepted", sized({ type: "integer", default: 1 }, {}, { required: ["size"], default: { size: 2 } })),
  becomes("a field has no type", "refused", sized({ description: "Any" })),
  becomes("a field has an unknown type", "refused", sized({ type: "int" })),
  becomes("a field is a number or text", "accepted", sized({ "x-kubernetes-int-or-string": true, anyOf: [{ type: "integer" }, { type: "string" }], default: "1Gi" })),
  becomes("a list has no items", "refused", sized({ type: "array" })),
  becomes("a list has uniqueItems", "refused", sized({ type: "array", items: { type: "string" }, uniqueItems: true })),
  becomes("a list's key is optional", "refused", keyed()),
  becomes("a list's key is required", "accepted", keyed({ required: ["size"] })),
  becomes("an object is a map too", "refused", sized(undefined, {}, { additionalProperties: { type: "string" } })),
  becomes("a pattern looks ahead", "refused", sized({ type: "string", pattern: "^(?!a)" })),
  becomes("a schema has a $ref", "refused", sized({ type: "string", $ref: "#/a" })),
  ["an invalid schema comes under crds/", "accepted", apart(owls()), apart(owls(sized({ type: "integer", default: "one" })))],
  ["a resource needs a CRD that is new in crds/", "refused", BASE, apart(owls(), owl())],
  ["a resource needs a CRD that is a new template", "refused", BASE, [...BASE, owls(), owl()]],
  ["a resource needs a version that is new in crds/", "refused", apart(owls(), owl()), apart(both(), owl(undefined, "acme.io/v2"))],
  ["a resource comes for a CRD that was there", "accepted", apart(owls()), apart(owls(), owl())],
  ["a CRD comes in crds/ with no resource", "accepted", BASE, apart(owls())],
  ["a resource needs a value that is new in crds/", "refused", apart(moods("calm"), owl({ size: "calm" })), apart(moods("calm", "wild"), owl({ size: "wild" }))],
  ["a resource needs a type that is new in crds/", "refused", apart(owls(), owl()), apart(owls(sized({ type: "string" })), owl({ size: "big" }))],
  ["a resource needs a pattern that is new in crds/", "refused", apart(owls(sized({ type: "string", pattern: "^a+$" }))), apart(owls(sized({ type: "string" })), owl({ size: "b" }))],
  ["a resource drops what the installed CRD requires", "refused", apart(owls({ ...COLOURED, required: ["size"] }), owl()), apart(owls(COLOURED), owl({ colour: "grey" }))],
  ["a resource needs a field that is new in crds/", "Helm 4 refuses", apart(owls(), owl()), apart(owls(COLOURED), owl({ size: 1, colour: "grey" }))],
  ["a resource sets a field of an open CRD", "accepted", apart(owls(OPEN), owl()), apart(owls(OPEN), owl({ colour: "grey" }))],
  ["a resource breaks only the CRD that is not installed", "accepted", apart(owls(), owl()), apart(owls(sized({ type: "integer", maximum: 1 })), owl({ size: 2 }))],
];
