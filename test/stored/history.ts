import { join } from "node:path";
import { chartFiles, chartYaml, OWL, world } from "../support/app.ts";
import { mergeEdits } from "../support/publishing.ts";

export const V1 = join(import.meta.dirname, "v1");
export const V1_TEMPLATES = { CHARTWRIGHT_TEMPLATES: join(V1, "templates") };

const RELEASE = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: zoo
spec:
  interval: 1h
`;

export const FILES = {
  ...chartFiles({
    ensure: [{ kind: "HelmRelease", defaults: { "spec.upgrade.remediation.retries": 3 } }],
    publish: { githubRelease: {} },
    pullRequests: { signOff: true },
  }),
  "clusters/zoo.yaml": RELEASE,
};

type World = Awaited<ReturnType<typeof world>>;

/** The events whose outcome `v1/` holds. They use every kind of marker, branch and template. */
export async function playHistory(env: Record<string, string> = {}): Promise<World> {
  const w = await world(FILES, { ...V1_TEMPLATES, CHARTWRIGHT_HELM: "absent", ...env });
  await mergeEdits(w, { "zoo/Chart.yaml": chartYaml("0.4.0") });
  await w.release(w.owl, "v1.1.0", { notes: "Owls see further." });
  await w.say(w.pull(OWL), "/chartwright hold");
  await w.release(w.owl, "v2.0.0");
  await w.release(w.fox, "v1.0.1");
  await w.say(w.pull("chartwright/main/fox"), "/chartwright ignore");
  await w.charts.commit("theirs", { "zoo/README.md": "Mine\n" });
  await w.after(w.charts.openPull({ head: "theirs" }));
  return w;
}

/** All that the App has written to the repository, without what differs from run to run. */
export async function writtenTo({ charts, github }: World) {
  const steady = (text: string) =>
    text.replaceAll(github.host, "github.test").replace(/\b[0-9a-f]{40}\b|\b[0-9a-f]{7}\b/g, "SHA");
  const comments = (issue: (typeof charts.issues)[number]) =>
    issue.comments.map(({ user, body }) => ({ user, body: steady(body) }));
  const pulls = [];
  for (const pull of charts.pulls) {
    const { number, head, state, title, body } = pull;
    const isOurs = state === "open" && head.startsWith("chartwright/");
    const paths = isOurs
      ? (await charts.git("diff", "--name-only", `main...${head}`)).split("\n")
      : [];
    const files = await Promise.all(
      paths.map(async (path) => [path, await charts.read(head, path)]),
    );
    const message = isOurs && (await charts.git("log", "-1", "--format=%B", head));
    const commit = message ? { message, files: Object.fromEntries(files) } : null;
    pulls.push({
      number,
      head,
      state,
      title,
      body: steady(body),
      commit,
      comments: comments(pull),
    });
  }
  return {
    pulls,
    issues: charts.issues.map(({ title, body }) => ({ title, body: steady(body) })),
    releases: charts.releases.map(({ tag, notes }) => ({ tag, notes: steady(notes) })),
    checks: charts.checkRuns.map(({ name, title, summary }) => ({ name, title, summary })),
  };
}
