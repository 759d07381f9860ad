import { expect, test } from "vitest";
import { expectRow, findings, inProvider, manifest, type Row } from "../support/manifests.ts";

const API = "rbac.authorization.k8s.io/v1";
const rule = (verbs: string, resources: string, rest = {}): object => ({
  apiGroups: [""],
  resources: resources.split(" "),
  verbs: verbs.split(" "),
  ...rest,
});
const url = (path: string): object => ({ nonResourceURLs: [path], verbs: ["get"] });
const role = (rules: object[], meta = {}): object => manifest(API, "ClusterRole", { rules }, meta);
const only = (...rules: object[]): object[] => [role(rules)];
const account = (name: string): object => ({ kind: "ServiceAccount", name, namespace: "barn" });
const binding = (name: string, subjects = [account("owl")], kind = "ClusterRoleBinding"): object =>
  manifest(API, kind, { roleRef: { kind: "ClusterRole", name }, subjects }, { name });
const aggregator = (matchLabels: object): object =>
  manifest(
    API,
    "ClusterRole",
    { aggregationRule: { clusterRoleSelectors: [{ matchLabels }] } },
    { name: "all" },
  );

const pods = rule("get", "pods");
const secrets = rule("get", "secrets");
const named = (...resourceNames: string[]): object => rule("get", "secrets", { resourceNames });
const toView = { labels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" } };
const flock = [aggregator({ flock: "a" }), binding("all")];

test.each<Row>([
  [
    "a new verb is a note",
    only(pods),
    only(rule("list get", "pods")),
    /^note .*allows list on pods\.$/,
  ],
  [
    "reordered, split and merged rules are silent",
    only(rule("get list", "pods nodes")),
    only(rule("list", "nodes pods"), rule("get", "nodes"), pods),
  ],
  ["a permission lost is silent", only(pods, secrets), only(pods)],
  [
    "secrets are a warning, and come first",
    only(),
    only(pods, secrets),
    /^warning .*get on secrets; get on pods/,
  ],
  [
    "another group's secrets are not",
    only(),
    only({ ...secrets, apiGroups: ["acme.io"] }),
    /^note .*secrets\.acme\.io/,
  ],
  ["a wildcard is a warning", only(pods), only(rule("*", "pods")), /^warning .*every verb on pods/],
  ...["escalate", "bind", "impersonate"].map(
    (verb): Row => [`${verb} is a warning`, only(), only(rule(verb, "users")), /^warning/],
  ),
  ["what a wildcard covered is silent", only(rule("*", "*", { apiGroups: ["*"] })), only(secrets)],
  [
    "a wildcard covers its subresource",
    only(rule("get", "*/scale")),
    only(rule("get", "pods/scale")),
  ],
  [
    "a resource does not cover its subresources",
    only(pods),
    only(rule("get", "pods/exec")),
    /pods\/exec/,
  ],
  ["narrowing to names is silent", only(secrets), only(named("a"))],
  [
    "another name is a gain",
    only(named("a")),
    only(named("b", "a")),
    /allows get on secrets named b\.$/,
  ],
  ["dropping the names is a gain", only(named("a")), only(secrets), /get on secrets\.$/],
  ["a URL under a prefix is silent", only(url("/debug/*")), only(url("/debug/pprof"))],
  [
    "a URL is not covered by resources",
    only(rule("*", "*")),
    only(url("/metrics")),
    /URL \/metrics/,
  ],
  [
    "a new role and its binding are one finding",
    [],
    [role([pods]), binding("owl")],
    /is new and allows get on pods/,
  ],
  [
    "a renamed role with the same holder is silent",
    [role([secrets]), binding("owl")],
    [role([secrets], { name: "b" }), binding("b")],
  ],
  [
    "a role that replaces cluster-admin is silent",
    [binding("cluster-admin")],
    [role([secrets]), binding("owl")],
  ],
  [
    "a binding to cluster-admin is a warning",
    [],
    [binding("cluster-admin")],
    /^warning .*cluster-admin across the cluster to ServiceAccount barn\/owl/,
  ],
  ["a binding to view is a note", [], [binding("view")], /^note/],
  [
    "unless it is for everyone",
    [],
    [binding("view", [{ kind: "Group", name: "system:authenticated" }])],
    /^warning/,
  ],
  [
    "a new subject gains what the role allows",
    [role([secrets]), binding("owl")],
    [role([secrets]), binding("owl", [account("bat"), account("owl")])],
    /^warning .*to ServiceAccount barn\/bat\. That allows get on secrets/,
  ],
  [
    "a binding that grows to the cluster is a gain",
    [binding("edit", undefined, "RoleBinding")],
    [binding("edit")],
    /across the cluster/,
  ],
  [
    "one that shrinks to a namespace is silent",
    [binding("edit")],
    [binding("edit", undefined, "RoleBinding")],
  ],
  [
    "a role lent to a built-in one is a gain",
    only(secrets),
    [role([secrets], toView)],
    /^warning .*into ClusterRole\/view/,
  ],
  [
    "so is joining the chart's own aggregate",
    [...flock, role([pods])],
    [...flock, role([pods], { labels: { flock: "a" } })],
    /into ClusterRole\/all/,
  ],
  [
    "so is a new selector",
    [aggregator({ flock: "a" })],
    [aggregator({ flock: "b" })],
    /^warning .*flock=b/,
  ],
  ["a provider's roles count", inProvider(role([])), inProvider(role([pods])), /get on pods/],
  [
    "rules of the wrong shape allow nothing",
    only(),
    [manifest(API, "Role", { rules: [null, { verbs: 3 }] })],
  ],
  [
    "a role that multiplies past the limit is named",
    only(),
    only(rule("v ".repeat(300), "r ".repeat(300))),
    /too many to compare/,
  ],
])("%s", (...row) => expectRow("rbac-granted", ...row));

test("a long list is cut short in the message and whole in the detail", async () => {
  const [found] = await findings("rbac-granted", only(), only(rule("get", "a b c d e")));
  expect(found?.message).toMatch(/get on c; and 2 more\.$/);
  expect(found?.detail?.split("\n")).toHaveLength(5);
});
