import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../model/finding.ts";
import { listAt, textAt, valueAt } from "../review/manifest-data.ts";
import { shorten } from "../text/lines.ts";
import { ApiServer, freePort } from "./api-server.ts";
import { checkpoint, ETCD_FLAGS, etcdSocket } from "./etcd.ts";
import type { RehearsalPrograms } from "./programs.ts";
import { Sandbox, type SandboxLimits } from "./sandbox.ts";

export const CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const POLICIES_PATH = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const DISCOVERY = {
  accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
};
/** What the server makes for itself, in part after it calls itself ready. */
const FIRST_PATHS = [
  "/readyz",
  ...["kube-system", "kube-public", "kube-node-lease", "default/services/kubernetes"].map(
    (path) => `/api/v1/namespaces/${path}`,
  ),
];
const POLL_MS = 40;
/** A CRD whose names are taken is never served. */
const SETTLING_POLLS = 250;
/** The server reads admission policies anew once a second. */
const POLICY_DELAY_MS = 1500;

/** By `group/version/Kind`, with `/v1/Kind` for the core API. */
type ServedKinds = Map<string, { plural: string; isNamespaced: boolean }>;

/** An etcd and a kube-apiserver with no nodes, which can be used again and again. */
export class Cluster {
  /** Surveying the charts need not wait for this. */
  readonly started: Promise<void>;
  #builtIn: ServedKinds = new Map();
  #restore?: () => Promise<void>;

  private constructor(
    readonly sandbox: Sandbox,
    readonly api: ApiServer,
    /** As in `1.34.3`. */
    readonly version: string,
  ) {
    this.started = this.#awaitStart();
    this.started.catch((error) => sandbox.stop(error));
  }

  /** The servers end with the sandbox. */
  static async start(
    sandbox: Sandbox,
    { etcd, apiServer }: Omit<RehearsalPrograms, "helm">,
  ): Promise<Cluster> {
    etcdSocket(sandbox.folder);
    const api = new ApiServer(sandbox, await freePort());
    serveIn(sandbox, etcd, ETCD_FLAGS);
    serveIn(sandbox, apiServer, api.prepare());
    const { stdout } = await sandbox.run(apiServer, ["--version"]);
    return new Cluster(sandbox, api, /\d+\.\d+\.\d+/.exec(stdout)?.[0] ?? "");
  }

  /** Makes it a cluster that never had a chart. */
  async reset(): Promise<void> {
    await this.started;
    const policies = await this.api.ask("GET", POLICIES_PATH);
    await this.#restore?.();
    await this.settle();
    if (policies.body.includes('"validations"')) await sleep(POLICY_DELAY_MS);
  }

  /** Waits until discovery shows the kinds of the CRDs that exist, and of no others. */
  async settle(): Promise<void> {
    const defined = (await this.api.list(CRDS_PATH)).flatMap((crd) =>
      listAt(crd, "spec", "versions")
        .filter((version) => valueAt(version, "served"))
        .map(
          (version) =>
            `${textAt(crd, "spec", "group")}/${textAt(version, "name")}/${textAt(crd, "spec", "names", "kind")}`,
        ),
    );
    const expected = new Set([...this.#builtIn.keys(), ...defined]);
    for (let poll = 0; poll < SETTLING_POLLS; poll += 1) {
      const served = await this.#servedKinds();
      if (served.size === expected.size && [...expected].every((kind) => served.has(kind))) return;
      await sleep(POLL_MS);
    }
  }

  isBuiltIn(group: string): boolean {
    return [...this.#builtIn.keys()].some((kind) => kind.startsWith(`${group}/`));
  }

  /** Where objects of a kind are created, if it is served. */
  async collectionOf(
    apiVersion: string,
    kind: string,
    namespace: string,
  ): Promise<string | undefined> {
    const isCore = !apiVersion.includes("/");
    const served = (await this.#servedKinds()).get(`${isCore ? "/" : ""}${apiVersion}/${kind}`);
    const scope = served?.isNamespaced ? `/namespaces/${encodeURIComponent(namespace)}` : "";
    return served && `/${isCore ? "api" : "apis"}/${apiVersion}${scope}/${served.plural}`;
  }

  async #awaitStart(): Promise<void> {
    const { folder, signal } = this.sandbox;
    for (const path of FIRST_PATHS) {
      while ((await this.api.ask("GET", path).catch(() => undefined))?.status !== 200) {
        signal.throwIfAborted();
        await sleep(POLL_MS);
      }
    }
    this.#builtIn = await this.#servedKinds();
    this.#restore = await checkpoint(etcdSocket(folder), signal);
  }

  async #servedKinds(): Promise<ServedKinds> {
    const lists = await Promise.all(["/api", "/apis"].map((path) => this.api.get(path, DISCOVERY)));
    const kinds: ServedKinds = new Map();
    for (const group of lists.flatMap((list) => listAt(list, "items"))) {
      for (const version of listAt(group, "versions")) {
        const prefix = `${textAt(group, "metadata", "name")}/${textAt(version, "version")}`;
        for (const resource of listAt(version, "resources")) {
          kinds.set(`${prefix}/${textAt(resource, "responseKind", "kind")}`, {
            plural: textAt(resource, "resource"),
            isNamespaced: textAt(resource, "scope") === "Namespaced",
          });
        }
      }
    }
    return kinds;
  }
}

/** A server that ends takes the sandbox with it, so that helm's complaint is not taken for a verdict. */
function serveIn(sandbox: Sandbox, program: string, flags: string[]): void {
  sandbox.run(program, flags).then(
    ({ status, stderr }) => {
      const words = shorten(stderr.trim().split("\n").at(-1) ?? "", 300);
      const reason = `${basename(program)} ended with ${status ?? "a signal"} before the rehearsal did: ${words}`;
      sandbox.stop(new Refusal("rehearsal-unusable", reason));
    },
    (error) => sandbox.stop(error),
  );
}

/** Starts a cluster for some work, and ends it however the work ends. */
export async function withCluster<Value>(
  programs: Omit<RehearsalPrograms, "helm">,
  limits: SandboxLimits,
  work: (cluster: Cluster) => Promise<Value>,
): Promise<Value> {
  const sandbox = new Sandbox(limits);
  try {
    return await work(await Cluster.start(sandbox, programs));
  } catch (error) {
    throw sandbox.signal.aborted ? sandbox.signal.reason : error;
  } finally {
    await sandbox.close();
  }
}
