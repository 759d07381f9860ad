import { execFile } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, type TestContext, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { GITEA_WEBHOOK_PATH } from "../src/server/gitea/front.ts";
import { WEBHOOK_PATH } from "../src/server/github/front.ts";
import { needProgram } from "./support/programs.ts";
import { Workspace } from "./support/workspace.ts";

const ROOT = join(import.meta.dirname, "..");
const CHART = join(ROOT, "deploy/chart");
const EVERYTHING = [
  "redis.enabled=true,replicas=3,serviceMonitor.enabled=true,serviceMonitor.labels.team=a",
  "ingress.enabled=true,ingress.host=bot.example.org,ingress.tlsSecret=tls,ingress.className=web",
  "env.LOG_LEVEL=debug,env.PORT=1,nodeSelector.pool=bots,tolerations[0].operator=Exists",
  "extraVolumes[0].name=ca,extraVolumes[0].secret.secretName=ca",
  "extraVolumeMounts[0].name=ca,extraVolumeMounts[0].mountPath=/ca",
].join();

describe.each(["helm3", "helm4"] as const)("the chart, under %s,", (program) => {
  const helm = async (context: TestContext, ...args: string[]) =>
    (await promisify(execFile)(await needProgram(context, program), args)).stdout;
  const render = async (context: TestContext, values = "") => {
    const documents = parseAllDocuments(
      await helm(context, "template", "bot", CHART, `--set=${values}`),
    );
    expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
    return Object.fromEntries(documents.map((document) => [document.get("kind"), document.toJS()]));
  };

  test.for(["", EVERYTHING])("passes the strict lint (%#)", async (values, context) => {
    expect(await helm(context, "lint", "--strict", CHART, `--set=${values}`)).toContain(
      "0 chart(s) failed",
    );
  });

  test("gives the embedded queue to one unprivileged pod at a time", async (context) => {
    const { Deployment, PersistentVolumeClaim, Service, ...rest } = await render(context);
    const { metadata, spec } = Deployment.spec.template;
    expect(rest).toEqual({});
    expect(Deployment.spec).toMatchObject({ replicas: 1, strategy: { type: "Recreate" } });
    expect(metadata.labels).toMatchObject(Service.spec.selector);
    expect(spec.volumes[0].persistentVolumeClaim.claimName).toBe(
      PersistentVolumeClaim.metadata.name,
    );
    expect(spec).toMatchObject({
      automountServiceAccountToken: false,
      securityContext: { runAsNonRoot: true },
      containers: [{ securityContext: { readOnlyRootFilesystem: true } }],
    });
  });

  test("rolls replicas on Redis, and exposes only the webhook", async (context) => {
    const { Deployment, Ingress, ...rest } = await render(context, EVERYTHING);
    const { spec } = Deployment.spec.template;
    expect(Object.keys(rest).sort()).toEqual(["Service", "ServiceMonitor"]);
    expect(Deployment.spec).toMatchObject({ replicas: 3, strategy: { type: "RollingUpdate" } });
    expect(spec.nodeSelector).toEqual({ pool: "bots" });
    expect(spec.containers[0].env).toEqual([
      { name: "CHARTWRIGHT_DATA", value: "/data" },
      { name: "LOG_LEVEL", value: "debug" },
      { name: "PORT", value: "3000" },
      { name: "REDIS_URL", valueFrom: { secretKeyRef: { name: "chartwright", key: "REDIS_URL" } } },
    ]);
    expect(Ingress.spec.rules[0].http.paths).toMatchObject([
      { path: WEBHOOK_PATH, pathType: "Exact" },
      { path: GITEA_WEBHOOK_PATH, pathType: "Exact" },
    ]);
  });

  test.for([
    ["replicas=2", "set redis.enabled"],
    ["ingress.enabled=true", "ingress.host must be"],
    ["existingSecret=", "existingSecret must name"],
  ])("refuses %s", async ([values, cause], context) => {
    await expect(render(context, values)).rejects.toThrow(cause);
  });
});

test("the chart passes `check`, and runs this version", async () => {
  const workspace = new Workspace();
  cpSync(CHART, join(workspace.root, "chart"), { recursive: true });
  const { exit, json } = await workspace.json("check");
  expect([exit, json.findings]).toEqual([0, []]);
  const read = (path: string) => parse(readFileSync(path, "utf8"));
  expect(read(join(CHART, "Chart.yaml")).appVersion).toBe(read(join(ROOT, "package.json")).version);
});

test("the image holds all that the package does, and runs as the chart's user", () => {
  const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
  const dockerfile = read("deploy/Dockerfile");
  for (const path of JSON.parse(read("package.json")).files)
    expect(dockerfile).toMatch(new RegExp(`^COPY --from=build.* /app/${path} `, "m"));
  const { runAsUser, runAsGroup } = parse(read("deploy/chart/values.yaml")).podSecurityContext;
  expect(dockerfile).toContain(`\nUSER ${runAsUser}:${runAsGroup}\n`);
});
