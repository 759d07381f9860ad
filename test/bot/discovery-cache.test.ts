import { expect, test } from "vitest";
import { memoryDiscoveryCache } from "../../src/bot/repo/discovery-cache.ts";
import { discoveredAt } from "../../src/bot/repo/resolve-tip.ts";
import { memoryTree } from "../../src/model/tree.ts";

test("a tree is scanned once for each `ignore`, whichever commit has it", async () => {
  const bytes = Buffer.from("image:\n  repository: ghcr.io/acme/owl\n  tag: 1.0.0\n");
  let scans = 0;
  const tree = async () => {
    scans += 1;
    return memoryTree(new Map([["values.yaml", { bytes, executable: false }]]));
  };
  const services = {
    clone: { tree, treeId: async () => "same" },
    discoveries: memoryDiscoveryCache(),
    upstreamClient: {},
  };
  const first = await discoveredAt(services, "one");
  expect(first.found).toMatchObject([{ held: "1.0.0" }]);
  expect([await discoveredAt(services, "two"), scans]).toEqual([first, 1]);
  expect((await discoveredAt(services, "two", ["values.yaml"])).found).toEqual([]);
});
