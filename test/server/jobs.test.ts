import { expect, test } from "vitest";
import { Slots } from "../../src/queue/slots.ts";
import { jobName, parseJob } from "../../src/server/jobs.ts";

test.each([
  ["sweep", { kind: "sweep" }],
  ["poll", { kind: "poll" }],
  ["recover", { kind: "recover" }],
  ["release/acme/owl", { kind: "release", fullName: "acme/owl" }],
  ["installation/7", { kind: "installation", installation: 7 }],
  ["repository/7/12", { kind: "repository", installation: 7, id: 12 }],
  ["check/7/12/3", { kind: "check", installation: 7, id: 12, pull: 3 }],
  [
    "merge-group/7/12/ab/cd/release/1.0",
    { kind: "merge-group", installation: 7, id: 12, head: "ab", parent: "cd", base: "release/1.0" },
  ],
  ["rehearse/all/one/7/12/3", { kind: "rehearse", installation: 7, id: 12, pull: 3 }],
])("the stored job %s is read, and named the same again", (name, job) => {
  expect(parseJob(name)).toEqual(job);
  expect(jobName(parseJob(name))).toBe(name);
});

test.each([
  "",
  "audit/7/12",
  "repository/7",
  "repository/7/owl",
  "check/7/12/",
  "sweep/1",
  "release/acme",
])("the job name %j is an error, and is not taken for a repository's", (name) => {
  expect(() => parseJob(name)).toThrow("unknown to this release");
});

test("rehearsals take turns, and keep no other job waiting", () => {
  const slots = new Slots();
  const jobs = [
    { kind: "rehearse", installation: 7, id: 12, pull: 3 },
    { kind: "rehearse", installation: 8, id: 13, pull: 1 },
    { kind: "repository", installation: 7, id: 12 },
  ] as const;
  expect(jobs.map((job) => slots.take(jobName(job)))).toEqual([true, false, true]);
});
