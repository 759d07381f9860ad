import fc from "fast-check";
import { expect, test } from "vitest";
import { botComments, world } from "../support/app.ts";

const ACTIONS = [
  "release",
  "release",
  "merge",
  "push",
  "base",
  "command",
  "again",
  "shuffle",
] as const;
const COMMANDS = [
  "rebase",
  "hold",
  "unhold",
  "level minor",
  "status",
  "bump",
  "bump fox",
  "ignore",
];
const step = fc.record({ action: fc.constantFrom(...ACTIONS), dice: fc.nat(999) });
const seeds = Array.from(
  { length: Number(process.env.INTERLEAVINGS ?? 3) },
  (_, index) => index + 1,
);

test.each(seeds)(
  "whatever happens in whatever order, all is right at rest (seed %i)",
  async (seed) => {
    const w = await world();
    const pushed: { branch: string; commit: string }[] = [];
    const steps = fc.sample(step, { seed, numRuns: 30, unbiased: true });
    for (const [index, { action, dice }] of steps.entries()) {
      const pick = <Item>(items: readonly Item[]) => items[dice % items.length];
      // A person merges what the App has had time to recompute; all else races with it.
      if (action === "merge") await w.after(w.github.releaseDeliveries());
      const pull = pick(w.open());
      if (action === "release")
        await pick([w.owl, w.fox])?.release(`v${dice % 7 ? 1 : 2}.${index + 1}.0`);
      if (action === "base") await w.charts.commit("main", { [`docs/${index}.md`]: "Text\n" });
      if (action === "merge" && pull && !pull.draft) await w.charts.merge(pull.number);
      if (action === "push" && pull) {
        const commit = await w.charts.commit(pull.head, { [`notes/${index}.md`]: "Mine\n" });
        pushed.push({ branch: pull.head, commit });
      }
      if (action === "command" && pull)
        await w.charts.comment(
          pull.number,
          `/chartwright ${COMMANDS[(dice >> 2) % COMMANDS.length]}`,
        );
      const delivery = action === "again" && pick(w.github.deliveries);
      if (delivery) await w.github.redeliver(delivery);
      if (action === "shuffle") {
        await w.github.releaseDeliveries((held) => held.reverse());
        w.github.holdDeliveries();
      }
      if (dice % 3 === 0) await w.rest();
    }
    await w.after(w.github.releaseDeliveries((held) => held.reverse()));

    const open = w.open();
    expect(w.charts.pulls.length).toBeGreaterThan(0);
    expect(new Set(open.map(({ title }) => title)).size).toBe(open.length);
    const reachable = await w.charts.git("rev-list", "--branches");
    expect(pushed.filter(({ commit }) => !reachable.includes(commit))).toEqual([]);
    const versionIn = (text: string) => /^version: (.*)/m.exec(text)?.[1];
    const shipped = ["0.3.0"];
    for (const { mergeCommit } of w.charts.pulls.filter(({ merged }) => merged))
      shipped.push(`${versionIn(await w.charts.read(`${mergeCommit}`, "zoo/Chart.yaml"))}`);
    expect(new Set(shipped).size).toBe(shipped.length);
    for (const pull of open.filter(({ draft }) => !draft))
      expect(shipped).not.toContain(versionIn(await w.merged(pull, "zoo/Chart.yaml")));
    for (const pull of w.charts.pulls) {
      const answers = botComments(pull).filter((body) => body.includes('"answer '));
      expect(answers).toHaveLength(
        pull.comments.filter(({ user }) => user === "maintainer").length,
      );
    }
    expect(await w.writes(w.again)).toEqual([]);
  },
  180_000,
);
