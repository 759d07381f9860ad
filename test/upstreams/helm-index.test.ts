import { expect, it } from "vitest";
import { HelmIndex } from "../../src/upstreams/helm-index.ts";

it("finds a chart of a large index, wherever its name falls among the pieces that are searched", () => {
  for (let length = 65_470; length < 65_520; length += 1) {
    const first = `  elk:\n  - description: ${"x".repeat(length)}\n    version: 1.0.0\n`;
    const text = `entries:\n\n${first}  owl:\n  - version: 2.0.0\ngenerated: now\n`;
    const index = new HelmIndex(Buffer.from(text), "https://acme.test/index.yaml");
    expect(index.charts().map((chart) => [chart, index.versions(chart)])).toEqual([
      ["elk", [{ version: "1.0.0" }]],
      ["owl", [{ version: "2.0.0" }]],
    ]);
  }
});
