import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { slowTests } from "./test/support/tiers.ts";

const slow = slowTests(import.meta.dirname);

export default defineConfig({
  test: {
    // Many tests wait for programs, so a machine with two cores does better with two workers than one.
    maxWorkers: Math.max(availableParallelism() - 1, 2),
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      { extends: true, test: { name: "fast", include: ["test/**/*.test.ts"], exclude: slow } },
      { extends: true, test: { name: "slow", include: slow } },
    ],
  },
});
