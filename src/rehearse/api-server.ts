import { generateKeyPairSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { listAt } from "../review/manifest-data.ts";
import { ETCD_URL } from "./etcd.ts";
import { exchange, type ServerAnswer } from "./exchange.ts";
import type { Sandbox } from "./sandbox.ts";

export const KUBECONFIG = "kubeconfig";
const CERTIFICATE = "certs/apiserver.crt";
const OFF = [
  // No pod answers a webhook, and no controller takes a finalizer away.
  "MutatingAdmissionWebhook",
  "ValidatingAdmissionWebhook",
  "StorageObjectInUseProtection",
  // So that a namespace which the chart makes can have its ServiceAccount from the start.
  "NamespaceLifecycle",
];

// All that the server calls for a chart (conversion webhooks, APIServices, proxied Services) goes
// through a proxy on a socket that does not exist. Unlike a network namespace, this needs no root.
const NO_EGRESS = {
  apiVersion: "apiserver.k8s.io/v1beta1",
  kind: "EgressSelectorConfiguration",
  egressSelections: ["cluster", "controlplane"].map((name) => ({
    name,
    connection: { proxyProtocol: "HTTPConnect", transport: { uds: { udsName: "no-network" } } },
  })),
};

/** The files and flags of a kube-apiserver on loopback, and the way to ask it. */
export class ApiServer {
  readonly #token = randomBytes(24).toString("hex");
  readonly #agent = new Agent({ keepAlive: true });

  constructor(
    private readonly sandbox: Sandbox,
    private readonly port: number,
  ) {}

  /** Writes the files that the flags name. */
  prepare(): string[] {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const cluster = {
      server: `https://127.0.0.1:${this.port}`,
      "certificate-authority": CERTIFICATE,
    };
    const name = "rehearsal";
    const files = {
      "sa.key": privateKey.export({ type: "sec1", format: "pem" }),
      "tokens.csv": `${this.#token},admin,admin,system:masters\n`,
      "egress.json": JSON.stringify(NO_EGRESS),
      [KUBECONFIG]: JSON.stringify({
        apiVersion: "v1",
        kind: "Config",
        clusters: [{ name, cluster }],
        users: [{ name, user: { token: this.#token } }],
        contexts: [{ name, context: { cluster: name, user: name } }],
        "current-context": name,
      }),
    };
    for (const [file, content] of Object.entries(files))
      writeFileSync(join(this.sandbox.folder, file), content, { mode: 0o600 });
    return [
      `--etcd-servers=${ETCD_URL}`,
      "--cert-dir=certs",
      "--bind-address=127.0.0.1",
      `--secure-port=${this.port}`,
      // Without it the server ends on a machine that has no default route.
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      "--token-auth-file=tokens.csv",
      "--authorization-mode=RBAC",
      "--anonymous-auth=false",
      "--service-account-key-file=sa.key",
      "--service-account-signing-key-file=sa.key",
      "--service-account-issuer=https://kubernetes.default.svc",
      "--service-cluster-ip-range=10.96.0.0/16",
      "--allow-privileged=true",
      "--enable-priority-and-fairness=false",
      "--egress-selector-config-file=egress.json",
      `--disable-admission-plugins=${OFF.join()}`,
    ];
  }

  /** The server writes its certificate as it starts, so this throws until then. */
  async ask(method: string, path: string, data?: unknown, headers = {}): Promise<ServerAnswer> {
    const { folder, signal } = this.sandbox;
    signal.throwIfAborted();
    const sent = request({
      host: "127.0.0.1",
      port: this.port,
      ca: readFileSync(join(folder, CERTIFICATE)),
      agent: this.#agent,
      method,
      path,
      headers: {
        authorization: `Bearer ${this.#token}`,
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
        ...headers,
      },
    });
    return exchange(sent, data);
  }

  async get(path: string, headers = {}): Promise<unknown> {
    const { status, body } = await this.ask("GET", path, undefined, headers);
    if (status !== 200) throw new Error(`kube-apiserver answered ${status} to ${path}: ${body}`);
    return JSON.parse(body);
  }

  async list(path: string): Promise<unknown[]> {
    return listAt(await this.get(path), "items");
  }
}

/** kube-apiserver takes port 0 to mean none. */
export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = probe.address();
  await once(probe.close(), "close");
  return typeof address === "object" && address ? address.port : 0;
}
