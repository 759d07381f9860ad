import { mkdtempSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { RELEASE_NAMESPACE, render, splitOutput } from "../charts/render.ts";
import { Refusal } from "../model/finding.ts";
import { KUBERNETES_MINOR, servedApis } from "../review/kubernetes/kinds.ts";
import { readResources } from "../review/resources.ts";
import type { Resource } from "../review/rule.ts";
import { shorten } from "../text/lines.ts";
import { KUBECONFIG } from "./api-server.ts";
import type { Cluster } from "./cluster.ts";
import type { ProgramEnd } from "./sandbox.ts";
import type { StagedChart } from "./staged-chart.ts";

/** `--skip-schema-validation` came with it. */
export const OLDEST_REHEARSING_HELM = "3.16";

/** A staged chart, with what it renders to without a cluster. */
export interface SurveyedChart extends StagedChart {
  resources: Resource[];
}

/** Runs helm for one release, on the rehearsal's cluster and with nothing of the user's. */
export class HelmRelease {
  readonly #name: string;

  constructor(
    private readonly cluster: Cluster,
    private readonly helm: string,
    chartName: string,
  ) {
    this.#name = /^[a-z\d](?:[a-z\d-]{0,51}[a-z\d])?$/.test(chartName) ? chartName : "release";
  }

  /** Tells what the cluster must be given first. Of a chart that does not render, the plain files do. */
  async survey(chart: StagedChart): Promise<SurveyedChart> {
    const builtInApis = servedApis(KUBERNETES_MINOR);
    const { version: kubeVersion } = this.cluster;
    const how = {
      release: this.#name,
      kubeVersion,
      builtInApis,
      apiVersions: [],
      values: "",
      isUpgrade: false,
    };
    const plain = await render(chart.files, chart.node, { ...how, helm: undefined, seed: 1 });
    const flags = [
      "--include-crds",
      `--kube-version=${kubeVersion}`,
      ...builtInApis.map((api) => `--api-versions=${api}`),
    ];
    const end = plain.unread.length > 0 ? await this.#run("template", chart, flags) : undefined;
    const manifests = end?.status === 0 ? splitOutput(end.stdout, chart.node) : plain.manifests;
    const { resources } = readResources(manifests, new Map());
    return { ...chart, resources: resources.filter(({ provider }) => !provider) };
  }

  /** Helm's complaint, or nothing if all was accepted. No pod would run a hook. */
  async apply(step: "install" | "upgrade", chart: StagedChart): Promise<string | undefined> {
    // Given no values, an upgrade would take those of the install.
    const flags = ["--no-hooks", ...(step === "upgrade" ? ["--reset-values"] : [])];
    const { status, stderr } = await this.#run(step, chart, flags);
    if (status === 0) return undefined;
    const start = stderr.search(/^Error: /m);
    const complaint = stderr.slice(Math.max(start, 0)).replaceAll(chart.folder, "").trim();
    if (
      start >= 0 &&
      !/^Error: (unknown flag|(\w+ FAILED: )?kubernetes cluster unreachable)/i.test(complaint)
    )
      return complaint;
    const reason = `helm ended with ${status ?? "a signal"} and no verdict; a rehearsal needs Helm ${OLDEST_REHEARSING_HELM} or later. ${shorten(complaint, 300)}`;
    throw new Refusal("rehearsal-unusable", reason);
  }

  #run(command: string, { folder }: StagedChart, flags: string[]): Promise<ProgramEnd> {
    const { sandbox } = this.cluster;
    const args = [
      command,
      this.#name,
      join(folder, "chart"),
      `--namespace=${RELEASE_NAMESPACE}`,
      `--values=${posix.join(basename(folder), "values.yaml")}`,
      // Helm would fetch the URLs that a schema names. It looks no host up unless it is told to.
      "--skip-schema-validation",
      ...flags,
    ];
    sandbox.signal.throwIfAborted();
    // A new home each time, since helm keeps what it has discovered there.
    const env = {
      HOME: mkdtempSync(join(folder, "home-")),
      KUBECONFIG: join(sandbox.folder, KUBECONFIG),
    };
    return sandbox.run(this.helm, args, env);
  }
}
